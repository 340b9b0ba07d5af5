import { Ajv2020 } from 'ajv/dist/2020.js';
import { defineTool, openaiModel } from 'countersign-cdk';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { specOf } from '../../lib/core/agent/tool-spec.js';
import { chatBody, responsesBody } from '../../lib/models/index.js';
import { toolsProblem } from '../support/schema-rules.js';
import { openShop, recorder } from '../support/shop.js';
import { provider, request } from './support.js';

const ajv = new Ajv2020({ strict: false, validateFormats: false });
const MODELS = ['gpt-6.1-terra', 'claude-sonnet-5-5', 'google/gemini-3.8-flash'];
const [GPT, CLAUDE, GEMINI] = MODELS;

const fromZod = (parameters) => specOf(defineTool({ name: 't', description: '', parameters, execute() {} })).parameters;
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });

/** The schema as `model` gets it, once neither wire's body would be refused. */
function sent(model, parameters) {
  const asked = request(undefined, { tools: [{ name: 't', description: '', parameters }] });
  const bodies: any[] = [chatBody, responsesBody].map((build) => build(asked, { model }));
  expect(bodies.map(toolsProblem)).toEqual([undefined, undefined]);
  return bodies[0].tools[0].function.parameters;
}

const refund = z.object({ kind: z.literal('refund'), order: z.string(), dollars: z.number().positive() });
const cancel = z.object({ kind: z.literal('cancel'), order: z.string(), note: z.string().optional() });
const action = z.discriminatedUnion('kind', [refund, cancel]);
const CANCEL = { kind: 'cancel', order: 'A17' };
const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});

const CASES: [string, any, object][] = [
  ['a union at the root', fromZod(action), CANCEL],
  ['a union of unions', fromZod(z.union([action, tree])), CANCEL],
  ['a root with an id', fromZod(cancel.meta({ id: 'Cancel' })), CANCEL],
  ['a nullable root', fromZod(cancel.nullable()), CANCEL],
  ['an intersection', fromZod(action.and(z.object({ by: z.email() }))), { ...CANCEL, by: 'a@example.com' }],
  ['a record at the root', fromZod(z.record(z.enum(['a', 'b']), z.number())), { a: 1, b: 2 }],
  ['no parameters', fromZod(z.object({})), {}],
  ['recursion', fromZod(tree), { name: 'a', children: [{ name: 'b', children: [] }] }],
  ['a nested union', fromZod(z.object({ action: action.nullable().describe('What to do') })), { action: CANCEL }],
  ['a tuple', fromZod(z.object({ at: z.tuple([z.string(), z.int()]) })), { at: ['a', 1] }],
  ['any JSON', fromZod(z.object({ a: z.json(), b: z.unknown(), c: z.array(z.any()) })), { a: [1], b: {}, c: ['x'] }],
  [
    'choices',
    fromZod(z.object({ a: z.literal([1, 'x']), b: z.enum(['', 'y']), c: z.literal(true) })),
    { a: 1, b: '', c: true },
  ],
  [
    'text',
    fromZod(z.object({ a: z.string().startsWith('a').endsWith('z').max(65_536), b: z.url() })),
    { a: 'az', b: 'x:y' },
  ],
  [
    'alternative requirements',
    object({ a: {}, b: true }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
    { b: 1 },
  ],
  [
    'a condition',
    object({ a: { type: 'array' } }, { not: { required: ['b'] }, if: { required: ['a'] }, else: false }),
    { a: [1] },
  ],
  ['draft 4', object({ a: { type: 'integer', minimum: 0, exclusiveMinimum: true, required: true } }), { a: 1 }],
  ['a draft 7 tuple', object({ a: { type: 'array', items: [{ type: 'string' }] } }), { a: ['x', 1] }],
  ['a reference to a neighbour', object({ 'a/b': { type: 'string' }, c: { $ref: '#/properties/a~1b' } }), { c: 'x' }],
  ['a reference to elsewhere', object({ a: { $ref: 'other.json#/a' } }), { a: 1 }],
  [
    'OData names',
    object({ $top: { type: 'integer' } }, { required: ['$top'], additionalProperties: false }),
    { $top: 1 },
  ],
  ['names that are keywords', object({ pattern: { type: 'string' }, id: {}, anyOf: { type: 'number' } }), { anyOf: 1 }],
  ['patterned names', object({}, { patternProperties: { '^x': {} }, additionalProperties: false }), { x1: 1 }],
];

describe.each(MODELS)('%s', (model) => {
  test.each(CASES)('takes %s, and may still send valid arguments', (_, schema, args) => {
    const before = structuredClone(schema);
    expect(ajv.validate(sent(model, schema) ?? {}, args)).toBe(true);
    expect(schema).toEqual(before);
  });
});

test('a union at the root becomes one object that says which properties go together', () => {
  expect(sent(GPT, fromZod(action.describe('What to do.')))).toEqual({
    type: 'object',
    description: expect.stringMatching(
      /^What to do.\n.*\n- { kind: "refund", order, dollars }\n- { kind: "cancel", order, note\? }$/,
    ),
    properties: {
      kind: { type: 'string', enum: ['refund', 'cancel'] },
      order: { type: 'string' },
      dollars: { type: 'number', exclusiveMinimum: 0 },
      note: { type: 'string' },
    },
    required: ['kind', 'order'],
  });
});

test('an ordinary schema goes out as it is', () => {
  const schema = fromZod(
    z.strictObject({
      id: z.int().positive(),
      tags: z
        .array(z.enum(['a', 'b']))
        .max(3)
        .nullable(),
    }),
  );
  for (const model of [GPT, CLAUDE]) expect(sent(model, schema)).toEqual(schema);
});

test('what a provider would refuse is told to the model in words', () => {
  const schema = object({ $top: { type: ['number', 'null'], exclusiveMinimum: 0, description: 'How many.' } });
  expect(sent(GEMINI, schema).properties).toEqual({
    $top: { type: 'number', nullable: true, description: 'How many.\nAlso: {"exclusiveMinimum":0}' },
  });
  expect(sent(CLAUDE, schema).description).toContain(JSON.stringify(schema.properties));
  expect(sent(GPT, object({ a: { type: 'string', pattern: '^(?!x)' } })).properties.a.description).toContain('^(?!x)');
});

test('definitions that double at each level stay small, and every parameter is still described', () => {
  const level = (n) => ({ $ref: `#/$defs/${n}` });
  const $defs = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [n, object({ a: level(n + 1), b: level(n + 1) })]),
  );
  const schema = sent(GPT, object({ first: level(0), last: level(0) }, { $defs }));
  expect(JSON.stringify(schema).length).toBeLessThan(100_000);
  expect(schema.properties.last).toEqual(schema.properties.first);
  expect(Object.keys(schema.properties.last.properties)).toEqual(['a', 'b']);
});

test('any schema goes out in a form that is valid and taken', () => {
  const { node } = fc.letrec<any>((tie) => {
    const child = fc.oneof({ maxDepth: 2 }, fc.constantFrom(true, false, {}, { type: 'string' }), tie('node'));
    const children = fc.array(child, { minLength: 1, maxLength: 2 });
    const keywords = {
      type: fc.constantFrom<any>(
        'object',
        'array',
        'string',
        'integer',
        'null',
        ['object', 'null'],
        ['array', 'string'],
      ),
      properties: fc.dictionary(fc.constantFrom('a', 'b', '$c'), child, { maxKeys: 2 }),
      required: fc.subarray(['a', 'b']),
      items: child,
      prefixItems: children,
      additionalProperties: child,
      anyOf: children,
      oneOf: children,
      allOf: children,
      enum: fc.subarray<any>(['a', '', 1, null, [1]], { minLength: 1 }),
      const: fc.constantFrom('a', 1, null),
      $ref: fc.constantFrom('#', '#/properties/a'),
      description: fc.constantFrom('One.', 'Two.'),
    };
    const some = fc.subarray(Object.entries(keywords), { maxLength: 4 });
    return { node: some.chain((entries) => fc.record(Object.fromEntries(entries), { noNullPrototype: true })) };
  });
  fc.assert(
    fc.property(node, (schema: any) => {
      for (const model of MODELS)
        expect(ajv.validateSchema(sent(model, { ...schema, type: 'object' }) ?? {})).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('arguments that fit only the simpler schema are refused here, and the model can correct them', async () => {
  const { tool, ran } = recorder();
  const calls = (args) => ({ calls: [{ name: 'act', args }] });
  const server = await provider('chat', [calls({ kind: 'refund', order: 'A17' }), calls(CANCEL), { text: 'Done.' }]);
  const model = openaiModel({ model: CLAUDE, baseURL: server.url });
  const shop = await openShop([], { model, tools: [tool('act', { parameters: action })] });

  expect(await shop.ask()).toMatchObject({ output: 'Done.' });
  expect(server.requests[1].last.text).toContain('dollars');
  expect(ran).toEqual([['act', CANCEL]]);
});
