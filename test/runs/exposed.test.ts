import { defineAgent, OutcomeUnknownError } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, COUNSEL, openShop, recorder, until } from '../support/shop.js';

const FINANCE = { approvers: 'finance' };
const withoutModel = (agent, options = {}) => openShop([], { model: undefined, ...agent }, options);

test('an exposed tool waits for people, runs once with what they saw, and needs no model', async () => {
  const { tool, ran } = recorder();
  const parameters = z.object({ dollars: z.number(), currency: z.string().default('USD') });
  const refund = tool('refund', { parameters, requireConfirmation: FINANCE, facts: () => ({ Total: 620 }) });
  const shop = await withoutModel({ tools: [refund], expose: ['refund'] }, { auditors: [COUNSEL] });
  const paused: any = await shop.client.call('refund', { dollars: 500 }, { idempotencyKey: 'k' });
  expect(paused.tools).toMatchObject([{ args: { dollars: 500, currency: 'USD' }, facts: { Total: 620 } }]);
  expect(await shop.client.getRequest(paused)).toMatchObject({ kind: 'call', prompt: '' });
  await shop.restart();
  await shop.byLink(CFO, 'approve');
  expect((await shop.end(paused)).output).toEqual({ status: 'ok', value: 'refund done' });
  expect((await shop.client.call('refund', { dollars: 500 }, { idempotencyKey: 'k' })).run_id).toBe(paused.run_id);
  expect(ran).toEqual([['refund', { dollars: 500, currency: 'USD' }]]);
  expect((await shop.events(paused.session_id))[0].v).toBe(2);
  await until(async () => {
    const { calls } = await shop.local.clientFor(COUNSEL).logPage();
    expect(calls).toMatchObject([{ kind: 'call', name: 'refund', status: 'ok', decided_by: [CFO] }]);
  });
  await expect(shop.ask()).rejects.toMatchObject({ code: 'no_agent' });
});

test('every way that a call can end is its output', async () => {
  const { tool, names } = recorder();
  const tools = [
    tool('fails', { execute: () => Promise.reject(new Error('Card declined')) }),
    tool('typed', { parameters: z.object({ n: z.number() }) }),
    tool('never', { requireConfirmation: { deny: 'Not on Fridays' } }),
    tool('asks', { requireConfirmation: { ...FINANCE, timeoutSeconds: 60, allowEdit: true } }),
    tool('large', { execute: () => 'x'.repeat(60_000) }),
    tool('capped', { budgets: [{ name: 'once', max: 1 }] }),
  ];
  const shop = await withoutModel({ tools, expose: true });
  const outputOf = async (name, args = {}) => ((await shop.client.call(name, args)) as any).output;
  expect(await outputOf('fails')).toEqual({ status: 'error', reason: 'Card declined' });
  expect(await outputOf('typed', { n: 'x' })).toMatchObject({
    status: 'error',
    reason: expect.stringMatching(/n: Invalid input/),
  });
  expect(await outputOf('never')).toEqual({ status: 'denied', reason: 'Not on Fridays' });
  expect((await outputOf('large')).value).toHaveLength(60_000);
  expect([(await outputOf('capped')).status, (await outputOf('capped')).status]).toEqual(['ok', 'denied']);

  const edited = await shop.client.call('asks', { n: 1 });
  await shop.decide(CFO, edited, { approved: true, args: { n: 2 } });
  expect((await shop.end(edited)).output).toEqual({ status: 'ok', value: 'asks done', edited_args: { n: 2 } });
  const ignored = await shop.client.call('asks');
  shop.clock.advance(61);
  expect((await shop.end(ignored)).output).toEqual({ status: 'expired', reason: 'Approval timed out' });
  expect(names()).toEqual(['fails', 'large', 'capped', 'asks']);
});

test('only what is exposed can be called, also after a deploy during the pause', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('refund', { requireConfirmation: FINANCE }), tool('secret')];
  const helper = defineAgent({ name: 'helper', tools: [tool('wire')] });
  const shop = await openShop([], {
    tools,
    subAgents: [helper],
    expose: ['refund', 'wire'],
    interruptOn: { wire: FINANCE },
  });
  for (const name of ['secret', 'load_artifact', 'transfer_to_agent', 'constructor']) {
    expect(await shop.http('POST', '/agent/calls', { name })).toMatchObject({ status: 404 });
  }
  expect((await shop.client.call('wire')).status).toBe('pending_approval');
  const paused = await shop.client.call('refund');
  await shop.restart({ tools });
  await shop.decide(CFO, paused, true);
  expect((await shop.end(paused)).output).toMatchObject({
    status: 'error',
    reason: expect.stringMatching(/is exposed now/),
  });
  expect(ran).toEqual([]);
});

test("a toolset's tools are exposed by name or all together, and a broken toolset hides no other tool", async () => {
  const { tool } = recorder();
  let isUp = true;
  const toolset = {
    name: 'set',
    load: async () => (isUp ? [tool('a'), tool('b')] : Promise.reject(new Error('Down'))),
  };
  const shop = await withoutModel({ tools: [toolset, tool('own')], expose: ['a'] });
  const statusOf = async (name) => (await shop.http('POST', '/agent/calls', { name })).status;
  expect([await statusOf('a'), await statusOf('b'), await statusOf('own')]).toEqual([200, 404, 404]);
  await shop.restart({ model: undefined, tools: [toolset, tool('own')], expose: true });
  expect([await statusOf('b'), await statusOf('c'), await statusOf('load_artifact')]).toEqual([200, 404, 404]);
  isUp = false;
  expect([await statusOf('b'), await statusOf('own')]).toEqual([503, 200]);
});

test('an outside agent is never its own approver', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('refund', { requireConfirmation: FINANCE }), tool('sly', { requireConfirmation: () => true })];
  const shop = await withoutModel({ tools, expose: true });
  expect(((await shop.client.call('sly')) as any).output).toMatchObject({
    status: 'denied',
    reason: expect.stringMatching(/its own call/),
  });
  const paused: any = await shop.local.clientFor(CFO).call('refund');
  expect(paused.tools[0].can_decide).toBe(false);
  expect(await shop.decide(CFO, paused, true)).toMatchObject({
    code: 403,
    error: { message: expect.stringMatching(/use a mailed link/) },
  });
  expect(ran).toEqual([]);
  await shop.byLink(CFO, 'approve');
  expect((await shop.end(paused, CFO)).output.status).toBe('ok');
});

test.each([
  [{ expose: ['refund'], interruptOn: { refund: true } }, /exposed tool "refund" would be decided by the run's owner/],
  [{ expose: true, interruptOn: { refund: { approvers: 'owner' } } }, /outside agent would approve its own call/],
  [{ expose: ['refnd'] }, /expose lists "refnd"; expected one of refund/],
  [{ expose: ['load_artifact'] }, /expose lists "load_artifact"/],
  [{ expose: 'refund' }, /expected true, or a list/],
  [{ expose: true, subAgents: [{ name: 'child', expose: true }] }, /on the root agent alone/],
  [{ gates: { 'deploy-*': true } }, /expected a gate's whole name, or '\*' alone/],
  [{ gates: { deploy: { approvers: 'ops' } } }, /names the approver group "ops"/],
  [{ gates: { deploy: { approver: 'ops' } } }, /has the option "approver"/],
  [{ gates: { deploy: { approvers: 'ops', budgets: [] } } }, /put the gate's options inside gate/],
  [{ gates: { deploy: undefined } }, /gates.deploy is undefined/],
  [{ gates: { a: { budgets: [{ name: 'n', max: 1 }] }, b: { budgets: [{ name: 'n', max: 2 }] } } }, /share one total/],
  [{}, /has no model/],
])('the definition %j stops the start', async (agent, message) => {
  const start = async () =>
    startLocal({ agent: { name: 'root', tools: [recorder().tool('refund')], ...agent } as any });
  await expect(start()).rejects.toThrow(message);
});

test('the same call joins its run until the result is received, or for an hour after its end', async () => {
  const { tool, ran } = recorder();
  const shop = await withoutModel({ tools: [tool('send')], expose: true });
  const send = async (args = { a: 1, b: 2 }, join = 'x', user = 'local') =>
    (await shop.local.clientFor(user).call('send', args, { join })).run_id;
  const [first, ...others] = await Promise.all([send(), send(), send({ b: 2, a: 1 })]);
  expect(others).toEqual([first, first]);
  expect([await send({ a: 1, b: 3 }), await send(undefined, 'y'), await send(undefined, 'x', 'bob')]).not.toContain(
    first,
  );
  await shop.client.confirmReceipt(first);
  const second = await send();
  expect(second).not.toBe(first);
  await shop.client.confirmReceipt(first);
  shop.clock.advance(3_599);
  expect(await send()).toBe(second);
  shop.clock.advance(1);
  expect(await send()).not.toBe(second);
  expect(ran).toHaveLength(6);
});

test('after an unknown outcome the same call goes to a person, even where the tool has no gate', async () => {
  const { tool, ran } = recorder();
  const hangsOnce = () => (ran.length === 1 ? new Promise(() => {}) : 'sent');
  const agent = { tools: [tool('send', { execute: hangsOnce, timeoutSeconds: 5 })], expose: true };
  const shop = await withoutModel(agent, { approvers: { finance: [CFO] } });
  const first = shop.client.call('send', {}, { join: 'x' });
  await until(() => expect(ran).toHaveLength(1));
  shop.clock.advance(5);
  expect(await first).toMatchObject({ output: { status: 'unknown' } });
  await shop.client.confirmReceipt(await first);
  const repeat: any = await shop.client.call('send', {}, { join: 'x' });
  expect(repeat.tools).toMatchObject([
    { approvers: 'finance', warning: expect.stringMatching(/its outcome is unknown/) },
  ]);
  await expect(shop.client.confirmReceipt(repeat)).rejects.toMatchObject({ code: 'no_result' });
});

test('a repeat that no group is there to decide is denied, and the reason says why it needed one', async () => {
  const { tool, ran } = recorder();
  const execute = () => Promise.reject(new OutcomeUnknownError('No answer'));
  const approvers = { finance: [CFO], legal: [CFO] };
  const shop = await withoutModel({ tools: [tool('send', { execute })], expose: true }, { approvers });
  await shop.client.confirmReceipt(await shop.client.call('send', {}, { join: 'x' }));
  expect(await shop.client.call('send', {}, { join: 'x' })).toMatchObject({
    output: { status: 'denied', reason: expect.stringMatching(/^The same call has an unknown outcome.*"default"/) },
  });
  expect(ran).toHaveLength(1);
});

test("a call run leaves its session's conversation alone", async () => {
  const shop = await openShop([], { tools: [recorder().tool('look')], expose: true });
  await shop.client.call('look', {}, { sessionId: 's' });
  expect((await shop.client.getSession('s')).messages).toEqual([]);
});
