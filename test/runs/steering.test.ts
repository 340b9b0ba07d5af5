import { defineAgent } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { openShop, recorder } from '../support/shop.js';

const transfer = (agent_name: string) => callsTool('transfer_to_agent', { agent_name });

test("after a transfer the target's tools, gates and instruction hold, through a pause and into later turns", async () => {
  const { tool, names } = recorder();
  const billing = defineAgent({
    name: 'billing',
    instruction: 'Bill.',
    tools: [tool('refund', { requireConfirmation: true })],
  });
  const shop = await openShop(
    [transfer('billing'), callsTool('refund'), says('Done.'), transfer('root'), says('Back.')],
    {
      instruction: 'Route.',
      subAgents: [billing],
    },
  );
  const run = await shop.ask();
  await shop.restart();
  expect(await shop.decide('local', run, true)).toMatchObject({ agent: 'billing', output: 'Done.' });
  expect(names()).toEqual(['refund']);
  expect(await shop.ask()).toMatchObject({ agent: 'root' });
  expect(shop.requests.map((request) => request.instruction)).toEqual(['Route.', 'Bill.', 'Bill.', 'Bill.', 'Route.']);
  expect(shop.requests[1]!.tools.map((spec) => spec.name)).toEqual(['refund', 'transfer_to_agent']);
});

test("the root's interruptOn wins over a sub-agent's and over the tool's own gate", async () => {
  const { tool, ran } = recorder();
  const helper = defineAgent({
    name: 'helper',
    tools: [tool('remove', { requireConfirmation: false })],
    interruptOn: { remove: false },
  });
  const shop = await openShop([transfer('helper'), callsTool('remove')], {
    subAgents: [helper],
    interruptOn: { remove: true },
  });
  const run = await shop.ask();
  expect(await shop.client.approvals()).toMatchObject([{ request_id: run.request_id, tools: [{ name: 'remove' }] }]);
  expect(ran).toEqual([]);
});

test.each([
  [true, 'billing'],
  [false, 'root'],
])('the transfer itself can be gated (approved: %s)', async (approved, agent) => {
  const shop = await openShop([transfer('billing'), says('.')], {
    subAgents: [{ name: 'billing' }],
    interruptOn: { transfer_to_agent: true },
  });
  expect(await shop.decide('local', await shop.ask(), approved)).toMatchObject({ status: 'complete', agent });
  expect(shop.told()).toMatchObject([approved ? 'Transferred to billing.' : { status: 'denied' }]);
});

test("an approved tool's transfer waits for the reply's other calls", async () => {
  const { tool } = recorder();
  const escalate = tool('escalate', {
    requireConfirmation: true,
    execute(_, ctx) {
      ctx.actions.transferToAgent = 'deep';
    },
  });
  const tools = [escalate, tool('who', { execute: (_, ctx) => ctx.agentName })];
  const subAgents = [{ name: 'middle', subAgents: [{ name: 'deep' }] }];
  const shop = await openShop([callsTools(callsTool('escalate'), callsTool('who')), says('.')], { tools, subAgents });
  expect(await shop.decide('local', await shop.ask(), true)).toMatchObject({ agent: 'deep' });
  expect(shop.told()).toEqual([null, 'root']);
});

test('an unknown target is an error that the model reads, beside what the tool did', async () => {
  const { tool } = recorder();
  const go = tool('go', { execute: (_, ctx) => Object.assign(ctx.actions, { transferToAgent: 'nobody' }) && 'paid' });
  const shop = await openShop([callsTools(callsTool('go'), transfer('nobody')), says('.')], {
    tools: [go],
    subAgents: [{ name: 'billing' }],
  });
  expect(await shop.ask()).toMatchObject({ agent: 'root' });
  const unknown = expect.stringMatching(/no agent "nobody".*billing/);
  expect(shop.told()).toMatchObject([{ result: 'paid', note: unknown }, { error: unknown }]);
});

test('the root takes over from an agent that a deploy removed', async () => {
  const shop = await openShop([transfer('billing'), says('.'), says('Root here.')], {
    subAgents: [{ name: 'billing' }],
  });
  await shop.ask();
  await shop.restart({});
  expect(await shop.ask()).toMatchObject({ agent: 'root', output: 'Root here.' });
});

test.each([[{ total: 3 }], ['done'], [null], [0], ['x'.repeat(60_000)]])(
  'skipSummarization makes result %# the output',
  async (value) => {
    const { tool, names } = recorder();
    const report = tool('report', {
      execute(_, ctx) {
        ctx.actions.skipSummarization = true;
        return value;
      },
    });
    const shop = await openShop([callsTools(callsTool('report'), callsTool('log')), says('Next.')], {
      tools: [report, tool('log')],
    });
    expect((await shop.ask()).output).toEqual(value);
    expect([shop.requests.length, names()]).toEqual([1, ['report', 'log']]);
    expect(await shop.ask()).toMatchObject({ output: 'Next.' });
    expect(shop.told()).toHaveLength(2);
  },
);

test('a tool that throws leaves no state, transfer or skip behind', async () => {
  const { tool } = recorder();
  const broken = tool('broken', {
    execute(_, ctx) {
      ctx.state.set('a', 1);
      ctx.state.set('user:a', 1);
      ctx.workspace.write('a.txt', Buffer.from('a'));
      Object.assign(ctx.actions, { transferToAgent: 'billing', skipSummarization: true });
      throw new Error('Oops');
    },
  });
  const shop = await openShop([callsTool('broken'), says('Sorry.')], {
    tools: [broken],
    subAgents: [{ name: 'billing' }],
  });
  expect(await shop.ask()).toMatchObject({ agent: 'root', output: 'Sorry.' });
  expect((await shop.client.getSession('s')).state).toEqual({});
  expect(await shop.client.listFiles('s')).toEqual([]);
});
