/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { type FactRow, numberText } from '../../core/approval/call-wording.js';
import type { Json, JsonObject } from '../../core/base/json.js';
import { jsonText } from '../forms/fields.js';
import { diffShows } from './diff.js';
import { isLong, TextBlock, VisibleText } from './text.js';
import { count } from './wording.js';

/** Past these, nested lists stop being easier to read than JSON, and their markup outgrows the data. */
const NESTED_DEPTH = 3;
const NESTED_CHARS = 4_000;
const TABLE_ROWS = 200;
/** Text that is probably a command: it has an option, a pipe or a redirection. */
const COMMAND = /\S (--?[a-z]|\|\|? |&& |>>? ?[/&])/i;
const CODE_KEYS = /^(command|cmd|script|sql|code)$/i;

function textNote(text: string): string {
  if (text === '') return 'empty text';
  if (text.trim() === '') return 'only white space';
  const ends = [/^\s/.test(text) && 'starts', /\s$/.test(text) && 'ends'].filter(Boolean);
  return ends.length > 0 ? `text, ${ends.join(' and ')} with white space` : 'text';
}

function Scalar({ value, type }: { readonly value: number | boolean | null; readonly type: string }): VNode {
  return (
    <>
      <b class="scalar">{typeof value === 'number' ? numberText(value) : String(value)}</b>{' '}
      <span class="type">{type}</span>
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

function isBoxed(text: string): boolean {
  return text.includes('\n') || isLong(text) || COMMAND.test(text);
}

/** Any JSON value, whole, with its type. */
export function Value({ value, depth = 0 }: { readonly value: Json; readonly depth?: number }): VNode {
  if (typeof value === 'string') {
    if (isBoxed(value)) return <BoxedValue text={value} type={textNote(value)} />;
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
  /** Takes the place of the value. */
  readonly content?: VNode;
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

function Row({ heading, value, content, earlier }: RowProps): VNode {
  const isWide = typeof value === 'string' ? value.length > 60 || isBoxed(value) : Object(value) === value;
  return (
    <tr class={isWide || content ? 'wide' : undefined}>
      <th scope="row">{heading}</th>
      <td>
        {earlier ? (
          <>
            <ChangeSide label="Was" value={earlier.value} />
            <ChangeSide label="Now" value={value} />
          </>
        ) : (
          (content ?? <Value value={value ?? null} />)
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

/** A command is set as code however short it is. Long text that `diff` has just shown whole is folded away. */
function specialValue(key: string, value: Json, diff?: string): VNode | undefined {
  if (typeof value !== 'string' || value === '') return undefined;
  const boxed = <BoxedValue text={value} type={textNote(value)} />;
  if (diff === undefined || !value.includes('\n') || !diffShows(diff, value)) {
    return CODE_KEYS.test(key) ? boxed : undefined;
  }
  return (
    <details>
      <summary>The same text as in the changes above</summary>
      {boxed}
    </details>
  );
}

export function ValueTable({ values, diff }: { readonly values: JsonObject; readonly diff?: string }): VNode {
  const entries = Object.entries(values);
  if (entries.length === 0) return <p class="note">None.</p>;
  if (entries.length > TABLE_ROWS) return <TextBlock text={jsonText(values)} label="JSON" variant="code" />;
  const rows = entries.map(([key, value]) => ({
    heading: <KeyName name={key} />,
    value,
    content: specialValue(key, value, diff),
  }));
  return <Table rows={rows} />;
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
