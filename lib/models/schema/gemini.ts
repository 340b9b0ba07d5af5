import type { Json, JsonObject } from '../../core/base/json.js';
import { objectOf } from '../fields.js';
import { branchesOf, choicesOf, distinct, listOf, withNote } from './combine.js';
import { keepOnly, mapMembers } from './common.js';

/* Gemini reads a schema into a fixed structure, and refuses a request with any field that the structure lacks. */

const NUMBER_KEYWORDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
/** Gemini refuses each of these beside another type. */
const KEYWORDS_OF_TYPE: Record<string, readonly string[]> = {
  string: ['minLength', 'maxLength', 'format'],
  number: NUMBER_KEYWORDS,
  integer: NUMBER_KEYWORDS,
  array: ['items', 'minItems', 'maxItems'],
  object: ['properties', 'required', 'additionalProperties'],
};
const TYPED_KEYWORDS = new Set(Object.values(KEYWORDS_OF_TYPE).flat());
const SCALAR_TYPES = ['string', 'number', 'boolean'];

function typeOf(value: Json): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Gemini wants a type everywhere, so where the schema has none it is read from the other keywords. */
function typesOf(schema: JsonObject): string[] {
  if (schema.type !== undefined) return [schema.type].flat().map(String);
  const choices = choicesOf(schema);
  if (choices) return distinct(choices.map(typeOf));
  if (schema.properties) return ['object'];
  return schema.items ? ['array'] : [...SCALAR_TYPES, 'object', 'array', 'null'];
}

function isTaken(type: string, key: string, value: Json): boolean {
  if (key === 'enum') return type === 'string' && listOf(value).length > 0 && !listOf(value).includes('');
  if (key === 'format') return value === 'date-time';
  return !['exclusiveMinimum', 'exclusiveMaximum', 'additionalProperties', 'allOf'].includes(key);
}

/** The part of `schema` that is about values of one type. */
function formOfType(schema: JsonObject, type: string): JsonObject {
  const own = Object.entries(schema).filter(
    ([key]) => key !== 'const' && (!TYPED_KEYWORDS.has(key) || KEYWORDS_OF_TYPE[type]?.includes(key)),
  );
  const form: JsonObject = { ...Object.fromEntries(own), type };
  const choices = choicesOf(schema);
  if (choices) form.enum = choices.filter((choice) => typeOf(choice) === (type === 'integer' ? 'number' : type));
  if (typeof form.additionalProperties === 'boolean') delete form.additionalProperties;
  if (type === 'array') form.items ??= { type: [...SCALAR_TYPES, 'object'] };

  const names = Object.keys(objectOf(form.properties));
  if (names.length === 0) delete form.properties;
  const kept = keepOnly(form, (key, value) =>
    key === 'required' ? listOf(value).every((name) => names.includes(String(name))) : isTaken(type, key, value),
  );
  return mapMembers(kept, geminiForm);
}

/** `schema` is in the common form. */
export function geminiForm(schema: JsonObject): JsonObject {
  const typed = branchesOf(schema).flatMap((branch) => typesOf(branch).map((type) => ({ branch, type })));
  const values = typed.filter(({ type }) => type !== 'null');
  if (values.length === 0) return { type: 'string', nullable: true, description: 'Always null.' };
  const nullable: JsonObject = values.length < typed.length ? { nullable: true } : {};
  const forms = distinct(
    values.map(({ branch, type }) => ({ ...formOfType(withBothDescriptions(branch, schema), type), ...nullable })),
  );
  return forms.length === 1 ? objectOf(forms[0]) : { anyOf: forms };
}

/** `anyOf` must stand alone, so a union's description goes to each of its branches. */
function withBothDescriptions(branch: JsonObject, union: JsonObject): JsonObject {
  const { description } = union;
  return description === undefined || description === branch.description ? branch : withNote(branch, `${description}`);
}
