import { html, raw } from 'hono/html';
import { HIDDEN, labelOf } from '../../core/base/visible.js';

/* The console shows calls with these modules too, so nothing that `call.ts` or `ballot.ts` imports may need Node. */

export type Html = ReturnType<typeof html>;

const HIDDEN_RUN = new RegExp(`((${HIDDEN.source})\\2*)`, 'u');
const LONG_CHARS = 1_500;
const LONG_LINES = 24;

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** Anyone's text, escaped. Hidden characters become marks, which typing `<U+202E>` cannot imitate. */
export function inert(text: string): Html {
  const parts = text.split(HIDDEN_RUN);
  const pieces = parts.map((part, index) => {
    if (index % 3 === 0) return html`${part}`;
    if (index % 3 === 1) return '';
    const times = (parts[index - 1] ?? '').length / part.length;
    return html`<mark>${labelOf(part)}${times > 1 && `×${times}`}</mark>`;
  });
  return raw(pieces.join(''));
}

/** A name inside a sentence of ours, which its script's direction must not reorder. */
export function named(name: string): Html {
  return html`<bdi>${inert(name)}</bdi>`;
}

export function isLong(text: string): boolean {
  return text.length > LONG_CHARS || text.split('\n').length > LONG_LINES;
}

/** Text in a frame. Long text scrolls and says so, or blank lines could push its end out of sight unnoticed. */
export function block(text: string, label: string, style = '', content = inert(text)): Html {
  if (!isLong(text)) return html`<div class="block ${style}">${content}</div>`;
  return html`<div class="block long ${style}" tabindex="0" role="group" aria-label="${label}">${content}</div>
    <p class="note">${count(text.length, 'character')} in ${count(text.split('\n').length, 'line')}.
    Scroll the box to read all of it.</p>`;
}

/** The server does not know the reader's time zone. */
export function moment(iso: string): Html {
  const date = new Date(iso).toUTCString();
  return html`<time datetime="${iso}">${date.slice(5, 16).replace(/^0/, '')}, ${date.slice(17, 22)} UTC</time>`;
}

export function timeLeft(iso: string, now: number): string {
  const minutes = Math.floor((Date.parse(iso) - now) / 60_000);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return 'Under a minute left';
  if (hours < 2) return `${count(minutes, 'minute')} left`;
  return `${hours < 48 ? count(hours, 'hour') : count(Math.floor(hours / 24), 'day')} left`;
}
