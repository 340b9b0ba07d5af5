/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { clip } from '../../core/base/limits.js';
import { renderHtml } from '../components/document.js';
import { VisibleText } from '../components/text.js';

/* Small parts that several of the inbox's pages use. */

/** What one item of a list may take. A page of them then stays far below Lambda's limit for a reply. */
const ITEM_BYTES = 48 * 1024;

/** The markup of `content`, unless it is too large for an item of a list. `data` is what it shows. */
export function markupThatFits(content: VNode, data: unknown): string | undefined {
  if (JSON.stringify(data).length > ITEM_BYTES) return undefined;
  const markup = renderHtml(content);
  return Buffer.byteLength(markup) <= ITEM_BYTES ? markup : undefined;
}

export function Empty({ title, children }: { readonly title: string; readonly children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ title, message }: { readonly title?: string; readonly message: string }): VNode {
  return (
    <p class="callout bad hint" role="alert">
      {title && <b>{title} </b>}
      <VisibleText text={clip(message, 2_000)} />
    </p>
  );
}

interface ChoiceProps {
  readonly name: string;
  readonly label: string;
  readonly any: string;
  readonly value: string | undefined;
  readonly options: readonly (readonly [value: string, label: string])[];
}

/** A filter. It keeps a chosen value that is no longer among its options. */
export function Choice({ name, label, any, value, options }: ChoiceProps): VNode {
  const isListed = value === undefined || options.some(([each]) => each === value);
  return (
    <div>
      <label for={name}>{label}</label>
      <select id={name} name={name}>
        <option value="">{any}</option>
        {[...options, ...(isListed ? [] : [[value, value]])].map(([each, text]) => (
          <option value={each} selected={each === value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface TextFilterProps {
  readonly name: string;
  readonly label: string;
  readonly value: string | undefined;
  readonly isDate?: boolean;
}

export function TextFilter({ name, label, value, isDate }: TextFilterProps): VNode {
  const shared = { id: name, name, value };
  return (
    <div>
      <label for={name}>{label}</label>
      {isDate ? <input type="date" {...shared} /> : <input {...shared} autocapitalize="off" spellcheck={false} />}
    </div>
  );
}

type Link = readonly [label: string, href: string | false | undefined];

interface PagerProps {
  readonly back: Link;
  readonly on: Link;
  readonly children?: ComponentChildren;
}

export function Pager({ back, on, children }: PagerProps): VNode | null {
  if (!back[1] && !on[1]) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span>{back[1] && <a href={back[1]}>{back[0]}</a>}</span>
      <span>{children}</span>
      <span>{on[1] && <a href={on[1]}>{on[0]}</a>}</span>
    </nav>
  );
}
