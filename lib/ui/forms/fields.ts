import { describe, InvalidInputError, messageOf } from '../../core/base/errors.js';
import { checkNumbers, checkParsed, type Json, type JsonObject } from '../../core/base/json.js';
import { HIDDEN } from '../../core/base/visible.js';
import type { CallView } from '../../core/wire/types.js';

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

const INDENTED_CHARS = 20_000;

/** Indenting can multiply the size of deep data by a hundred, so large values go without. */
export function jsonText(value: Json): string {
  const compact = JSON.stringify(value);
  return compact.length > INDENTED_CHARS ? compact : JSON.stringify(value, null, 2);
}

/** What an edit starts from: the arguments as they were given, before the tool's schema made other values of them. */
export function editableArgs(call: Pick<CallView, 'input' | 'args'>): JsonObject {
  return call.input ?? call.args;
}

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

/** People press Return to finish a one-line value, so line breaks at its ends are not part of it. */
function readText(field: Field, text: string): string {
  if (field.text.includes('\n')) return text;
  const lines = text.split('\n');
  return lines.slice(lines.findIndex(Boolean), lines.findLastIndex(Boolean) + 1).join('\n');
}

function readNumber(field: Field, text: string): number {
  if (!/^-?(\d+(\.\d+)?|\.\d+)$/.test(text.trim())) {
    throw mistake(field, text, 'a number such as 1250.50, with no commas or units');
  }
  try {
    checkParsed(Number(text), field.key);
    checkNumbers(text.replace(/(?<!\d)\./, '0.'), field.key);
    return Number(text);
  } catch {
    throw mistake(field, text, 'a number that can be kept exactly; round it to 15 digits');
  }
}

function readJson(field: Field, text: string): Json {
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw mistake(field, text, `JSON, with text in double quotes (${messageOf(error)})`);
  }
  checkParsed(value, describe(field.key));
  checkNumbers(text, describe(field.key));
  return value;
}

function readField(field: Field, typed: string | null): Json {
  const text = typed === null ? field.text : withLineFeeds(typed);
  if (text === field.text) return field.value;
  if (field.kind === 'text') return readText(field, text);
  return field.kind === 'number' ? readNumber(field, text) : readJson(field, text);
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
