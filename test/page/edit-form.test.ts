import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { fieldsOf } from '../../lib/ui/forms/fields.js';
import { readNumber } from '../../lib/ui/forms/numbers.js';
import { readEdit } from '../../lib/ui/forms/read-edit.js';
import { CFO } from '../support/shop.js';
import { EDITABLE, paused } from './support.js';

test.each([
  ['310,50', 310.5],
  ['310.50', 310.5],
  [' 1000 ', 1000],
  ['1,234.50', 1234.5],
  ['1.234,50', 1234.5],
  ['1 234,50', 1234.5],
  ['1\u202f234', 1234],
  ["1'234.5", 1234.5],
  ['1,234,567', 1_234_567],
  ['1.234.567', 1_234_567],
  ['0,125', 0.125],
  ['1234.567', 1234.567],
  ['1.1250', 1.125],
  [',5', 0.5],
  ['−40', -40],
])('%j is %d', (text, value) => expect(readNumber(text)).toBe(value));

test.each([
  ['1,000', 'Write 1000 or 1.'],
  ['1.000', 'Write 1000 or 1.'],
  ['-12.345', 'Write -12345 or -12.3450.'],
  ...['', '-', '.', '1,23,456', '1,234,56', '1.234.5', '12 34', '1,234 567', '40$', '1e3', '4²'].map((text) => [
    text,
    'Enter a number',
  ]),
])('%j is refused: %s', (text, advice) => expect(() => readNumber(text)).toThrow(advice));

test('a number as any of five countries writes it is read as itself, or refused as ambiguous', () => {
  const locale = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'sv-SE');
  fc.assert(
    fc.property(fc.integer(), fc.nat(4), locale, fc.boolean(), (whole, places, where, useGrouping) => {
      const value = Number(`${whole}e-${places}`);
      const text = value.toLocaleString(where, { useGrouping, maximumFractionDigits: 4 });
      if (/^[-−]?[1-9]\d{0,2}[.,]\d{3}$/.test(text)) expect(() => readNumber(text)).toThrow('two ways');
      else expect(readNumber(text)).toBe(value);
    }),
    { seed: 1, numRuns: 500 },
  );
});

const parameters = z.object({
  dollars: z.number().positive().max(50_000),
  currency: z.enum(['USD', 'EUR']),
  payee: z.object({ name: z.string().min(1), email: z.email().optional() }),
  lines: z.array(
    z.object({ sku: z.string().refine((sku) => sku !== 'X', 'We stopped selling X; sorry'), count: z.int() }),
  ),
  tags: z.array(z.string()).optional(),
  memo: z.string().optional().describe('Printed on the statement.'),
  rush: z.boolean().default(false),
  until: z.number().nullable(),
  bank: z.object({ iban: z.string() }).optional(),
});
const args = {
  dollars: 90,
  currency: 'USD',
  payee: { name: 'K' },
  lines: [{ sku: 'A', count: 1 }],
  memo: 'x',
  until: 5,
};
const call = { args, schema: z.toJSONSchema(parameters, { io: 'input' }) as any };

/** A form that fills in fields by their paths. */
function typed(values: Record<string, string>, of: any = call) {
  const names = new Map(fieldsOf(of).map(({ path, name }) => [path.join('.'), name]));
  return Object.fromEntries(Object.entries(values).map(([path, text]) => [names.get(path)!, text]));
}
const edited = (values: Record<string, string>, of: any = call) => readEdit(of, new URLSearchParams(typed(values, of)));

test('each argument of the schema has a control of its kind, also those that the model left out', () => {
  expect(fieldsOf(call).map(({ path, kind, whenEmpty }) => [path.join('.'), kind, whenEmpty])).toEqual([
    ['dollars', 'number', undefined],
    ['currency', 'choice', undefined],
    ['payee.name', 'text', undefined],
    ['payee.email', 'text', 'left out'],
    ['lines.0.sku', 'text', undefined],
    ['lines.0.count', 'number', undefined],
    ['memo', 'text', 'left out'],
    ['until', 'number', 'null'],
    ['tags', 'lines', 'left out'],
    ['rush', 'choice', 'left out'],
    ['bank.iban', 'text', undefined],
  ]);
});

test('fields can be filled in and emptied, and the others stay exactly as they were', () => {
  const untouched = new URLSearchParams(fieldsOf(call).map(({ name, text }): [string, string] => [name, text]));
  expect(JSON.stringify(readEdit(call, untouched))).toBe(JSON.stringify(args));
  expect(
    edited({
      currency: '"EUR"',
      'lines.0.count': '3',
      memo: '',
      until: '',
      tags: 'a\r\n\r\nb\r\n',
      rush: 'true',
      'bank.iban': 'DE89',
    }),
  ).toStrictEqual({
    dollars: 90,
    currency: 'EUR',
    payee: { name: 'K' },
    lines: [{ sku: 'A', count: 3 }],
    until: null,
    tags: ['a', 'b'],
    rush: true,
    bank: { iban: 'DE89' },
  });
});

test('an optional object is left out once all its fields are emptied', () => {
  expect(edited({ 'bank.iban': '' }, { ...call, args: { ...args, bank: { iban: 'DE89' } } })).toStrictEqual(args);
});

test('a union offers every branch, and a schema that refers to itself ends', () => {
  const node: any = z.object({
    get next() {
      return node.optional();
    },
  });
  const union = z.discriminatedUnion('by', [
    z.object({ by: z.literal('card'), last4: z.string() }),
    z.object({ by: z.literal('bank'), iban: z.string(), node: node.optional() }),
  ]);
  const of = { args: { by: 'card', last4: '4242' }, schema: { type: 'object', ...z.toJSONSchema(union) } };
  expect(fieldsOf(of as any)[0]!.choices).toEqual(['card', 'bank']);
  expect(edited({ by: '"bank"', last4: '', iban: 'DE89' }, of)).toStrictEqual({ by: 'bank', iban: 'DE89' });
});

test('text with CRLF is edited as text, and keeps its line ends', () => {
  const of = { args: { content: 'a\r\nb\r\n' } };
  expect(fieldsOf(of)[0]!.text).toBe('a\nb\n');
  expect(edited({ content: 'a\r\nc\r\n' }, of)).toEqual({ content: 'a\r\nc\r\n' });
});

test.each([
  [
    { dollars: '60000', 'payee.name': '', 'lines.0.count': '1,5' },
    ['Enter 50,000 or less.', 'Fill this in.', 'Enter a whole number.'],
  ],
  [
    { 'payee.email': 'k@', 'lines.0.sku': 'X' },
    ['Enter an email address, such as name@example.com.', 'We stopped selling X; sorry'],
  ],
])('each mistake in %j is told at its field, and the first has the focus', async (values, advice) => {
  const { ids, submit } = await paused([args], { requireConfirmation: EDITABLE, parameters });
  const { status, markup, text } = await submit({ decision: 'edit', call: ids[0], ...typed(values) });
  const fields = markup.split('class="field"').filter((field) => field.includes('aria-invalid="true"'));
  expect(fields.map((field) => /class="error">(.*?)</.exec(field)![1])).toEqual(advice);
  expect(fields.map((field) => field.includes('autofocus'))).toEqual(advice.map((_, index) => index === 0));
  expect([status, text]).toEqual([400, expect.stringContaining(`Correct the ${advice.length} fields marked below`)]);
});

test('a decimal comma and an argument that the model left out reach the tool', async () => {
  const { shop, run, ran, ids, visit, confirm } = await paused([args], { requireConfirmation: EDITABLE, parameters });
  expect((await visit({}, CFO, `?edit=${ids[0]}`)).text).toMatch(/Printed on the statement.*If left out: No\./);
  await confirm({ call: ids[0], ...typed({ dollars: '310,50', 'payee.email': 'k@example.com' }) });
  await shop.end(run);
  expect(ran).toEqual([
    ['pay', { ...args, dollars: 310.5, payee: { name: 'K', email: 'k@example.com' }, rush: false }],
  ]);
});
