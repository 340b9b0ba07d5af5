import { DefinitionError, describe } from '../base/errors.js';
import { isObject, type Json, type JsonObject } from '../base/json.js';
import { memberOf, reachableSchemas } from './json-schema.js';

/*
 * A tool's `sensitive` arguments are named by paths such as `payee.ssn`. A path passes through lists, so `lines.iban`
 * names the `iban` of every line.
 */

export const MASK = '[masked]';

/** The schemas of a value, and if it can be a list, those of its items. */
function withItems(schemas: readonly Json[], root: JsonObject, found = new Set<JsonObject>()): JsonObject[] {
  for (const branch of schemas.flatMap((schema) => [...reachableSchemas(schema, root)])) {
    if (found.has(branch)) continue;
    found.add(branch);
    withItems([branch.items ?? [], branch.prefixItems ?? []].flat(), root, found);
  }
  return [...found];
}

/** Throws for a path that the tool's JSON Schema lacks, since a misspelt path would mask nothing. */
export function checkSensitivePaths(tool: string, paths: readonly string[], root: JsonObject): void {
  for (const path of paths) {
    let schemas: Json[] = [root];
    for (const key of path.split('.')) {
      const branches = withItems(schemas, root);
      const named = branches.flatMap(({ properties }) => (isObject(properties) ? Object.entries(properties) : []));
      schemas = named.filter(([name]) => name === key).map(([, schema]) => schema);
      // An object that names no keys, such as a record, may hold this one.
      if (named.length === 0 && branches.some(({ type }) => type === undefined || type === 'object')) break;
      if (schemas.length > 0) continue;
      const names = [...new Set(named.map(([name]) => name))].join(', ');
      throw new DefinitionError(
        `Tool "${tool}" lists ${describe(path)} as sensitive, but its parameters have no ${describe(key)} there; ` +
          `expected ${names ? `one of ${names}` : 'the path to end before it'}; correct the path`,
      );
    }
  }
}

/**
 * The paths of the keys in `input` that the JSON Schema does not name. A schema drops them, but the log keeps what the
 * model wrote, and a misspelt key may hold a sensitive value.
 */
export function unnamedPaths(input: JsonObject, root: JsonObject): string[] {
  function search(value: Json, schemas: readonly Json[], keys: string[]): string[] {
    if (Array.isArray(value)) return value.flatMap((item) => search(item, schemas, keys));
    if (!isObject(value)) return [];
    const branches = withItems(schemas, root);
    const takesAnyKey =
      branches.some((branch) => branch.additionalProperties || branch.patternProperties) ||
      !branches.some((branch) => branch.properties);
    return Object.entries(value).flatMap(([key, member]) => {
      const named = branches.flatMap(({ properties }) => memberOf(properties, key) ?? []);
      if (named.length > 0) return search(member, named, [...keys, key]);
      return takesAnyKey ? [] : [[...keys, key].join('.')];
    });
  }
  return [...new Set(search(input, [root], []))].slice(0, MOST_SOUGHT);
}

function valuesAt(value: Json | undefined, keys: readonly string[]): Json[] {
  const [key, ...rest] = keys;
  if (value === undefined) return [];
  if (key === undefined) return [value];
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, keys));
  return isObject(value) && Object.hasOwn(value, key) ? valuesAt(value[key], rest) : [];
}

function textsIn(value: Json): string[] {
  if (typeof value === 'object') return Object.values(value ?? {}).flatMap(textsIn);
  return typeof value === 'boolean' ? [] : [String(value)];
}

/** Shorter values, such as "1" or "DE", occur in other arguments by chance. */
const SHORTEST_SOUGHT_CHARS = 4;
/** Each sought value is searched for in every argument, so past this many only the paths are masked. */
const MOST_SOUGHT = 100;

function soughtIn(forms: readonly (JsonObject | undefined)[], paths: readonly string[]): string[] {
  const secrets = paths.flatMap((path) => forms.flatMap((form) => valuesAt(form, path.split('.')))).flatMap(textsIn);
  return [...new Set(secrets)].filter((text) => text.length >= SHORTEST_SOUGHT_CHARS).slice(0, MOST_SOUGHT);
}

/**
 * `paths`, and those at which `edited` quotes a sensitive value of the `earlier` arguments. An edit that replaces an
 * account number may leave the old one in a memo.
 */
export function pathsAfterEdit(
  paths: readonly string[],
  earlier: readonly (JsonObject | undefined)[],
  edited: JsonObject,
): string[] {
  const sought = soughtIn(earlier, paths);
  function quoting(value: Json, keys: string[]): string[] {
    if (Array.isArray(value)) return value.flatMap((item) => quoting(item, keys));
    if (isObject(value)) return Object.entries(value).flatMap(([key, member]) => quoting(member, [...keys, key]));
    return sought.some((secret) => String(value).includes(secret)) ? [keys.join('.')] : [];
  }
  return [...new Set([...paths, ...quoting(edited, [])])];
}

/**
 * `args` with the values at `paths` masked. So is any other argument that contains one of those values, since a model
 * may repeat it in a memo and a transform may move it to another key. `input` is the arguments before the schema.
 */
export function maskArgs(args: JsonObject, paths: readonly string[], input?: JsonObject): JsonObject {
  const keyLists = paths.map((path) => path.split('.'));
  const sought = soughtIn([args, input], paths);

  function mask(value: Json, remaining: readonly string[][]): Json {
    if (remaining.some((keys) => keys.length === 0)) return MASK;
    if (Array.isArray(value)) return value.map((item) => mask(item, remaining));
    if (!isObject(value)) return sought.some((secret) => String(value).includes(secret)) ? MASK : value;
    const members = Object.entries(value).map(([key, member]) => {
      const below = remaining.filter(([first]) => first === key).map((keys) => keys.slice(1));
      return [key, mask(member, below)];
    });
    return Object.fromEntries(members);
  }
  return mask(args, keyLists) as JsonObject;
}
