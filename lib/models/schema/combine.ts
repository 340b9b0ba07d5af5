import { canonicalJson, type Json, type JsonObject, sameJson } from '../../core/base/json.js';
import { objectOf, objectsOf, textField } from '../fields.js';

/* Turns several schemas into one. The result may accept more than they did, since arguments are checked later. */

const ANNOTATIONS = ['description', 'title', 'default', 'examples'];

export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function distinct<T extends Json>(values: readonly T[]): T[] {
  return [...new Map(values.map((value) => [canonicalJson(value), value])).values()];
}

/** The values that a schema lists as the only ones allowed. */
export function choicesOf(schema: JsonObject): Json[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

export function withNote(schema: JsonObject, note: string): JsonObject {
  return { ...schema, description: `${textField(schema.description)}\n${note}`.trim() };
}

/** A schema for values that fit both. Where both set a keyword, the second one's goes under `allOf`. */
export function intersect(first: JsonObject, second: JsonObject): JsonObject {
  const merged = { ...second, ...first };
  const clashes: JsonObject[] = [];
  for (const [key, value] of Object.entries(second)) {
    if (!Object.hasOwn(first, key) || ANNOTATIONS.includes(key) || sameJson(first[key], value)) continue;
    if (key === 'properties') merged[key] = intersectProperties(objectOf(first[key]), objectOf(value));
    else if (key === 'required' || key === 'allOf') merged[key] = distinct([...listOf(first[key]), ...listOf(value)]);
    else clashes.push({ [key]: value });
  }
  return clashes.length > 0 ? { ...merged, allOf: [...listOf(merged.allOf), ...clashes] } : merged;
}

function intersectProperties(first: JsonObject, second: JsonObject): JsonObject {
  const shared = Object.keys(second).filter((name) => Object.hasOwn(first, name));
  const both = shared.map((name) => [name, intersect(objectOf(first[name]), objectOf(second[name]))]);
  return { ...first, ...second, ...Object.fromEntries(both) };
}

/** A schema for values that fit any of these. Lists of choices that differ in nothing else become one list. */
export function unite(schemas: readonly JsonObject[]): JsonObject {
  const variants = distinct(schemas);
  if (variants.length <= 1) return variants[0] ?? {};
  const [rest, ...others] = distinct(variants.map(({ const: _const, enum: _enum, ...keywords }) => keywords));
  if (others.length > 0 || !variants.every(choicesOf)) return { anyOf: variants };
  return { ...rest, enum: distinct(variants.flatMap((variant) => choicesOf(variant) ?? [])) };
}

/** The branches of a union and of the unions in it, each with the keywords that stood beside the union. */
export function branchesOf(schema: JsonObject): JsonObject[] {
  const keyword = ['anyOf', 'oneOf'].find((key) => listOf(schema[key]).length > 0);
  if (!keyword) return [schema];
  const { [keyword]: branches, ...shared } = schema;
  return objectsOf(branches)
    .flatMap(branchesOf)
    .map((branch) => intersect(branch, shared));
}

/** One object with the properties of all of a union's objects. Its description says which of them go together. */
export function asOneObject(schema: JsonObject): JsonObject {
  const forms = branchesOf(schema).filter(({ type = 'object' }) => [type].flat().includes('object'));
  const [first = {}] = forms;
  if (forms.length <= 1) return { ...first, type: 'object' };

  const variants = new Map<string, JsonObject[]>();
  for (const [name, property] of forms.flatMap((form) => Object.entries(objectOf(form.properties)))) {
    variants.set(name, [...(variants.get(name) ?? []), objectOf(property)]);
  }
  const properties = Object.fromEntries([...variants].map(([name, schemas]) => [name, unite(schemas)]));
  const required = listOf(first.required).filter((name) => forms.every((form) => listOf(form.required).includes(name)));
  const shared = Object.entries(first).filter(([key, value]) => forms.every((form) => sameJson(form[key], value)));
  const object: JsonObject = { ...Object.fromEntries(shared), type: 'object', properties, required };
  if (schema.description !== undefined) object.description = schema.description;
  const outlines = forms.map((form) => `- ${outline(form, object)}`);
  return withNote(object, ['Use one of these forms, in which ? marks what is optional:', ...outlines].join('\n'));
}

/** Such as `{ kind: "refund", order, note? }`, followed by the form's keywords that `merged` lacks. */
function outline({ properties, required, type: _type, ...keywords }: JsonObject, merged: JsonObject): string {
  const names = distinct([...Object.keys(objectOf(properties)), ...listOf(required).map(String)]);
  const fields = names.map((name) => {
    const choices = choicesOf(objectOf(objectOf(properties)[name]))?.map((choice) => JSON.stringify(choice));
    return `${name}${listOf(required).includes(name) ? '' : '?'}${choices ? `: ${choices.join(' | ')}` : ''}`;
  });
  const own = Object.entries(keywords).filter(([key, value]) => !sameJson(merged[key], value));
  return `{ ${fields.join(', ')} }${own.length > 0 ? ` ${JSON.stringify(Object.fromEntries(own))}` : ''}`;
}
