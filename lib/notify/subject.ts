import type { CallSummary } from '../core/wire/types.js';
import { inertLine } from './inert.js';
import { namesOf } from './wording.js';

/* SNS refuses a subject of 100 characters or with a control character, and has long asked for ASCII. */

const SUBJECT_CHARS = 99;

/** Signs that a title is likely to have, and that would otherwise become question marks. */
const SPELLINGS: readonly [RegExp, string][] = [
  [/€/g, ' EUR '],
  [/£/g, ' GBP '],
  [/₹/g, ' INR '],
  [/ß/g, 'ss'],
  [/[\u2010-\u2015\u2212]/g, '-'],
  [/[‘’]/g, "'"],
  [/[“”„]/g, '"'],
  [/…/g, '...'],
  [/→/g, '->'],
  [/\s+/g, ' '],
];

function toAscii(text: string): string {
  const unaccented = text.normalize('NFD').replace(/\p{M}/gu, '');
  const spelt = SPELLINGS.reduce((result, [sign, spelling]) => result.replace(sign, spelling), unaccented);
  // A mail client would decode `=?utf-8?B?…?=` into any text at all.
  return inertLine(spelt.trim(), 400)
    .replace(/[^ -~]/gu, '?')
    .replaceAll('=?', '= ?');
}

/** Cuts between words where it can, and never inside a number, which would then read as a smaller one. */
function fitted(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const start = text.slice(0, chars - 2);
  return `${start.replace(/ \S{0,30}$|\d[\d.,]*.$|.$/, '').replace(/ $/, '')}...`;
}

/** The call's title, unless ASCII would leave little of it. */
function readableTitle(call: Pick<CallSummary, 'title' | 'name'>): string | undefined {
  const title = toAscii(call.title ?? '');
  return title.replaceAll('?', '').length > title.length / 2 ? title : undefined;
}

/** Such as `Approval needed: Refund $40 for A17 (and 2 more)`. Without a title, the calls go by their tools' names. */
export function subjectOf(opening: string, calls: readonly Pick<CallSummary, 'title' | 'name'>[]): string {
  const title = calls[0] && readableTitle(calls[0]);
  const more = title && calls.length > 1 ? ` (and ${calls.length - 1} more)` : '';
  return fitted(`${opening}: ${title ?? toAscii(namesOf(calls))}`, SUBJECT_CHARS - more.length) + more;
}
