import { ConflictError, createDeepAgent, defineAgent, defineTool, GoneError, NotFoundError } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { callsTool, callsTools, says, scriptedModel, testClock } from 'countersign-cdk/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { EDITABLE, paused as pausedOn } from '../page/support.js';
import { CFO, CONTROLLER } from '../support/shop.js';

async function openShop(replies, clock?) {
  const paid: number[] = [];
  const refund = defineTool({
    name: 'refund',
    description: 'Pay money back.',
    parameters: z.object({ dollars: z.number() }),
    requireConfirmation: ({ dollars }) =>
      dollars > 100 ? { approvers: 'finance' } : { approvers: 'owner', allowEdit: true },
    execute: ({ dollars }) => paid.push(dollars),
  });
  const agent = defineAgent({ name: 'support', model: scriptedModel(replies), tools: [refund] });
  const local = await startLocal({ agent, clock, durability: 'normal', approvers: { finance: ['cfo@example.com'] } });
  onTestFinished(() => local.close());
  return { local, client: local.client, cfo: local.clientFor('cfo@example.com'), paid };
}

test('runToEnd asks about my calls and waits for the decisions of others', async () => {
  const { client, cfo, paid } = await openShop([
    callsTools(
      callsTool('refund', { dollars: 10 }),
      callsTool('refund', { dollars: 500 }),
      callsTool('refund', { dollars: 20 }),
    ),
    callsTool('refund', { dollars: 30 }),
    says('Done.'),
  ]);
  const verdicts = { 10: true, 20: { approved: false, reason: 'Twice' }, 30: { approved: true, args: { dollars: 3 } } };
  const asked: unknown[] = [];

  const run = await client.runToEnd(
    'Refund them all',
    async ({ args }) => {
      asked.push(args.dollars);
      return verdicts[String(args.dollars)];
    },
    { onWaiting: (paused) => void cfo.decide(paused, [{ id: paused.tools[0].id, approved: true }]) },
  );

  expect(run).toMatchObject({ status: 'complete', output: 'Done.' });
  expect(asked).toEqual([10, 20, 30]);
  expect(paid).toEqual([10, 500, 3]);
});

test('runToEnd goes on when a call expires while its decider thinks', async () => {
  const clock = testClock();
  const { client, paid } = await openShop([callsTool('refund', { dollars: 10 }), says('Too late.')], clock);
  const late: unknown[] = [];

  const run = await client.runToEnd(
    'Refund',
    async () => {
      clock.advance(86_401);
      return true;
    },
    { onOvertaken: (_call, error) => late.push(error) },
  );

  expect(run).toMatchObject({ status: 'complete', output: 'Too late.' });
  expect(late).toEqual([expect.any(GoneError)]);
  expect(paid).toEqual([]);
});

test('a decider that always answers one edit is shown what the schema made of it before that runs', async () => {
  const { shop, run, ran } = await pausedOn([{ amount: 90 }], {
    requireConfirmation: { allowEdit: true },
    parameters: z.object({ amount: z.number().transform((dollars) => dollars * 100) }),
  });
  const shown: unknown[] = [];
  await shop.client.runToEnd(run, ({ args, edited_by }) => {
    shown.push([args.amount, edited_by, ran.length]);
    return { approved: true, args: { amount: 40 } };
  });
  expect(shown).toEqual([
    [9000, undefined, 0],
    [4000, 'local', 0],
  ]);
  expect(ran).toEqual([['pay', { amount: 4000 }]]);
});

test('runToEnd takes up a call that is asked again under its id, also after its verdict came too late', async () => {
  let total = 240;
  const { shop, run, ran } = await pausedOn([{}], { requireConfirmation: EDITABLE, facts: () => ({ total }) });
  const cfo = shop.local.clientFor(CFO);
  const shown: unknown[] = [];
  const late: unknown[] = [];
  async function decider({ id, facts, asked_again }: any) {
    shown.push([id, facts.total]);
    if (asked_again) return true;
    total = 24_000;
    await shop.decide(CONTROLLER, run, true);
    return false;
  }
  await cfo.runToEnd(await cfo.getRun(run), decider, { onOvertaken: (_call, error) => late.push(error) });
  expect(shown).toEqual([240, 24_000].map((seen) => [run.tools[0].id, seen]));
  expect([late, ran.length]).toEqual([[expect.any(ConflictError)], 1]);
});

test('a decider that returns nothing decides nothing', async () => {
  const { client, paid } = await openShop([callsTool('refund', { dollars: 10 })]);
  await expect(client.runToEnd('Refund', (() => {}) as any)).rejects.toThrow(/expected true, false or/);
  expect(await client.approvals()).toHaveLength(1);
  expect(paid).toEqual([]);
});

test('a busy session refuses a prompt until its run is cancelled, and can then be deleted', async () => {
  const { client } = await openShop([callsTool('refund', { dollars: 10 }), says('Hello.')]);
  const paused = await client.run('Refund', { sessionId: 'kettle' });

  await expect(client.run('Hello?', { sessionId: 'kettle' })).rejects.toThrow(ConflictError);
  expect(await client.cancel(paused)).toMatchObject({ status: 'cancelled' });
  expect(await client.run('Hello?', { sessionId: 'kettle' })).toMatchObject({ output: 'Hello.' });

  await client.deleteSession('kettle');
  await expect(client.getSession('kettle')).rejects.toThrow(NotFoundError);
});

test('the same key finds the same run, files and all', async () => {
  const { client } = await openShop([callsTool('refund', { dollars: 10 })]);
  const options = { idempotencyKey: 'ticket 7', files: [{ name: 'receipt.txt', content: 'Kettle, $10' }] };

  const first = await client.run('Refund', options);
  const again = await client.run('Refund', options);

  expect(again.run_id).toBe(first.run_id);
  expect(await client.listArtifacts(first.session_id)).toMatchObject([{ name: 'receipt.txt', version: 0 }]);
});

test.each(['reports/q1.txt', '100% a+b?c#d.txt', '領収書 é.txt'])(
  'an artifact named %j comes back exactly',
  async (name) => {
    const { client } = await openShop([]);
    const bytes = new Uint8Array([0xfb, 0xff, 0xfe, 0]);

    await client.uploadArtifact('s', name, bytes, 'image/png');
    expect(await client.uploadArtifact('s', name, 'two')).toEqual({ name, version: 1 });

    expect(await client.downloadArtifact('s', name, { version: 0 })).toEqual({
      bytes,
      mimeType: 'image/png',
      version: 0,
    });
  },
);

test("a deep agent's files can be listed and read", async () => {
  const model = scriptedModel([callsTool('write_file', { path: 'notes/été #1.txt', content: 'Warm' }), says('Done.')]);
  const { client, close } = await startLocal({ agent: createDeepAgent({ model }) });
  onTestFinished(close);
  await client.run('Take a note', { sessionId: 's' });

  const files = await client.listFiles('s');

  expect(files).toEqual([{ path: expect.stringMatching(/notes\/été #1\.txt$/), size: 4 }]);
  expect(Buffer.from(await client.readFile('s', files[0].path)).toString()).toBe('Warm');
});

test('a gate answers with what its approver decided', async () => {
  const { client, cfo } = await openShop([]);
  const request = { name: 'deploy', args: { version: '1.2' }, approvers: 'finance', idempotencyKey: 'build-7' };
  const opened = await client.openGate(request);

  const answer = client.requestApproval(request);
  await cfo.decide(opened, [{ approved: false, reason: 'Friday' }]);

  expect(await answer).toEqual({
    approved: false,
    args: { version: '1.2' },
    reason: 'Friday',
    decided_by: ['cfo@example.com'],
  });
});

test('a cancelled gate throws, so that it cannot be read as an answer', async () => {
  const { client } = await openShop([]);
  const opened = await client.openGate({ name: 'deploy', approvers: 'finance' });
  await client.cancel(opened);
  await expect(client.waitForGate(opened)).rejects.toThrow(GoneError);
});
