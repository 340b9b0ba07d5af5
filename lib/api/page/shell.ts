import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import { clip } from '../../core/base/limits.js';
import { STYLE } from './style.js';
import { type Html, inert } from './text.js';

/** Headers for a page that loads nothing but its own style, and whatever `allowed` adds. */
export function pageHeaders(style: string, ...allowed: string[]): Record<string, string> {
  const policy = [
    "default-src 'none'",
    `style-src 'sha256-${createHash('sha256').update(style).digest('base64')}'`,
    "form-action 'self'",
    "frame-ancestors 'none'",
    "base-uri 'none'",
    ...allowed,
  ];
  return {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': policy.join('; '),
    // With no-referrer, browsers would post the form with "Origin: null", which local mode refuses.
    'referrer-policy': 'same-origin',
    'x-frame-options': 'DENY',
    'x-robots-tag': 'noindex, nofollow',
  };
}

export function head(title: string, style: string): Html {
  return html`<meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <meta name="robots" content="noindex, nofollow">
    <meta name="format-detection" content="telephone=no, email=no, address=no, date=no">
    <title>${title} · Countersign</title>
    <style>${raw(style)}</style>`;
}

export function documentOf(title: string, main: Html, footer?: Html): Html {
  return html`<!doctype html>
<html lang="en">
  <head>${head(title, STYLE)}</head>
  <body class="sheet">
    <header><p class="brand">Countersign</p></header>
    <main>${main}</main>
    ${footer && html`<footer>${footer}</footer>`}
  </body>
</html>`;
}

export function problemNotice(message: string): Html {
  return html`<div class="callout bad" role="alert"><b>That was not recorded.</b>
    <p class="hint">${inert(clip(message, 4_000))}</p></div>`;
}

/** For a link that shows no request. */
export function messagePage(title: string, explanation: string): Html {
  return documentOf(title, html`<h1>${title}</h1><div class="card"><p>${inert(explanation)}</p></div>`);
}
