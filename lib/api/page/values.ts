import { html } from 'hono/html';
import type { FactRow } from '../../core/approval/call-wording.js';
import type { Json, JsonObject } from '../../core/base/json.js';
import { block, count, type Html, inert, isLong } from './text.js';

/** Past these, nested lists stop being easier to read than JSON, and their markup outgrows the data. */
const NESTED_DEPTH = 3;
const NESTED_CHARS = 4_000;
const TABLE_ROWS = 200;
const INDENTED_CHARS = 20_000;

/** Indenting can multiply the size of deep data by a hundred, so large values go without. */
export function jsonText(value: Json): string {
  const compact = JSON.stringify(value);
  return compact.length > INDENTED_CHARS ? compact : JSON.stringify(value, null, 2);
}

function textNote(text: string): string {
  if (text === '') return 'empty text';
  if (text.trim() === '') return 'only white space';
  const ends = [/^\s/.test(text) && 'starts', /\s$/.test(text) && 'ends'].filter(Boolean);
  return ends.length > 0 ? `text, ${ends.join(' and ')} with white space` : 'text';
}

function tagged(content: Html, type: string): Html {
  return html`${content} <span class="type">${type}</span>`;
}

function framed(text: string, type: string): Html {
  return html`<span class="type">${type}</span>${block(text, type, 'code')}`;
}

function showValue(value: Json, depth = 0): Html {
  if (typeof value === 'string') {
    if (value.includes('\n') || isLong(value)) return framed(value, textNote(value));
    return tagged(html`<q>${inert(value)}</q>`, textNote(value));
  }
  if (typeof value === 'number') return tagged(html`<b class="scalar">${value}</b>`, 'number');
  if (value === null) return tagged(html`<b class="scalar">null</b>`, 'no value');
  if (typeof value === 'boolean') return tagged(html`<b class="scalar">${String(value)}</b>`, 'yes or no');
  const entries = Object.entries(value);
  if (entries.length === 0) return html`<span class="type">empty ${Array.isArray(value) ? 'list' : 'object'}</span>`;
  if (depth >= NESTED_DEPTH || JSON.stringify(value).length > NESTED_CHARS) {
    return framed(jsonText(value), 'JSON');
  }
  if (Array.isArray(value)) {
    return html`<span class="type">list of ${count(value.length, 'item')}</span>
      <ol class="nested">${value.map((item) => html`<li>${showValue(item, depth + 1)}</li>`)}</ol>`;
  }
  return html`<dl class="nested">${entries.map(
    ([key, item]) => html`<div><dt>${showKey(key)}</dt> <dd>${showValue(item, depth + 1)}</dd></div>`,
  )}</dl>`;
}

/** Quoted unless plain, so that `amount` and `amount ` differ. */
export function showKey(key: string): Html {
  return /^[\p{L}\p{N}_.:-]+$/u.test(key) ? inert(key) : html`<q>${inert(key)}</q>`;
}

function row(heading: Html, value: Json, content: Html): Html {
  const isWide = typeof value === 'string' ? value.length > 60 || value.includes('\n') : Object(value) === value;
  return html`<tr class="${isWide ? 'wide' : ''}"><th scope="row">${heading}</th><td>${content}</td></tr>`;
}

/** Every value, whole, with its type. */
export function valueTable(values: JsonObject): Html {
  const entries = Object.entries(values);
  if (entries.length === 0) return html`<p class="note">None.</p>`;
  if (entries.length > TABLE_ROWS) return block(jsonText(values), 'JSON', 'code');
  return html`<table class="values">${entries.map(([key, value]) => row(showKey(key), value, showValue(value)))}</table>`;
}

function wasAndNow(was: Json | undefined, now: Json | undefined): Html {
  const side = (label: string, value: Json | undefined): Html =>
    html`<div><span class="side">${label}</span>
      ${value === undefined ? html`<span class="type">not set</span>` : showValue(value)}</div>`;
  return html`${side('Was', was)}${side('Now', now)}`;
}

/** The top-level values that differ, before and after. */
export function changeTable(
  before: JsonObject,
  after: JsonObject,
  ifSame = 'The arguments are back to what was first asked.',
): Html {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const rows = [...new Set([...old.keys(), ...now.keys()])]
    .filter((key) => JSON.stringify(old.get(key)) !== JSON.stringify(now.get(key)))
    .map((key) => row(showKey(key), now.get(key) ?? null, wasAndNow(old.get(key), now.get(key))));
  if (rows.length === 0) return html`<p class="note">${ifSame}</p>`;
  return html`<table class="values">${rows}</table>`;
}

export function factTable(facts: readonly FactRow[]): Html {
  const rows = facts.map(({ label, isChanged, was, now }) =>
    row(inert(label), now ?? null, isChanged ? wasAndNow(was, now) : showValue(now ?? null)),
  );
  return html`<table class="values">${rows}</table>`;
}

/** A unified diff. The signs stay, so colour is never the only cue. */
export function showDiff(diff: string): Html {
  const runs: { style: string; text: string }[] = [];
  let inHunk = false;
  for (const line of diff.split(/(?<=\n)/)) {
    inHunk ||= line.startsWith('@@');
    const style = inHunk ? ({ '+': 'added', '-': 'removed', ' ': 'same' }[line.charAt(0)] ?? 'place') : 'place';
    const last = runs.at(-1);
    if (last?.style === style) last.text += line;
    else runs.push({ style, text: line });
  }
  const lines = runs.map(({ style, text }) => html`<div class="${style}">${inert(text)}</div>`);
  return block(diff, 'Changes to the file', 'code diff', html`${lines}`);
}
