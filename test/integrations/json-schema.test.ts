import fc from 'fast-check';
import { expect, test } from 'vitest';
import { schemaFromJson } from '../../lib/integrations/json-schema.js';
import { unicodePattern } from '../../lib/integrations/schema-pattern.js';

const DRAFT_4 = 'http://json-schema.org/draft-04/schema#';
const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';

/** What is wrong with `value` as the one argument of a tool. `root` is added to the tool's schema. */
async function problems(schema: object, value: unknown, root = {}) {
  const parameters = schemaFromJson({ type: 'object', properties: { value: schema as any }, ...root });
  const { error } = await parameters.safeParseAsync({ value });
  return error?.issues.map(({ message }) => message).join(' ') ?? '';
}

test.for([
  [String.raw`^\d{3}\-\d{2}$`, '123-45', '12345'],
  [String.raw`^[\w-.]+\@[a-z\_]+$`, 'a-b.c@d_e', 'a,b@d'],
  [String.raw`^[+-\d]+\ \#$`, '+-1 #', ', #'],
  [String.raw`^\p{L}+\-\p{Lu}$`, 'Zoë-É', 'p{L}-p{Lu}'],
  [String.raw`^.\:$`, '😀:', 'ab:'],
  ['^{[a-z]{2}}]$', '{ab}]', '{abc}]'],
  [String.raw`\A(?P<year>\d{4})\Z`, '2026', 'A2026Z'],
  [String.raw`^\\A\-$`, '\\A-', '-'],
])('the pattern %s takes %s and refuses %s', async ([pattern, good, bad]) => {
  expect(await problems({ pattern }, good)).toBe('');
  expect(await problems({ pattern }, bad)).toContain('does not match pattern');
  const keyed = { patternProperties: { [pattern!]: true }, additionalProperties: false };
  expect(await problems(keyed, { [good!]: 1 })).toBe('');
  expect(await problems(keyed, { [bad!]: 1 })).toContain('additional properties');
});

test('a pattern of plain JavaScript matches the same texts once it is respelled', () => {
  const pieces = String.raw`a 1 - . _ \- \_ \: \. \\ \] \w \d [ [^ ] { } {2} + ^ $ ( ) |`.split(' ');
  const joined = (from: string[], maxLength: number) =>
    fc.array(fc.constantFrom(...from), { maxLength }).map((list) => list.join(''));
  const texts = fc.array(joined([...'a1-._:\\[]{}+,'], 3), { minLength: 20, maxLength: 20 });
  const sameMatches = fc.property(joined(pieces, 8), texts, (pattern, samples) => {
    let plain: RegExp;
    try {
      plain = new RegExp(pattern);
    } catch {
      return fc.pre(false);
    }
    const respelled = new RegExp(unicodePattern(pattern) ?? expect.unreachable(pattern), 'u');
    expect(samples.filter((text) => respelled.test(text))).toEqual(samples.filter((text) => plain.test(text)));
  });
  fc.assert(sameMatches, { seed: 1, numRuns: 2_000 });
});

test.for(['(?i)^abc$', '^[[:alpha:]]+$', '^[A-Z]++$', '^[A-Z]{,3}$'])(
  'the pattern %s, which JavaScript cannot express, is left to the server, and the rest is checked',
  async (pattern) => {
    expect(await problems({ pattern, maxLength: 3 }, 'ABC')).toBe('');
    expect(await problems({ pattern, maxLength: 3 }, 'ABCD')).toContain('too long');
  },
);

const TREE = {
  $id: 'https://example.com/tree',
  $dynamicAnchor: 'node',
  properties: { child: { $dynamicRef: '#node' } },
};

test.for<[string, object, unknown, unknown, object?]>([
  ["draft 4's bounds", { minimum: 0, exclusiveMinimum: true }, 0.5, 0, { $schema: DRAFT_4 }],
  ["draft 4's bounds in a schema that names no draft", { maximum: 9, exclusiveMaximum: true }, 8, 9],
  ['a bound that is not exclusive', { minimum: 0, exclusiveMinimum: false }, 0, -1],
  ['a later bound under draft 4', { exclusiveMinimum: 0 }, 1, 0, { $schema: DRAFT_4 }],
  ['nullable', { type: 'string', nullable: true }, null, 1],
  ['keywords that are null', { type: 'object', required: null, properties: null, enum: null }, {}, 1],
  ['a constant null', { const: null }, null, 0],
  ['required as a flag', { type: 'object', required: true }, {}, 1],
  ['a type that JSON lacks', { type: 'float', minimum: 1 }, 1.5, 0],
  ['cents', { multipleOf: 0.01 }, 19.99, 19.999],
  ["draft 7's tuples", { items: [{ type: 'string' }], additionalItems: false }, ['a'], ['a', 1], { $schema: DRAFT_7 }],
  ['tuples', { prefixItems: [{ type: 'string' }], items: false }, ['a'], ['a', 1]],
  ['keywords beside $ref', { $ref: '#/$defs/n', maximum: 5 }, 5, 6, { $defs: { n: { type: 'number' } } }],
  [
    "draft 7's $ref, which stands alone",
    { $ref: '#/definitions/n', maximum: 5 },
    6,
    'six',
    { $schema: DRAFT_7, definitions: { n: { type: 'number' } } },
  ],
  ['recursion', { $ref: '#' }, { value: {} }, { value: 1 }],
  [
    "a $ref into an API's components",
    { $ref: '#/components/schemas/Order' },
    'a-1',
    'a',
    { components: { schemas: { Order: { pattern: String.raw`\-` } } } },
  ],
  ['a $ref to a draft itself', { $ref: DRAFT_7 }, { type: 'string' }, 'string'],
  ['$dynamicRef', { $dynamicRef: '#n' }, 1, 'one', { $defs: { n: { $dynamicAnchor: 'n', type: 'number' } } }],
  ['$dynamicRef that the root overrides', TREE, { child: {} }, { child: 1 }, { $dynamicAnchor: 'node' }],
  ['examples that share an id', { anyOf: ['object', 'null'].map((type) => ({ type, example: { id: 'a' } })) }, {}, 1],
  ['properties named like keywords', { properties: { id: false, example: false } }, {}, { example: 1 }],
  ['a constant that looks like a schema', { const: { id: 'a', type: null } }, { id: 'a', type: null }, {}],
  ['dependencies', { dependencies: { id: ['type'] } }, { id: 1, type: 1 }, { id: 1 }],
  [
    'unevaluated properties',
    { allOf: [{ properties: { a: true } }], unevaluatedProperties: false },
    { a: 1 },
    { b: 1 },
  ],
  ['a date', { format: 'date' }, '2028-02-29', '2027-02-29'],
  ['a url on localhost', { type: 'string', format: 'url' }, 'http://localhost:3000', 1],
  ['a duration with a fraction', { type: 'string', format: 'duration' }, 'PT0.5S', 1],
  ['an unknown format', { type: 'string', format: 'ticket' }, 'A17', 1],
])('a schema is checked with %s', async ([, schema, good, bad, root]) => {
  expect(await problems(schema, good, root)).toBe('');
  expect(await problems(schema, bad, root)).toMatch(/^(?!.*cannot be applied)./s);
});

test('a $ref to another document refuses the call', async () => {
  expect(await problems({ $ref: 'other.json' }, 1)).toContain('cannot be applied');
});

test('a problem names its argument as the model wrote it', async () => {
  const { error } = await schemaFromJson({ properties: { 'a/b ~é%': { type: 'string' } } }).safeParseAsync({
    'a/b ~é%': 1,
  });
  expect(error?.issues.map(({ path }) => path)).toEqual([['a/b ~é%']]);
});
