import { defineAgent, OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { buildTree } from '../../lib/core/agent/tree.js';
import { Replay } from '../../lib/replay/replay.js';
import { CFO, openShop, recorder, until } from '../support/shop.js';
import { project } from './harness.js';

const AUDITOR = 'audit@example.com';
const FINANCE = { approvers: 'finance', allowEdit: true };
const pay = (dollars, more = {}) => callsTool('pay', { dollars, ...more });
const over = (limit) => (args) => args.dollars > limit && FINANCE;
const cap = (max, more = {}) => [{ name: 'day', max, windowSeconds: 86_400, amount: (args) => args.dollars, ...more }];

/** Real runs of a tool `pay`, and a way to replay their log through that tool with some options changed. */
async function logged(script, options) {
  const shop = await openShop(script, { tools: [recorder().tool('pay', options)] }, { auditors: [AUDITOR] });
  async function replay(change = {}, since = 0) {
    const { tool, ran } = recorder();
    const agent = defineAgent({ name: 'root', model: 'openai:m', tools: [tool('pay', { ...options, ...change })] });
    const replaying = new Replay(buildTree(agent), since, (args) => String(args.dollars));
    for await (const row of shop.local.clientFor(AUDITOR).log({ since: new Date(replaying.readFrom) }))
      await replaying.add(row);
    const { changed } = replaying.finish();
    expect(ran).toEqual([]);
    return changed.map(({ example, was, now }) => `${example} ${was} ${now}`);
  }
  return { shop, replay };
}

test('an unchanged agent changes nothing, and a new threshold is tried on what the model proposed', async () => {
  const execute = ({ dollars }) => {
    if (dollars === 7) throw new OutcomeUnknownError('The bank did not answer');
  };
  const script = [pay('x'), pay(50), pay(900), pay(7), pay(7), says('.')];
  const parameters = z.object({ dollars: z.number() });
  const { shop, replay } = await logged(script, { parameters, requireConfirmation: over(100), execute });
  await shop.decide(CFO, await shop.ask(), { approved: true, args: { dollars: 200 } });
  await shop.client.openGate({ name: 'pay', approvers: 'legal' });
  expect(await replay()).toEqual([]);
  expect(await replay({ requireConfirmation: over(500) })).toEqual([]);
  expect(await replay({ requireConfirmation: over(10) })).toEqual(['50 free ask']);
  expect(await replay({ parameters: z.object({ dollars: z.number().max(100) }) })).toEqual(['900 ask deny']);
  expect(await replay({ requireConfirmation: ({ dollars }) => (dollars === 50 ? undefined : true) })).toEqual([
    '50 free deny',
    '7 free ask',
  ]);
});

test('budgets count the calls that would have run, in their window, and from before --since', async () => {
  const script = [pay(60), pay(61), pay(30), says('.'), pay(62), says('.'), pay(63), says('.')];
  const { shop, replay } = await logged(script, { budgets: cap(100) });
  await shop.ask();
  shop.clock.advance(3600);
  const since = shop.clock.now();
  await shop.ask();
  shop.clock.advance(2 * 86_400);
  await shop.ask();
  expect(await replay()).toEqual([]);
  expect(await replay({}, since)).toEqual([]);
  expect(await replay({ budgets: cap(130) })).toEqual(['61 deny free', '30 free deny']);
  expect(await replay({ budgets: cap(100, { over: FINANCE }) })).toEqual(['61 deny ask', '30 free ask', '62 deny ask']);
  const amount = ({ dollars }, ctx) => (dollars === 60 ? ctx.state.get('rate') : dollars);
  expect(await replay({ budgets: cap(100, { amount }) })).toEqual([
    '60 free unknown',
    '61 deny unknown',
    '30 free unknown',
    '62 deny unknown',
  ]);
});

test('a call that waits for people holds nothing, and the rest of its reply waits with it', async () => {
  const script = [callsTools(pay(80), pay(30)), says('.')];
  const { shop, replay } = await logged(script, { requireConfirmation: over(50), budgets: cap(100) });
  const first = await shop.ask('Go', 'a');
  shop.clock.advance(1);
  const second = await shop.ask('Go', 'b');
  shop.clock.advance(1);
  await shop.decide(CFO, first, true);
  await shop.decide(CFO, second, true);
  const { calls } = await shop.local.clientFor(AUDITOR).logPage();
  expect(calls.slice(0, 3).map(({ gate, status }) => `${gate} ${status}`)).toEqual([
    'ask ok',
    'deny denied',
    'ask denied',
  ]);
  expect(await replay()).toEqual([]);
});

test('a read of anything unrecorded is unknown, even if it is caught, and other reads are answered', async () => {
  const parameters = z.object({
    dollars: z.number(),
    payee: z.object({ iban: z.string().regex(/^DE\d+$/), land: z.string().default('DE') }),
    memo: z.string().optional(),
  });
  const payee = { iban: 'DE123456' };
  const script = [pay(1, { payee }), pay(2, { payee, memo: 'x'.repeat(40_000) }), says('.')];
  const { shop, replay } = await logged(script, {
    parameters,
    sensitive: ['payee.iban'],
    requireConfirmation: over(9),
  });
  await shop.ask();
  const reading = (read) =>
    replay({
      async requireConfirmation(args, ctx) {
        try {
          return Boolean(await read(args, ctx));
        } catch {
          return false;
        }
      },
    });
  expect(await replay()).toEqual([]);
  expect(await reading(({ payee }, { userId }) => payee.land === 'DE' && userId === 'local')).toEqual([
    '1 free ask',
    '2 free ask',
  ]);
  expect(await reading(({ memo }) => memo)).toEqual(['2 free unknown']);
  for (const read of [
    ({ payee }) => payee.iban,
    (args) => JSON.stringify(args),
    (_, ctx) => ctx.state.get('app:total'),
    (_, ctx) => ctx.loadArtifact('a'),
    (_, ctx) => ctx.workspace.list(),
  ]) {
    expect(await reading(read)).toEqual(['1 free unknown', '2 free unknown']);
  }
  const moved = parameters.transform(({ payee }) => ({ dollars: payee.iban.length }));
  expect(await replay({ parameters: moved })).toEqual(['1 free unknown', '2 free unknown']);
});

/** A deployment with no model, and a way to replay its log through another such agent. */
async function loggedWithoutModel(agent) {
  const shop = await openShop([], { model: undefined, ...agent }, { auditors: [AUDITOR], port: 0 });
  async function replay(change = {}) {
    const tree = buildTree(defineAgent({ name: 'root', ...agent, ...change }));
    const replaying = new Replay(tree, 0, (args) => String(args.dollars));
    for await (const row of shop.local.clientFor(AUDITOR).log()) await replaying.add(row);
    return replaying.finish().changed.map(({ example, was, now }) => `${example} ${was} ${now}`);
  }
  const hasLogged = (count) =>
    until(async () => {
      const { calls } = await shop.local.clientFor(AUDITOR).logPage();
      expect(calls.filter(({ status }) => ['ok', 'denied'].includes(status))).toHaveLength(count);
    });
  return { shop, replay, hasLogged };
}

test("exposed calls are tried on their tools' gates, and denied once a tool is not exposed", async () => {
  const payOver = (limit) => [recorder().tool('pay', { requireConfirmation: over(limit) }), recorder().tool('look')];
  const { shop, replay, hasLogged } = await loggedWithoutModel({ tools: payOver(100), expose: ['pay'] });
  await shop.client.call('pay', { dollars: 50 });
  shop.clock.advance(1);
  await shop.decide(CFO, await shop.client.call('pay', { dollars: 900 }), true);
  await hasLogged(2);
  expect(await replay()).toEqual([]);
  expect(await replay({ tools: payOver(10) })).toEqual(['50 free ask']);
  expect(await replay({ tools: payOver(1000) })).toEqual(['900 ask free']);
  expect((await replay({ expose: ['look'] })).sort()).toEqual(['50 free deny', '900 ask deny']);
});

test("gate runs are tried on the rules and their budgets, and with no rule keep their callers' terms", async () => {
  const { shop, replay, hasLogged } = await loggedWithoutModel({ gates: { pay: over(100) } });
  for (const dollars of [50, 60]) {
    await shop.client.guard({ name: 'pay', args: { dollars } }, () => 'paid');
    shop.clock.advance(1);
  }
  await shop.decide(CFO, await shop.client.openGate({ name: 'pay', args: { dollars: 5 }, ...FINANCE }), true);
  await hasLogged(3);
  const under = async (gates) => (await replay({ gates })).sort();
  expect(await replay()).toEqual([]);
  expect(await under({ pay: over(55) })).toEqual(['60 free ask']);
  expect(await under({ pay: { gate: false, budgets: cap(100) } })).toEqual(['60 free deny']);
  expect(await under({ '*': { deny: 'Frozen' } })).toEqual(['5 ask deny', '50 free deny', '60 free deny']);
  expect(await under({ other: false })).toEqual(['50 free ask', '60 free ask']);

  const { code, stdout } = await project({
    'agent.ts': `import { defineAgent } from 'countersign-cdk';
      export default defineAgent({ name: 'root', gates: { pay: ({ dollars }) => dollars > 55 && { approvers: 'finance' } } });`,
  }).run(['replay', 'agent.ts', '--url', shop.local.url, '--user', AUDITOR]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('pay: was let through, now asked (1)')]);
});
