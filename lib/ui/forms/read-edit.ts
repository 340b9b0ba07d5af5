import { memberOf } from '../../core/agent/json-schema.js';
import { codeOf, InvalidInputError, messageOf } from '../../core/base/errors.js';
import { checkNumbers, checkParsed, isObject, type Json, type JsonObject } from '../../core/base/json.js';
import { type Editable, editableArgs, type Field, fieldsIn, usesCrlf, WHOLE, withLineFeeds } from './fields.js';
import { Mistake, readNumber } from './numbers.js';

/* Turns a sent edit form into arguments, and a refusal of them into words for each field. */

/** What is wrong with each field, by the field's name. */
export type FieldErrors = Readonly<Record<string, string>>;

class InvalidFieldsError extends InvalidInputError {
  readonly errors: FieldErrors;

  constructor(mistakes: readonly [Field, string][]) {
    super(
      mistakes.map(([{ path }, advice]) => `${path.join('.') || 'arguments'}: ${advice}`).join('\n'),
      'invalid_edit',
    );
    this.errors = Object.fromEntries(mistakes.map(([{ name }, advice]) => [name, advice]));
  }
}

/** People press Return to finish a one-line value, so line breaks at its ends are not part of it. */
function readText({ value, text: before }: Field, text: string): string {
  if (typeof value === 'string' && usesCrlf(value)) return text.replaceAll('\n', '\r\n');
  if (before.includes('\n')) return text;
  const lines = text.split('\n');
  return lines.slice(lines.findIndex(Boolean), lines.findLastIndex(Boolean) + 1).join('\n');
}

function readJson(text: string): Json {
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch {
    throw new Mistake('This is not valid JSON. Put text in double quotes, and check the commas and brackets.');
  }
  try {
    checkParsed(value, 'This value');
    checkNumbers(text, 'This value');
  } catch (error) {
    throw new Mistake(`${messageOf(error)}.`);
  }
  return value;
}

function readValue(field: Field, text: string): Json {
  if (field.kind === 'text') return readText(field, text);
  if (field.kind === 'number') return readNumber(text);
  return field.kind === 'lines' ? text.split('\n').filter(Boolean) : readJson(text);
}

/** The value of a field that was changed. `undefined` leaves the argument out. */
function readField(field: Field, text: string): Json | undefined {
  if (text.trim() === '' && field.whenEmpty) {
    if (field.text === '') return field.value;
    return field.whenEmpty === 'null' ? null : undefined;
  }
  if (text === '' && field.kind === 'choice') throw new Mistake('Choose one of these.');
  const value = readValue(field, text);
  if (field.name === WHOLE && !isObject(value)) throw new Mistake('The arguments must be a JSON object, in braces.');
  const objection = field.shape.objection(value);
  if (objection) throw new Mistake(objection);
  return value;
}

/** A copy of `holder` with `value` at `path`. Members keep their order. */
function withValue(holder: Json | undefined, [key, ...rest]: Field['path'], value?: Json): Json | undefined {
  if (key === undefined) return value;
  const member = withValue(memberOf(holder, String(key)), rest, value);
  if (Array.isArray(holder)) return holder.with(Number(key), member ?? null);
  const members = new Map(Object.entries(holder ?? {}));
  if (member === undefined) members.delete(String(key));
  else members.set(String(key), member);
  return Object.fromEntries(members);
}

/** The fields of a sent form that no longer hold what they started with. */
export function changedFields(call: Editable, form: URLSearchParams): [Field, string][] {
  const typed = new Map(form);
  return fieldsIn(call, form)
    .map((field): [Field, string] => [field, withLineFeeds(typed.get(field.name) ?? field.text)])
    .filter(([field, text]) => text !== field.text);
}

/** The arguments as edited. A field that was not touched, or not sent, keeps its value exactly. */
export function readEdit(call: Editable, form: URLSearchParams): JsonObject {
  let args: Json | undefined = editableArgs(call);
  const mistakes: [Field, string][] = [];
  const typed = new Map(form);
  const filled = fieldsIn(call, form).filter(({ name, text }) => (typed.get(name) ?? text).trim() !== '');
  const filledGroups = new Set(filled.map(({ group }) => JSON.stringify(group)));
  for (const [field, text] of changedFields(call, form)) {
    if (field.group && !filledGroups.has(JSON.stringify(field.group))) {
      args = withValue(args, field.group);
      continue;
    }
    try {
      const value = readField(field, text);
      if (value !== field.value) args = withValue(args, field.path, value);
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      mistakes.push([field, error.message]);
    }
  }
  if (mistakes.length > 0) throw new InvalidFieldsError(mistakes);
  // Each value has been checked, but not how deep it lies in the whole.
  if (args !== editableArgs(call)) checkParsed(args, 'The arguments');
  return args as JsonObject;
}

/** zod's own messages, which are written for programmers. One that the tool's author wrote is shown as it is. */
const PLAIN_WORDS: readonly [RegExp, string][] = [
  [/^Invalid input: expected \w+, received undefined$/, 'Fill this in.'],
  [/^Invalid email/, 'Enter an email address, such as name@example.com.'],
  [/^Invalid URL/, 'Enter a whole web address, which starts with https://.'],
  [/^Invalid ISO datetime/, 'Enter a date and a time, such as 2030-01-31T09:00:00Z.'],
  [/^Invalid ISO date/, 'Enter a date, such as 2030-01-31.'],
  [/^Invalid number: must be a multiple of (\S+)$/, 'Enter a multiple of $1.'],
  [/^Invalid (string|UUID)/, 'This is not in the form that the tool expects.'],
  [/^Too small/, 'This is too small or too short.'],
  [/^Too big/, 'This is too large or too long.'],
  [/^Invalid (input|option)/, 'The tool does not accept this value.'],
];

function inPlainWords(message: string): string {
  const [pattern, words] = PLAIN_WORDS.find(([each]) => each.test(message)) ?? [];
  return pattern && words ? words.replace('$1', pattern.exec(message)?.[1] ?? '') : message;
}

/**
 * The errors to show at the fields of a refused form. `undefined` unless each part of the refusal is about a field.
 * The tool's schema is applied in another process, which answers `…do not fit TOOL: PATH: MESSAGE; PATH: MESSAGE`.
 */
export function fieldErrorsOf(call: Editable, form: URLSearchParams, error: unknown): FieldErrors | undefined {
  if (error instanceof InvalidFieldsError) return error.errors;
  const [, issues] = /^The arguments do not fit \S+: (.*)$/s.exec(messageOf(error)) ?? [];
  if (codeOf(error) !== 'invalid_edit' || !issues) return undefined;
  const fields = fieldsIn(call, form);
  const errors: Record<string, string> = {};
  for (const issue of issues.split(/; (?=[^\s;]+: )/)) {
    const [, path = '', message = issue] = /^([^\s;]+): (.*)$/s.exec(issue) ?? [];
    const field = fields.find((each) => each.name === WHOLE || `${path}.`.startsWith(`${each.path.join('.')}.`));
    if (!field) return undefined;
    const inside = path.slice(field.path.join('.').length).replace(/^\./, '');
    const words = inside && field.kind === 'json' ? `${inside}: ${inPlainWords(message)}` : inPlainWords(message);
    errors[field.name] = [errors[field.name], words].filter(Boolean).join(' ');
  }
  return errors;
}
