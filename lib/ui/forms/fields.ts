import { memberOf } from '../../core/agent/json-schema.js';
import { isObject, type Json, type JsonObject } from '../../core/base/json.js';
import { HIDDEN } from '../../core/base/visible.js';
import type { CallView } from '../../core/wire/types.js';
import { Shape } from './schema.js';

/* The controls of a call's edit form. They come from its arguments, and from its tool's schema where there is one. */

export type Editable = Pick<CallView, 'input' | 'args' | 'schema'>;

/** One control of the edit form. */
export interface Field {
  /** By position, since a browser would not send every key back as it is. */
  readonly name: string;
  /** The keys, and the places in lists, that lead to the value. */
  readonly path: readonly (string | number)[];
  /** `lines` is a list of texts, one a line. A `choice` is sent as its JSON. */
  readonly kind: 'text' | 'number' | 'choice' | 'lines' | 'json';
  /** `undefined` for an argument that was left out. */
  readonly value: Json | undefined;
  /** What the control starts with. */
  readonly text: string;
  readonly choices?: readonly Json[];
  /** What an emptied control stands for, where the schema allows for that. */
  readonly whenEmpty?: 'left out' | 'null';
  readonly shape: Shape;
  /** The path of the optional object that this field is part of. That object is left out once all its fields are empty. */
  readonly group?: Field['path'];
}

type Place = Pick<Field, 'name' | 'path' | 'value' | 'shape'> & { readonly isOptional: boolean };

/** The name of the one field that holds all the arguments as JSON. */
export const WHOLE = 'args';

const INDENTED_CHARS = 20_000;
/** Past these, an argument is edited as JSON and gets no field for each of its members. */
const NESTED_DEPTH = 3;
const NESTED_FIELDS = 40;

/** Indenting can multiply the size of deep data by a hundred, so large values go without. */
export function jsonText(value: Json): string {
  const compact = JSON.stringify(value);
  return compact.length > INDENTED_CHARS ? compact : JSON.stringify(value, null, 2);
}

/** What an edit starts from: the arguments as they were given, before the tool's schema made other values of them. */
export function editableArgs(call: Editable): JsonObject {
  return call.input ?? call.args;
}

/** Browsers send every line break as CRLF. */
export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

/** Whether the text has line breaks, and each of them is CRLF. */
export function usesCrlf(text: string): boolean {
  return text.includes('\r\n') && !/\r(?!\n)|(?<!\r)\n/.test(text);
}

function escapeUnits(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** JSON that a control shows and sends back as it is. */
export function controlJson(value: Json): string {
  return jsonText(value).replace(HIDDEN, escapeUnits);
}

/** A control would conceal hidden characters and change NUL and a lone CR, so text that has any is edited as JSON. */
function isPlainText(value: Json): value is string {
  return typeof value === 'string' && (usesCrlf(value) ? withLineFeeds(value) : value).search(HIDDEN) < 0;
}

function isLine(value: Json): boolean {
  return isPlainText(value) && value !== '' && !value.includes('\n');
}

function controlFor({ value, shape }: Place): Pick<Field, 'kind' | 'text' | 'choices'> {
  const listed = shape.choices ?? (typeof value === 'boolean' ? [true, false] : undefined);
  if (listed && !listed.some((choice) => Object(choice) === choice) && Object(value) !== value) {
    const choices = new Set([...listed, ...(shape.isNullable ? [null] : []), ...(value === undefined ? [] : [value])]);
    return { kind: 'choice', text: value === undefined ? '' : controlJson(value), choices: [...choices] };
  }
  const isList = shape.type === 'array' && shape.item.type === 'string';
  if (value === undefined || (value === null && shape.type !== undefined)) {
    const kind = shape.type === 'string' ? 'text' : shape.type === 'number' ? 'number' : isList ? 'lines' : 'json';
    return { kind, text: '' };
  }
  if (isPlainText(value)) return { kind: 'text', text: withLineFeeds(value) };
  if (isList && Array.isArray(value) && value.every(isLine)) return { kind: 'lines', text: value.join('\n') };
  return { kind: typeof value === 'number' ? 'number' : 'json', text: controlJson(value) };
}

function fieldAt(place: Place): Field {
  const { isOptional, ...field } = place;
  const whenEmpty = isOptional ? 'left out' : place.shape.isNullable ? 'null' : undefined;
  return { ...field, ...controlFor(place), whenEmpty };
}

/** An object's members: first those that it has, and then those that its schema adds. */
function membersOf({ name, path, value, shape }: Place): Place[] {
  const known = new Set(shape.keys);
  return [...new Set([...Object.keys(value ?? {}), ...known])].map((key, index) => ({
    name: `${name}.${index}`,
    path: [...path, key],
    value: memberOf(value, key),
    shape: shape.member(key),
    isOptional: known.has(key) && !shape.requires(key),
  }));
}

/** The places inside a value that get fields of their own. There are none unless the schema describes them. */
function partsOf(place: Place): Place[] {
  const { name, path, value, shape } = place;
  if (path.length >= NESTED_DEPTH) return [];
  if (!Array.isArray(value)) {
    const isDescribed = shape.type === 'object' && shape.keys.length > 0;
    return isDescribed && (isObject(value) || (value === undefined && path.length === 1)) ? membersOf(place) : [];
  }
  const { item } = shape;
  if (item.keys.length === 0 || value.length > NESTED_FIELDS) return [];
  return value.map((each, index) => ({
    name: `${name}.${index}`,
    path: [...path, index],
    value: each,
    shape: item,
    isOptional: false,
  }));
}

function fieldsAt(place: Place): Field[] {
  const fields = partsOf(place).flatMap(fieldsAt);
  if (fields.length === 0 || fields.length > NESTED_FIELDS) return [fieldAt(place)];
  return place.isOptional && !Array.isArray(place.value)
    ? fields.map((field) => ({ ...field, group: place.path }))
    : fields;
}

export function fieldsOf(call: Editable): Field[] {
  const root = { name: 'arg', path: [], value: editableArgs(call), shape: new Shape(call.schema), isOptional: false };
  return membersOf(root).flatMap(fieldsAt);
}

export function wholeField(call: Editable): Field {
  return fieldAt({ name: WHOLE, path: [], value: editableArgs(call), shape: new Shape(), isOptional: false });
}

/** The fields that `form` was sent from. */
export function fieldsIn(call: Editable, form: URLSearchParams): Field[] {
  return form.has(WHOLE) ? [wholeField(call)] : fieldsOf(call);
}
