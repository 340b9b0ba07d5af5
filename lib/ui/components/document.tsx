/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';

/** A parser drops a line feed that comes first in a textarea, so each textarea is given one to drop. */
export function renderHtml(content: VNode): string {
  return renderToString(content).replace(/<textarea[^>]*>/g, '$&\n');
}

interface DocumentParts {
  readonly title: string;
  /** Our own CSS, which is not escaped. The page's security policy must name its hash. */
  readonly style: string;
  /** The path of a script. */
  readonly script?: string;
  /** The `body` element. */
  readonly body: ComponentChildren;
}

export function renderDocument({ title, style, script, body }: DocumentParts): string {
  const html = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <meta name="robots" content="noindex, nofollow" />
        <meta name="format-detection" content="telephone=no, email=no, address=no, date=no" />
        <title>{title} · Countersign</title>
        <style dangerouslySetInnerHTML={{ __html: style }} />
        {script && <script type="module" src={script} />}
      </head>
      {body}
    </html>
  );
  return `<!doctype html>${renderHtml(html)}`;
}
