import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, openShop, recorder } from '../support/shop.js';

/** Pauses on one call, and lets an approver edit it. */
async function editing(parameters, first, options = {}) {
  const { tool, ran } = recorder();
  const pay = tool('pay', { parameters, requireConfirmation: { approvers: 'finance', allowEdit: true }, ...options });
  const shop = await openShop([callsTool('pay', first), says('Done.')], { tools: [pay] });
  const run = await shop.ask();
  return {
    edit: (args) => shop.decide(CFO, run, { approved: true, args }),
    confirm: (edited) => shop.decide(CFO, run, { id: edited.tools[0].id, approved: true }),
    ran: () => ran.map(([, args]) => args),
  };
}

const cents = z.object({ amount: z.number().transform((dollars) => dollars * 100), note: z.string().optional() });

test('an edit that a transform changes is no vote, however often it is sent, until its editor confirms it', async () => {
  const { edit, confirm, ran } = await editing(cents, { amount: 90 });
  await edit({ amount: 4000 });
  const edited = await edit({ amount: 4000 });
  expect(edited.tools).toMatchObject([{ args: { amount: 400_000 }, edited_by: CFO, votes: [], can_decide: true }]);
  expect(ran()).toEqual([]);
  await confirm(edited);
  expect(ran()).toEqual([{ amount: 400_000 }]);
});

test('an edit is a vote where each value was sent or shown', async () => {
  const { edit, ran } = await editing(cents, { amount: 90 });
  await edit({ amount: 90, note: 'Dented' });
  expect(ran()).toEqual([{ amount: 9000, note: 'Dented' }]);
});

test('a value that a transform looks up, and that has moved, must be seen', async () => {
  let total = 240;
  const priced = z.object({ note: z.string() }).transform((args) => ({ ...args, total }));
  const { edit, ran } = await editing(priced, { note: 'a' });
  total = 24_000;
  expect((await edit({ note: 'b', total: 240 })).tools).toMatchObject([{ args: { total: 24_000 }, votes: [] }]);
  expect(ran()).toEqual([]);
});

test('a default that replaces a value which was left out must be seen', async () => {
  const schema = z.object({ id: z.number(), dryRun: z.boolean().default(false) });
  const { edit, ran } = await editing(schema, { id: 1, dryRun: true });
  expect((await edit({ id: 2 })).tools).toMatchObject([{ args: { dryRun: false }, votes: [] }]);
  expect(ran()).toEqual([]);
});

test('a value that was shown at another path does not count as seen', async () => {
  const schema = z.object({ from: z.string(), to: z.string(), swap: z.boolean() });
  const swapping = schema.transform(({ from, to, swap }) => (swap ? { from: to, to: from } : { from, to }));
  const { edit, ran } = await editing(swapping, { from: 'a', to: 'b', swap: false });
  expect((await edit({ from: 'a', to: 'b', swap: true })).tools).toMatchObject([{ votes: [] }]);
  expect(ran()).toEqual([]);
});

test('an edit that brings other facts must be seen', async () => {
  const facts = ({ order }) => ({ Total: order === 'A17' ? 620 : 9 });
  const { edit, confirm, ran } = await editing(z.object({ order: z.string() }), { order: 'A17' }, { facts });
  const edited = await edit({ order: 'A18' });
  expect(edited.tools).toMatchObject([{ facts: { Total: 9 }, previous_facts: { Total: 620 }, votes: [] }]);
  expect(await confirm(edited)).toMatchObject({ status: 'complete' });
  expect(ran()).toEqual([{ order: 'A18' }]);
});

const line = z.object({ sku: z.string(), gift: z.boolean().optional() });
const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree).optional();
  },
});
const order = z.object({
  dryRun: z.boolean().default(false),
  lines: z.array(line).optional(),
  payee: z.discriminatedUnion('kind', [z.object({ kind: z.literal('iban'), iban: z.string() })]).nullish(),
  byStore: z.record(z.string(), line).optional(),
  extra: z.looseObject({ id: z.string().optional() }).optional(),
  tree: tree.optional(),
});

test.each([
  ['dryrun', { dryrun: true }],
  ['constructor', { constructor: 1 }],
  ['lines.1.gfit', { lines: [{ sku: 'a' }, { sku: 'b', gfit: true }] }],
  ['payee.bic', { payee: { kind: 'iban', iban: 'DE', bic: 'X' } }],
  ['byStore.north.gfit', { byStore: { north: { sku: 'a', gfit: true } } }],
  ['tree.children.0.age', { tree: { name: 'a', children: [{ name: 'b', age: 1 }] } }],
])('an edit with the unknown key %s is refused', async (path, args) => {
  const { edit, ran } = await editing(order, {});
  expect(await edit(args)).toMatchObject({
    code: 400,
    error: { code: 'invalid_edit', message: expect.stringContaining(`"${path}"; expected one of `) },
  });
  expect(ran()).toEqual([]);
});

test("keys that the schema leaves open, and a stray one of the model's, are no mistake", async () => {
  const { edit, ran } = await editing(order, { stray: 1 });
  const args = { byStore: { north: { sku: 'a' } }, extra: { any: { thing: 1 } } };
  await edit({ ...args, stray: 1 });
  expect(ran()).toEqual([{ ...args, dryRun: false }]);
});

const credit = z.object({ kind: z.literal('credit'), dryRun: z.boolean() });

test.each([
  [
    'a union',
    z.union([credit, z.object({ kind: z.literal('refund') })]),
    { kind: 'refund' },
    { kind: 'refund', dryRun: true },
  ],
  ['a catch', z.object({ dryRun: z.boolean().catch(false) }), { dryRun: false }, { dryRun: 'true' }],
  ['a transform', z.object({ n: z.number().transform((n) => Math.max(n, 100)) }), { n: 100 }, { n: 5 }],
])('a change that %s discards must be seen', async (_, schema, first, change) => {
  const { edit, ran } = await editing(schema, first);
  expect((await edit(change)).tools).toMatchObject([{ args: first, votes: [] }]);
  expect(ran()).toEqual([]);
});
