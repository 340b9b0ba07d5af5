import { factLines } from '../core/approval/call-wording.js';
import type { Json, JsonObject } from '../core/base/json.js';
import { visible, visibleLine } from '../core/base/visible.js';
import type { CallSummary } from '../core/wire/types.js';

/* Text from users and models, made fit for readers that turn anything like a URL into a link. */

const NAME = /(\/\/)?([\p{L}\p{M}\p{N}_.@-]+)(?=(\/|[?#]\w|:\d)?)/gu;
const HOST = /[^.]\.\p{L}{2}|^(?:\d{1,3}\.){3}\d{1,3}$/u;
/** Endings that are linked even with no scheme or path, and that file names seldom have. */
const BARE_HOST =
  /^www\.|\.(?:com|net|org|edu|gov|info|biz|io|co|ai|app|dev|me|ly|xyz|top|site|online|link|click|us|uk|eu|de|fr|ru|cn)\.*$/i;

/** Rewrites `https://a.example/b` as `https[://]a[.]example/b`. Mail addresses and most file names stay as they are. */
export function defang(text: string): string {
  return text
    .replace(NAME, (whole, slashes: string | undefined, name: string, path: string | undefined) => {
      const isLink = slashes || (path && HOST.test(name)) || (!name.includes('@') && BARE_HOST.test(name));
      return isLink ? whole.replace(/\.(?=[^.])/g, '[.]') : whole;
    })
    .replaceAll('://', '[://]');
}

export interface Excerpt {
  readonly text: string;
  readonly isCut: boolean;
}

/** At most `chars` of inert text. The first cut bounds the work, and the second what spelling out has added. */
function excerpt(text: string, chars: number, spellOut: (text: string) => string): Excerpt {
  const inert = defang(spellOut(start(text, chars)));
  const isCut = text.length > chars || inert.length > chars;
  return { text: isCut ? `${start(inert, chars)}… [cut]` : inert, isCut };
}

function start(text: string, chars: number): string {
  return text.length > chars ? text.slice(0, chars).replace(/[\ud800-\udbff]$/, '') : text;
}

/** For a name or a reason inside one of our own lines. */
export function inertLine(text: string, chars = 200): string {
  return excerpt(text, chars, visibleLine).text;
}

/** Every line behind a bar, so that none can pass for ours. Not `>`, which mail clients fold away as an old reply. */
export function quote(text: string, chars: number, maxLines = 30): Excerpt {
  const shown = excerpt(text.replaceAll('\r\n', '\n').replace(/\n$/, ''), chars, visible);
  const lines = shown.text.split('\n');
  if (lines.length <= maxLines) return { text: barred(lines), isCut: shown.isCut };
  return { text: barred([...lines.slice(0, maxLines), '… [cut]']), isCut: true };
}

const MOST_VALUES = 20;

/** One value a line, as JSON. Each has its own share of `chars`, so that a long one cannot push out an amount. */
function quoteValues(entries: readonly (readonly [label: string, value?: Json])[], chars: number): Excerpt {
  const share = Math.floor(chars / Math.min(entries.length, MOST_VALUES));
  const shown = entries
    .slice(0, MOST_VALUES)
    .map(([label, value]) => excerpt(`${label}: ${JSON.stringify(value) ?? '(not set)'}`, share, visibleLine));
  const more = entries.length - shown.length;
  return {
    text: barred([...shown.map((line) => line.text), ...(more > 0 ? [`… [${more} more cut]`] : [])]),
    isCut: more > 0 || shown.some((line) => line.isCut),
  };
}

export function quoteArguments(args: JsonObject, chars: number): Excerpt {
  const entries = Object.entries(args).map(
    ([key, value]) => [/^[\p{L}\p{N}_-]+$/u.test(key) ? key : JSON.stringify(key), value] as const,
  );
  return entries.length > 0 ? quoteValues(entries, chars) : { text: barred(['(no arguments)']), isCut: false };
}

/** `undefined` for a call with no facts. */
export function quoteFacts(call: CallSummary, chars: number): Excerpt | undefined {
  const lines = factLines(call);
  return lines.length > 0 ? quoteValues(lines, chars) : undefined;
}

function barred(lines: readonly string[]): string {
  return lines.map((line) => `  | ${line}`).join('\n');
}
