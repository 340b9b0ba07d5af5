/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { renderDocument } from '../components/document.js';
import { STYLE } from '../components/style.js';
import { BoldName, VisibleText } from '../components/text.js';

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

/** A request's page for whoever holds the link that was mailed to `person`. */
export function renderLinkPage(title: string, main: VNode, person: string): string {
  return renderPage(
    title,
    main,
    <p>
      This link was sent to <BoldName name={person} />, and acts in that name. Do not forward it.
    </p>,
  );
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
