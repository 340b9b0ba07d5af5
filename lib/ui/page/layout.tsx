/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { renderDocument } from '../components/document.js';
import { STYLE } from '../components/style.js';
import { VisibleText } from '../components/text.js';

/** A page of one column, with no script. */
export function renderPage(title: string, main: VNode, footer?: VNode): string {
  const body = (
    <body class="sheet">
      <header>
        <p class="brand">Countersign</p>
      </header>
      <main>{main}</main>
      {footer && <footer>{footer}</footer>}
    </body>
  );
  return renderDocument({ title, style: STYLE, body });
}

/** For a link that shows no request. */
export function renderMessagePage(title: string, explanation: string): string {
  return renderPage(
    title,
    <>
      <h1>{title}</h1>
      <div class="card">
        <p>
          <VisibleText text={explanation} />
        </p>
      </div>
    </>,
  );
}
