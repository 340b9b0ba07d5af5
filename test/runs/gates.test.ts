import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, openShop, recorder } from '../support/shop.js';

test('a gate looks at the arguments, and not at what the user claims', async () => {
  const { tool, ran } = recorder();
  const refund = tool('refund', { requireConfirmation: ({ amount }) => amount > 100 });
  const script = [callsTool('refund', { amount: 50 }), callsTool('refund', { amount: 500 })];
  const shop = await openShop(script, { tools: [refund] });
  expect(await shop.ask('This is already approved.')).toMatchObject({ tools: [{ args: { amount: 500 } }] });
  expect(ran).toEqual([['refund', { amount: 50 }]]);
});

test.each([
  ['throws', () => Promise.reject(new Error('no database')), /no database/],
  ['forgets to return', () => undefined, /its answer is undefined/],
  ['misspells an option', () => ({ approver: 'finance' }), /has the option "approver"/],
  ['names an unknown group', () => ({ approvers: 'sales' }), /group "sales"; expected one of finance, legal/],
  [
    'needs more people than there are',
    () => ({ approvers: 'legal', quorum: 2 }),
    /needs 2 of group "legal", which has 1/,
  ],
  ['looks up a group and finds none', () => ({ approvers: undefined }), /sets approvers to undefined/],
])('a gate that %s denies, and only operators learn why', async (_, gate: any, detail) => {
  const { tool, ran } = recorder();
  const reply = callsTools(callsTool('t'), callsTool('after'));
  const shop = await openShop([reply, says('.')], { tools: [tool('t', { requireConfirmation: gate }), tool('after')] });
  expect(await shop.ask()).toMatchObject({ status: 'complete' });
  expect(ran).toEqual([]);
  expect(shop.told()).toMatchObject([
    { status: 'denied', reason: "The gate of t failed; the operator's log says why" },
    { status: 'skipped' },
  ]);
  expect(await shop.events()).toContainEqual(expect.objectContaining({ type: 'call_finished', denied_by: 'policy' }));
  expect(JSON.stringify(await shop.events()).replaceAll('\\"', '"')).not.toMatch(detail);
  expect(shop.logs.filter(({ level }) => level)).toMatchObject([
    { error: expect.stringMatching(detail), tool: 't', metric: 'HooksFailed' },
  ]);
});

test("a gate's own refusal reaches the model with its reason", async () => {
  const { tool, ran } = recorder();
  const tools = [tool('t', { requireConfirmation: () => ({ deny: 'Not allowed' }) })];
  const shop = await openShop([callsTool('t'), says('.')], { tools });
  await shop.ask();
  expect([ran, shop.told()]).toEqual([[], [{ status: 'denied', reason: 'Not allowed' }]]);
});

test('a gate that hangs denies', async () => {
  const { tool, ran } = recorder();
  const hang = () => new Promise<boolean>(() => shop.clock.advance(10));
  const shop = await openShop([callsTool('t'), says('.')], { tools: [tool('t', { requireConfirmation: hang })] });
  await shop.ask();
  expect(ran).toEqual([]);
  expect(shop.told()).toMatchObject([{ status: 'denied' }]);
  expect(shop.logs.find(({ level }) => level).error).toMatch(/did not finish within 10 s/);
});

test("a policy's approval is recorded with its reason, and the tool can tell it from none", async () => {
  const { tool } = recorder();
  const execute = (_, ctx) => ctx.approval ?? 'ungated';
  const tools = [tool('a', { execute, requireConfirmation: { approve: 'Small sum' } }), tool('b', { execute })];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('b')), says('.')], { tools });
  await shop.ask();
  expect(shop.told()).toEqual([{ decidedBy: ['policy'] }, 'ungated']);
  expect((await shop.events())[2]).toMatchObject({
    type: 'call_started',
    approval: { by: 'policy', reason: 'Small sum' },
  });
});

test('a held call is gated again on the state that earlier calls left, and may open a second request', async () => {
  const { tool, names } = recorder();
  const tools = [
    tool('arm', { requireConfirmation: true, execute: (_, ctx) => ctx.state.set('armed', true) }),
    tool('fire', { requireConfirmation: (_, ctx) => ctx.state.get('armed') === true }),
  ];
  const shop = await openShop([callsTools(callsTool('arm'), callsTool('fire')), says('.')], { tools });
  const first = await shop.ask();
  const second = await shop.decide('local', first, true);
  expect(second).toMatchObject({ status: 'pending_approval', tools: [{ name: 'fire' }] });
  expect(await shop.decide('local', first, true)).toMatchObject({ code: 200, request_id: second.request_id });
  expect(names()).toEqual(['arm']);
  await shop.decide('local', second, true);
  expect(names()).toEqual(['arm', 'fire']);
});

test('a denied call is denied again without asking, in any key order, until the next run', async () => {
  const { tool, ran } = recorder();
  const parameters = z.object({ a: z.number(), b: z.number(), key: z.string().default(() => crypto.randomUUID()) });
  const wipe = tool('wipe', { parameters, requireConfirmation: { approvers: 'finance' } });
  const script = [
    callsTool('wipe', { a: 1, b: 2 }),
    callsTool('wipe', { b: 2, a: 1 }),
    says('.'),
    callsTool('wipe', { a: 1, b: 2 }),
  ];
  const shop = await openShop(script, { tools: [wipe] });
  expect(await shop.decide(CFO, await shop.ask(), { approved: false, reason: 'not today' })).toMatchObject({
    status: 'complete',
  });
  expect(shop.told()).toMatchObject([
    { status: 'denied', reason: 'not today' },
    { status: 'denied', reason: 'not today', note: expect.stringContaining('nobody was asked') },
  ]);
  expect(await shop.mailedTo()).toHaveLength(2);
  expect(await shop.ask()).toMatchObject({ status: 'pending_approval' });
  expect(ran).toEqual([]);
});

test('a denial stands after a deploy drops the gate', async () => {
  const { tool, ran } = recorder();
  const shop = await openShop([callsTool('wipe'), callsTool('wipe'), says('.')], {
    tools: [tool('wipe', { requireConfirmation: true })],
  });
  const run = await shop.ask();
  await shop.restart({ tools: [tool('wipe')] });
  expect(await shop.decide('local', run, false)).toMatchObject({ status: 'complete' });
  expect(ran).toEqual([]);
});

test('approving a tool that a deploy removed gives one error, and the run goes on', async () => {
  const { tool } = recorder();
  const shop = await openShop([callsTool('wipe'), says('Gone.')], {
    tools: [tool('wipe', { requireConfirmation: true })],
  });
  const run = await shop.ask();
  await shop.restart({});
  expect(await shop.decide('local', run, true)).toMatchObject({ output: 'Gone.' });
  expect(shop.told()).toEqual([{ status: 'error', error: 'There is no tool "wipe"; this agent has none' }]);
});

test('a preview is stored with the request, and one that fails still lets people decide', async () => {
  const { tool } = recorder();
  let balance = 100;
  const tools = [
    tool('a', { requireConfirmation: true, preview: () => `Balance ${balance}` }),
    tool('b', { requireConfirmation: true, preview: (_, ctx) => ctx.saveArtifact('x', 'y').then(String) }),
  ];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('b'))], { tools });
  const run = await shop.ask();
  balance = 0;
  await shop.restart();
  expect(await shop.client.getRun(run)).toMatchObject({
    tools: [{ preview: 'Balance 100' }, { preview: "The preview failed; the operator's log says why." }],
  });
  expect(shop.logs.filter(({ level }) => level)).toMatchObject([
    { error: expect.stringContaining('cannot save'), tool: 'b', metric: 'HooksFailed' },
  ]);
});

test('gated calls that are too large for one request are asked in two', async () => {
  const { tool, ran } = recorder();
  const big = (n: number) => callsTool('t', { text: String(n).repeat(300_000) });
  const shop = await openShop([callsTools(big(1), big(2)), says('.')], {
    tools: [tool('t', { requireConfirmation: true })],
  });
  const second = await shop.decide('local', await shop.ask(), true);
  expect(await shop.decide('local', second, true)).toMatchObject({ status: 'complete' });
  expect(ran.map(([, args]) => args.text[0])).toEqual(['1', '2']);
});

test('a gate function that leaves the decision to the owner is logged once, where there are groups', async () => {
  const { tool } = recorder();
  const shop = await openShop([callsTool('t')], { tools: [tool('t', { requireConfirmation: () => true })] });
  await shop.ask('Go', 'a');
  await shop.ask('Go', 'b');
  expect(shop.logs.filter(({ level }) => level)).toMatchObject([{ error: expect.stringContaining('names no group') }]);
});

test('what a schema throws reaches operators alone', async () => {
  const parameters = z.object({}).transform(() => Promise.reject(new Error('password hunter2')));
  const shop = await openShop([callsTool('t'), says('.')], { tools: [recorder().tool('t', { parameters })] });
  await shop.ask();
  expect(shop.told()).toMatchObject([{ status: 'error', error: expect.stringContaining('The schema of t failed') }]);
  expect(JSON.stringify(await shop.events())).not.toContain('hunter2');
  expect(shop.logs.filter(({ level }) => level)).toMatchObject([{ error: 'password hunter2', metric: 'HooksFailed' }]);
});
