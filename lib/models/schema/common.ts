import { isObject, type Json, type JsonObject, sameJson } from '../../core/base/json.js';
import { objectOf, objectsOf } from '../fields.js';
import { asOneObject, distinct, listOf, unite, withNote } from './combine.js';

/* The part of JSON Schema that OpenAI, Anthropic, Ollama and llama.cpp all take. */

type Test = (value: Json) => boolean;

const TYPES: readonly Json[] = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'];
/** llama.cpp builds a grammar from the schema, and refuses one that counts to 2,000 or more. */
const LARGEST_COUNT = 1_000;

const isText: Test = (value) => typeof value === 'string';
const isNumber: Test = (value) => typeof value === 'number';
const isCount: Test = (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= LARGEST_COUNT;
const isList: Test = (value) => listOf(value).length > 0;

/** `pattern` is not here: OpenAI refuses lookarounds, and llama.cpp refuses `\d` and patterns without anchors. */
const KEYWORDS = new Map<string, Test>(
  Object.entries({
    type: (value) => (isList(value) ? listOf(value) : [value]).every((type) => TYPES.includes(type)),
    title: isText,
    description: isText,
    default: () => true,
    const: () => true,
    enum: isList,
    anyOf: isList,
    format: isText,
    minLength: isCount,
    maxLength: isCount,
    minimum: isNumber,
    maximum: isNumber,
    exclusiveMinimum: isNumber,
    exclusiveMaximum: isNumber,
    items: isObject,
    minItems: isCount,
    maxItems: isCount,
    properties: isObject,
    required: (value) => Array.isArray(value) && value.every(isText),
    additionalProperties: (value) => typeof value === 'boolean' || isObject(value),
  } satisfies Record<string, Test>),
);

/** Keeps the keywords that `isTaken` allows. The others go into the description, where the model still reads them. */
export function keepOnly(schema: JsonObject, isTaken: (key: string, value: Json) => boolean): JsonObject {
  const entries = Object.entries(schema);
  const kept = Object.fromEntries(entries.filter(([key, value]) => isTaken(key, value)));
  const others = entries.filter(([key]) => !Object.hasOwn(kept, key));
  return others.length > 0 ? withNote(kept, `Also: ${JSON.stringify(Object.fromEntries(others))}`) : kept;
}

/** Applies `change` to the schemas of an object's properties and of a list's items. */
export function mapMembers(schema: JsonObject, change: (member: JsonObject) => JsonObject): JsonObject {
  const properties = Object.entries(objectOf(schema.properties)).map(([name, each]) => [name, change(objectOf(each))]);
  return {
    ...schema,
    ...(schema.properties !== undefined && { properties: Object.fromEntries(properties) }),
    ...(schema.items !== undefined && { items: change(objectOf(schema.items)) }),
  };
}

/** Rewrites the spellings of draft 4, draft 7 and OpenAPI, since Anthropic takes draft 2020-12 alone. */
function modernized({ ...schema }: JsonObject): JsonObject {
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' })) {
    if (schema[flag] !== true || schema[bound] === undefined) continue;
    schema[flag] = schema[bound];
    delete schema[bound];
  }
  if (Array.isArray(schema.items)) {
    Object.assign(schema, { prefixItems: schema.items, items: schema.additionalItems ?? true });
    delete schema.additionalItems;
  }
  if (schema.nullable === true && schema.type !== undefined) {
    schema.type = distinct([schema.type, 'null'].flat());
    delete schema.nullable;
  }
  return schema;
}

/** OpenAI refuses a list without a schema for `items`, so a tuple's items may each be any of its members. */
function itemsOf({ prefixItems, items }: JsonObject): JsonObject {
  if (prefixItems === undefined) return objectOf(items);
  return unite([...objectsOf(prefixItems), ...(items === false ? [] : [objectOf(items)])]);
}

/** `written` has no references left. */
export function commonForm(written: JsonObject): JsonObject {
  const hasUnion = written.anyOf !== undefined || written.oneOf !== undefined;
  const isObjectUnion = hasUnion && written.type === 'object';
  const schema = modernized(isObjectUnion ? asOneObject(written) : written);
  if (schema.oneOf !== undefined && schema.anyOf === undefined) {
    schema.anyOf = schema.oneOf;
    delete schema.oneOf;
  }
  if (schema.items !== undefined || [schema.type].flat().includes('array')) schema.items = itemsOf(schema);
  // zod writes this for every record.
  if (sameJson(schema.propertyNames, { type: 'string' })) delete schema.propertyNames;

  const kept = keepOnly(schema, (key, value) => {
    // Without `patternProperties` beside it, this would forbid the names that those allow.
    if (key === 'additionalProperties' && schema.patternProperties) return false;
    return KEYWORDS.get(key)?.(value) ?? false;
  });
  if (typeof kept.description === 'string') kept.description = kept.description.toWellFormed();
  if (kept.anyOf) kept.anyOf = distinct(objectsOf(kept.anyOf).map(commonForm));
  if (isObject(kept.additionalProperties)) kept.additionalProperties = commonForm(kept.additionalProperties);
  return mapMembers(kept, commonForm);
}
