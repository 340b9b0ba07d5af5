import { isObject, type Json, type JsonObject } from '../base/json.js';

/** An object's own member or a list's item. */
export function memberOf(value: Json | undefined, key: string): Json | undefined {
  return typeof value === 'object' && value !== null && Object.hasOwn(value, key)
    ? (value as JsonObject)[key]
    : undefined;
}

/** `schema` and every schema that it refers to or combines, however deeply. */
export function reachableSchemas(
  schema: Json | undefined,
  root: JsonObject,
  found = new Set<JsonObject>(),
): Set<JsonObject> {
  if (!isObject(schema) || found.has(schema)) return found;
  found.add(schema);
  const { $ref, anyOf, oneOf, allOf } = schema;
  if (typeof $ref === 'string' && $ref.startsWith('#')) {
    reachableSchemas($ref.split('/').slice(1).reduce<Json | undefined>(memberOf, root), root, found);
  }
  for (const branch of [anyOf, oneOf, allOf, schema.then, schema.else].flat()) reachableSchemas(branch, root, found);
  return found;
}
