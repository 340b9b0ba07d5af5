import { ignoredKeyword, type Schema as JsonSchema, schemaMapKeyword } from '@cfworker/json-schema';
import { isObject } from '../core/base/json.js';
import { unicodePattern } from './schema-pattern.js';

type Keywords = Record<string, unknown>;

const TYPES: readonly unknown[] = ['array', 'boolean', 'integer', 'null', 'number', 'object', 'string'];
/** Formats on which the validator refuses what servers take, such as a `url` on localhost or the duration `PT0.5S`. */
const UNCHECKED_FORMATS: readonly unknown[] = ['url', 'duration', 'regex'];

/** A copy of a schema in the words that the validator knows, whichever draft or generator it came from. */
export function standardSchema(root: Keywords): JsonSchema {
  const isDraft4 = /draft-0[34]/.test(String(root.$schema));

  function copy(schema: unknown): unknown {
    if (Array.isArray(schema)) return schema.map(copy);
    if (!isObject(schema)) return schema;
    const keywords = mapValues(schema, (value, key) => {
      if (isObject(value) && (schemaMapKeyword[key] === true || key === 'dependencies')) return mapValues(value, copy);
      return ignoredKeyword[key] === true ? value : copy(value);
    });
    // The validator would take any `id`, even one in an example, for a schema's address.
    if (!isDraft4) delete keywords.id;
    delete keywords.example;
    dropUnusable(keywords);
    translateOpenApi(keywords);
    translatePatterns(keywords);
    keywords.$anchor ??= keywords.$dynamicAnchor;
    return keywords;
  }

  return copy(root) as JsonSchema;
}

function mapValues(object: Keywords, change: (value: unknown, key: string) => unknown): Keywords {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

function dropUnusable(schema: Keywords): void {
  // Some generators write null for each keyword that is not set.
  for (const [key, value] of Object.entries(schema)) if (value === null && key !== 'const') delete schema[key];
  if (!Array.isArray(schema.required)) delete schema.required;
  if (![schema.type].flat().every((type) => TYPES.includes(type))) delete schema.type;
  if (UNCHECKED_FORMATS.includes(schema.format)) delete schema.format;
}

/** `nullable`, and the bounds that OpenAPI 3.0 has from draft 4. Servers made from an API's description use both. */
function translateOpenApi(schema: Keywords): void {
  if (schema.nullable === true && schema.type) schema.type = [schema.type, 'null'].flat();
  if (typeof schema.exclusiveMinimum === 'boolean') {
    schema.exclusiveMinimum = schema.exclusiveMinimum ? schema.minimum : undefined;
  }
  if (typeof schema.exclusiveMaximum === 'boolean') {
    schema.exclusiveMaximum = schema.exclusiveMaximum ? schema.maximum : undefined;
  }
}

/** A `pattern` that JavaScript cannot express is left for the server to check. */
function translatePatterns(schema: Keywords): void {
  if (typeof schema.pattern === 'string') schema.pattern = unicodePattern(schema.pattern);
  if (!isObject(schema.patternProperties)) return;
  schema.patternProperties = Object.fromEntries(
    Object.entries(schema.patternProperties).map(([pattern, value]) => [unicodePattern(pattern) ?? pattern, value]),
  );
}
