/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import type { FactRow } from '../../core/approval/call-wording.js';
import type { Json, JsonObject } from '../../core/base/json.js';
import { jsonText } from '../forms/fields.js';
import { isLong, TextBlock, VisibleText } from './text.js';
import { count } from './wording.js';

/** Past these, nested lists stop being easier to read than JSON, and their markup outgrows the data. */
const NESTED_DEPTH = 3;
const NESTED_CHARS = 4_000;
const TABLE_ROWS = 200;

function textNote(text: string): string {
  if (text === '') return 'empty text';
  if (text.trim() === '') return 'only white space';
  const ends = [/^\s/.test(text) && 'starts', /\s$/.test(text) && 'ends'].filter(Boolean);
  return ends.length > 0 ? `text, ${ends.join(' and ')} with white space` : 'text';
}

function Scalar({ value, type }: { readonly value: number | boolean | null; readonly type: string }): VNode {
  return (
    <>
      <b class="scalar">{String(value)}</b> <span class="type">{type}</span>
    </>
  );
}

function BoxedValue({ text, type }: { readonly text: string; readonly type: string }): VNode {
  return (
    <>
      <span class="type">{type}</span>
      <TextBlock text={text} label={type} variant="code" />
    </>
  );
}

/** Any JSON value, whole, with its type. */
export function Value({ value, depth = 0 }: { readonly value: Json; readonly depth?: number }): VNode {
  if (typeof value === 'string') {
    if (value.includes('\n') || isLong(value)) return <BoxedValue text={value} type={textNote(value)} />;
    return (
      <>
        <q>
          <VisibleText text={value} />
        </q>{' '}
        <span class="type">{textNote(value)}</span>
      </>
    );
  }
  if (typeof value === 'number') return <Scalar value={value} type="number" />;
  if (value === null) return <Scalar value={value} type="no value" />;
  if (typeof value === 'boolean') return <Scalar value={value} type="yes or no" />;
  const entries = Object.entries(value);
  if (entries.length === 0) return <span class="type">empty {Array.isArray(value) ? 'list' : 'object'}</span>;
  if (depth >= NESTED_DEPTH || JSON.stringify(value).length > NESTED_CHARS) {
    return <BoxedValue text={jsonText(value)} type="JSON" />;
  }
  if (Array.isArray(value)) {
    return (
      <>
        <span class="type">list of {count(value.length, 'item')}</span>{' '}
        <ol class="nested">
          {value.map((item) => (
            <li>
              <Value value={item} depth={depth + 1} />
            </li>
          ))}
        </ol>
      </>
    );
  }
  return (
    <dl class="nested">
      {entries.map(([key, item]) => (
        <div>
          <dt>
            <KeyName name={key} />
          </dt>{' '}
          <dd>
            <Value value={item} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** An object's key. It is quoted unless plain, so that `amount` and `amount ` differ. */
export function KeyName({ name }: { readonly name: string }): VNode {
  const text = <VisibleText text={name} />;
  return /^[\p{L}\p{N}_.:-]+$/u.test(name) ? text : <q>{text}</q>;
}

interface RowProps {
  readonly heading: ComponentChildren;
  readonly value: Json | undefined;
  /** Makes the row show the earlier value too. An `undefined` value is one that was not set. */
  readonly earlier?: { readonly value: Json | undefined };
}

function ChangeSide({ label, value }: { readonly label: string; readonly value: Json | undefined }): VNode {
  return (
    <div>
      <span class="side">{label}</span>{' '}
      {value === undefined ? <span class="type">not set</span> : <Value value={value} />}
    </div>
  );
}

function Row({ heading, value, earlier }: RowProps): VNode {
  const isWide = typeof value === 'string' ? value.length > 60 || value.includes('\n') : Object(value) === value;
  return (
    <tr class={isWide ? 'wide' : undefined}>
      <th scope="row">{heading}</th>
      <td>
        {earlier ? (
          <>
            <ChangeSide label="Was" value={earlier.value} />
            <ChangeSide label="Now" value={value} />
          </>
        ) : (
          <Value value={value ?? null} />
        )}
      </td>
    </tr>
  );
}

function Table({ rows }: { readonly rows: readonly RowProps[] }): VNode {
  return (
    <table class="values">
      <tbody>
        {rows.map((row) => (
          <Row {...row} />
        ))}
      </tbody>
    </table>
  );
}

export function ValueTable({ values }: { readonly values: JsonObject }): VNode {
  const entries = Object.entries(values);
  if (entries.length === 0) return <p class="note">None.</p>;
  if (entries.length > TABLE_ROWS) return <TextBlock text={jsonText(values)} label="JSON" variant="code" />;
  return <Table rows={entries.map(([key, value]) => ({ heading: <KeyName name={key} />, value }))} />;
}

interface ChangeTableProps {
  readonly before: JsonObject;
  readonly after: JsonObject;
  /** What to say when nothing differs. */
  readonly ifSame: string;
}

/** The top-level values that differ, before and after. */
export function ChangeTable({ before, after, ifSame }: ChangeTableProps): VNode {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const rows = [...new Set([...old.keys(), ...now.keys()])]
    .filter((key) => JSON.stringify(old.get(key)) !== JSON.stringify(now.get(key)))
    .map((key) => ({ heading: <KeyName name={key} />, value: now.get(key), earlier: { value: old.get(key) } }));
  return rows.length === 0 ? <p class="note">{ifSame}</p> : <Table rows={rows} />;
}

export function FactTable({ facts }: { readonly facts: readonly FactRow[] }): VNode {
  const rows = facts.map(({ label, isChanged, was, now }) => ({
    heading: <VisibleText text={label} />,
    value: now,
    earlier: isChanged ? { value: was } : undefined,
  }));
  return <Table rows={rows} />;
}

/** A unified diff. The signs stay, so colour is never the only cue. */
export function Diff({ diff }: { readonly diff: string }): VNode {
  const runs: { style: string; text: string }[] = [];
  let inHunk = false;
  for (const line of diff.split(/(?<=\n)/)) {
    inHunk ||= line.startsWith('@@');
    const style = inHunk ? ({ '+': 'added', '-': 'removed', ' ': 'same' }[line.charAt(0)] ?? 'place') : 'place';
    const last = runs.at(-1);
    if (last?.style === style) last.text += line;
    else runs.push({ style, text: line });
  }
  return (
    <TextBlock text={diff} label="Changes to the file" variant="code diff">
      {runs.map(({ style, text }) => (
        <div class={style}>
          <VisibleText text={text} />
        </div>
      ))}
    </TextBlock>
  );
}
