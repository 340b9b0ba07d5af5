import { describe, InvalidInputError, messageOf } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { HIDDEN } from '../../core/visible.js';
import { jsonText } from './values.js';

/** One control of the edit form. */
export interface Field {
  /** By position, since a browser would not send every key back as it is. */
  readonly name: string;
  readonly key: string;
  readonly kind: 'text' | 'number' | 'boolean' | 'json';
  readonly value: Json;
  /** What the control starts with. */
  readonly text: string;
}

/** The name of the one field that holds all the arguments as JSON. */
export const WHOLE = 'args';

function escapeUnits(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A control would conceal hidden characters and change NUL and CR, so text that has any is edited as JSON. */
function fieldFor(name: string, key: string, value: Json): Field {
  if (typeof value === 'string' && value.search(HIDDEN) < 0) return { name, key, value, kind: 'text', text: value };
  const kind = typeof value === 'number' ? 'number' : typeof value === 'boolean' ? 'boolean' : 'json';
  return { name, key, value, kind, text: jsonText(value).replace(HIDDEN, escapeUnits) };
}

export function fieldsOf(args: JsonObject): Field[] {
  return Object.entries(args).map(([key, value], index) => fieldFor(`arg.${index}`, key, value));
}

export function wholeField(args: JsonObject): Field {
  return fieldFor(WHOLE, 'arguments', args);
}

/** Browsers send every line break as CRLF. */
export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

function mistake(field: Field, text: string, expected: string): InvalidInputError {
  return new InvalidInputError(`${describe(field.key)} is ${describe(text)}; expected ${expected}`, 'invalid_edit');
}

/** Parsing would round a long account number to another one. */
function exact(_key: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError('a number is too large to keep exactly');
}

function readField(field: Field, typed: string | null): Json {
  const text = typed === null ? field.text : withLineFeeds(typed);
  if (text === field.text) return field.value;
  if (field.kind === 'text') return text;
  if (field.kind === 'number') {
    if (/^-?(\d{1,15}(\.\d+)?|\.\d+)$/.test(text.trim())) return Number(text);
    throw mistake(
      field,
      text,
      'a number such as 1250.50, with up to 15 digits before the point and no commas or units',
    );
  }
  try {
    return JSON.parse(text, exact);
  } catch (error) {
    throw mistake(field, text, `JSON, with text in double quotes (${messageOf(error)})`);
  }
}

/** The arguments as edited. A field that was not touched, or not sent, keeps its value exactly. */
export function readEdit(args: JsonObject, form: URLSearchParams): JsonObject {
  const typed = new Map(form);
  const whole = typed.get(WHOLE);
  if (whole === undefined) {
    return Object.fromEntries(fieldsOf(args).map((each) => [each.key, readField(each, typed.get(each.name) ?? null)]));
  }
  const field = wholeField(args);
  const edited = readField(field, whole);
  if (typeof edited === 'object' && edited !== null && !Array.isArray(edited)) return edited;
  throw mistake(field, whole, 'a JSON object, in braces');
}
