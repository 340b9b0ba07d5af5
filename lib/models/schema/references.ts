import { unescape as unescapeUrl } from 'node:querystring';
import { isObject, type Json, type JsonObject } from '../../core/base/json.js';
import { objectOf, textField } from '../fields.js';
import { intersect } from './combine.js';

/** Keywords whose value is a schema or a list of schemas. */
const HOLDS_SCHEMAS = new Set(
  `items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties
   propertyNames anyOf oneOf allOf not if then else`.split(/\s+/),
);
const HOLDS_NAMED_SCHEMAS = new Set(['properties', 'patternProperties', 'dependentSchemas']);
/** Keywords that say nothing about a value. */
const BOOKKEEPING = /^(?:\$(?:schema|id|anchor|comment|defs)|id|definitions|x-.*)$/;

/** Definitions that each use the next one twice would double the copy at every level. */
const MOST_COPIED_SCHEMAS = 2_000;
/** How many references deep to follow. The first depth that stays within `MOST_COPIED_SCHEMAS` is used. */
const DEPTHS = [16, 8, 4, 3, 2, 1];

function targetOf(root: JsonObject, reference: string): Json | undefined {
  if (!/^#(?:\/|$)/.test(reference)) return undefined;
  let target: Json | undefined = root;
  for (const step of unescapeUrl(reference).split('/').slice(1)) {
    const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
    target = target && typeof target === 'object' && Object.hasOwn(target, key) ? Reflect.get(target, key) : undefined;
  }
  return target;
}

function inline(root: JsonObject, depth: number): { schema: JsonObject; isWithinLimit: boolean } {
  let copied = 0;

  /** `path` lists the references that led here. */
  function visit(schema: Json, path: readonly string[]): Json {
    if (Array.isArray(schema)) return schema.map((each) => visit(each, path));
    if (!isObject(schema)) return schema;
    if (path.length > 1) copied += 1;
    const target = targetOf(root, textField(schema.$ref));
    const entries = Object.entries(schema)
      .filter(([key]) => !BOOKKEEPING.test(key) && (key !== '$ref' || target === undefined))
      .map(([key, value]) => [key, visitKeyword(key, value, path)]);
    const { allOf, ...own } = Object.fromEntries(entries) as JsonObject;
    const parts = Array.isArray(allOf) ? allOf : [];
    const referred = target === undefined ? [] : [follow(textField(schema.$ref), target, path)];
    return [...referred, ...parts].map(objectOf).reduce(intersect, own);
  }

  function visitKeyword(key: string, value: Json, path: readonly string[]): Json {
    if (HOLDS_SCHEMAS.has(key)) return visit(value, path);
    if (!HOLDS_NAMED_SCHEMAS.has(key)) return value;
    return Object.fromEntries(Object.entries(objectOf(value)).map(([name, each]) => [name, visit(each, path)]));
  }

  function follow(reference: string, target: Json, path: readonly string[]): Json {
    const isRecursive = path.includes(reference);
    if (!isRecursive && path.length <= depth && copied <= MOST_COPIED_SCHEMAS) {
      return visit(target, [...path, reference]);
    }
    const { type } = objectOf(target);
    const description = isRecursive ? 'Recursive: has the same form as the value that holds it.' : 'Details left out.';
    return { ...(type !== undefined && { type }), description };
  }

  const schema = objectOf(visit(root, ['#']));
  return { schema, isWithinLimit: copied <= MOST_COPIED_SCHEMAS };
}

/** The schema as a plain tree: each `$ref` is replaced by its target, and each `allOf` is merged into its parent. */
export function withoutReferences(root: JsonObject): JsonObject {
  for (const depth of DEPTHS) {
    const { schema, isWithinLimit } = inline(root, depth);
    if (isWithinLimit) return schema;
  }
  return inline(root, 1).schema;
}
