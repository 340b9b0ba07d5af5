import { memberOf, reachableSchemas } from '../../core/agent/json-schema.js';
import { numberText } from '../../core/approval/call-wording.js';
import { isObject, type Json, type JsonObject } from '../../core/base/json.js';
import { count } from '../components/wording.js';

/* What the edit form needs to know from a tool's JSON Schema. The tool's own schema still has the last word. */

/** All that a schema says about one value, across its references and unions. */
export class Shape {
  private readonly root: JsonObject;
  private readonly branches: readonly JsonObject[];

  constructor(root: JsonObject = {}, schemas: readonly Json[] = [root]) {
    this.root = root;
    this.branches = schemas.flatMap((schema) => [...reachableSchemas(schema, root)]);
  }

  /** The branches that describe a value other than `null` themselves. */
  private get leaves(): JsonObject[] {
    return this.branches.filter(
      (branch) => branch.type !== 'null' && ['type', 'enum', 'const'].some((keyword) => keyword in branch),
    );
  }

  /** The value's one JSON type apart from `null`, if it has just one. */
  get type(): string | undefined {
    const named = this.leaves.flatMap(({ type }) => type ?? 'any').filter((type) => type !== 'null');
    const [type, ...others] = new Set(named.map((each) => (each === 'integer' ? 'number' : String(each))));
    return others.length === 0 && type !== 'any' ? type : undefined;
  }

  get isNullable(): boolean {
    return this.branches.some((branch) => [branch.type].flat().includes('null'));
  }

  /** The values that it may have, if the schema lists them all. */
  get choices(): Json[] | undefined {
    const lists = this.leaves.map((leaf) => {
      if (leaf.const !== undefined) return [leaf.const];
      return leaf.enum ?? ([leaf.type].flat().every((type) => type === 'boolean' || type === 'null') && [true, false]);
    });
    return lists.length > 0 && lists.every(Array.isArray) ? [...new Set(lists.flat())] : undefined;
  }

  get description(): string | undefined {
    return this.branches.map(({ description }) => description).find((text) => typeof text === 'string');
  }

  get default(): Json | undefined {
    return this.branches.find((branch) => 'default' in branch)?.default;
  }

  /** The keys that the schema names, for an object. */
  get keys(): string[] {
    return [
      ...new Set(this.branches.flatMap(({ properties }) => (isObject(properties) ? Object.keys(properties) : []))),
    ];
  }

  /** In a union of objects, a key is required only if each of them requires it. */
  requires(key: string): boolean {
    const objects = this.branches.filter(({ properties }) => properties);
    return objects.every(({ required }) => Array.isArray(required) && required.includes(key));
  }

  member(key: string): Shape {
    return new Shape(
      this.root,
      this.branches.flatMap(({ properties }) => memberOf(properties, key) ?? []),
    );
  }

  /** Of a list whose items are all alike. */
  get item(): Shape {
    const items = this.branches.flatMap(({ items, prefixItems }) => (isObject(items) && !prefixItems ? [items] : []));
    return new Shape(this.root, items);
  }

  /** What to tell someone whose value is outside the schema's bounds. */
  objection(value: Json): string | undefined {
    const [leaf, ...others] = this.leaves;
    if (!leaf || others.length > 0) return undefined;
    const isFraction = typeof value === 'number' && !Number.isInteger(value);
    if (isFraction && [leaf.type].flat().includes('integer')) return 'Enter a whole number.';
    const size = typeof value === 'string' ? [...value].length : Array.isArray(value) ? value.length : value;
    if (typeof size !== 'number') return undefined;
    for (const [keyword, holds, advice] of BOUNDS[Array.isArray(value) ? 'array' : typeof value] ?? []) {
      const bound = leaf[keyword];
      if (typeof bound === 'number' && !holds(size, bound)) return advice(bound);
    }
    return undefined;
  }
}

type Bound = [keyword: string, holds: (size: number, bound: number) => boolean, advice: (bound: number) => string];

const atLeast: Bound[1] = (size, bound) => size >= bound;
const atMost: Bound[1] = (size, bound) => size <= bound;

const BOUNDS: Record<string, readonly Bound[]> = {
  number: [
    ['minimum', atLeast, (bound) => `Enter ${numberText(bound)} or more.`],
    ['maximum', atMost, (bound) => `Enter ${numberText(bound)} or less.`],
    ['exclusiveMinimum', (size, bound) => size > bound, (bound) => `Enter more than ${numberText(bound)}.`],
    ['exclusiveMaximum', (size, bound) => size < bound, (bound) => `Enter less than ${numberText(bound)}.`],
  ],
  string: [
    ['minLength', atLeast, (bound) => (bound === 1 ? 'Fill this in.' : `Enter at least ${count(bound, 'character')}.`)],
    ['maxLength', atMost, (bound) => `Enter at most ${count(bound, 'character')}.`],
  ],
  array: [
    ['minItems', atLeast, (bound) => `Give at least ${count(bound, 'item')}.`],
    ['maxItems', atMost, (bound) => `Give at most ${count(bound, 'item')}.`],
  ],
};
