import { OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { CFO, openShop, recorder, until } from '../support/shop.js';

const never = () => new Promise(() => {});

/** Starts a run without waiting for its stop. */
const begin = async (shop) => (await shop.http('POST', '/agent/run?wait=0', { prompt: 'Go', session_id: 's' })).body;

test('a call that was under way when the process stopped is not repeated, and a repeat by the model warns a person', async () => {
  const { tool, ran } = recorder();
  const gate = { approvers: 'finance', allowRemember: true };
  const charge = tool('charge', { requireConfirmation: gate, execute: never });
  const shop = await openShop([callsTool('charge', { dollars: 5 }), callsTool('charge', { dollars: 5 })], {
    tools: [charge],
  });
  const run = await shop.ask();
  await shop.http('POST', `/agent/approve/${run.request_id}?wait=0`, [{ approved: true, remember: true }], {
    'x-countersign-user': CFO,
  });
  await until(() => expect(ran).toHaveLength(1));
  await shop.restart();
  await until(async () =>
    expect(await shop.client.getRun(run)).toMatchObject({
      tools: [{ warning: expect.stringContaining('outcome is unknown') }],
    }),
  );
  expect(ran).toHaveLength(1);
  expect(shop.told()).toMatchObject([{ status: 'outcome unknown' }]);
  expect(await shop.local.clientFor(CFO).getRequest(run.request_id)).toMatchObject({ tools: [{ result: 'unknown' }] });
});

test('an idempotent tool is run again with the same key, which no other call has', async () => {
  const keys: string[] = [];
  const { tool } = recorder();
  const put = tool('put', {
    idempotent: true,
    execute: (_, ctx) => (keys.push(ctx.idempotencyKey) === 1 ? never() : 'stored'),
  });
  const shop = await openShop([callsTool('put'), callsTool('put'), says('.')], { tools: [put] });
  const run = await begin(shop);
  await until(() => expect(keys).toHaveLength(1));
  await shop.restart();
  await shop.end(run);
  expect(shop.told()).toEqual(['stored', 'stored']);
  expect(keys.map((key) => key === keys[0])).toEqual([true, true, false]);
});

test('a timeout is an unknown outcome, and what comes later is a note that changes nothing', async () => {
  const { tool, ran } = recorder();
  let finish;
  let context;
  const slow = tool('slow', {
    timeoutSeconds: 5,
    async execute(_, ctx) {
      context = ctx;
      await new Promise((resolve) => {
        finish = resolve;
      });
      ctx.state.set('late', true);
      return ctx.saveArtifact('late.txt', 'x').catch((error) => `paid, but: ${error.code}`);
    },
  });
  const shop = await openShop([callsTool('slow'), says('.')], { tools: [slow] });
  const run = await begin(shop);
  await until(() => expect(ran).toHaveLength(1));
  shop.clock.advance(5);
  await shop.end(run);
  expect(context.signal.aborted).toBe(true);
  expect(shop.told()).toMatchObject([{ status: 'outcome unknown', reason: expect.stringContaining('within 5 s') }]);
  finish();
  await until(async () =>
    expect((await shop.events()).at(-1)).toMatchObject({ type: 'late_result', value: 'paid, but: call_closed' }),
  );
  expect((await shop.client.getSession('s')).state).toEqual({});
});

test('a tool can say itself that it does not know what happened', async () => {
  const { tool } = recorder();
  const wire = tool('wire', { execute: () => Promise.reject(new OutcomeUnknownError('The line dropped')) });
  const shop = await openShop([callsTool('wire'), says('.')], { tools: [wire] });
  await shop.ask();
  expect(shop.told()).toMatchObject([
    { status: 'outcome unknown', reason: expect.stringContaining('The line dropped') },
  ]);
});

test('cancelling a pause closes its calls, kills its request and frees the session', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('a', { requireConfirmation: true }), tool('b')];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('b')), says('Fresh start.')], { tools });
  const run = await shop.ask();
  expect(await shop.client.cancel(run)).toMatchObject({ status: 'cancelled', started_calls: [] });
  expect(await shop.client.cancel(run)).toMatchObject({ status: 'cancelled' });
  expect(await shop.decide('local', run, true)).toMatchObject({ code: 410, error: { code: 'cancelled' } });
  expect(await shop.ask()).toMatchObject({ output: 'Fresh start.' });
  expect(shop.told()).toMatchObject([{ status: 'skipped' }, { status: 'skipped' }]);
  expect(ran).toEqual([]);
});

test('cancelling under a running tool names it, starts nothing more, and drops its changes', async () => {
  const { tool, names } = recorder();
  let finish;
  const slow = tool('slow', {
    async execute(_, ctx) {
      ctx.state.set('user:paid', true);
      await new Promise((resolve) => {
        finish = resolve;
      });
    },
  });
  const shop = await openShop([callsTools(callsTool('slow'), callsTool('next')), says('New run.')], {
    tools: [slow, tool('next')],
  });
  const run = await begin(shop);
  await until(() => expect(finish).toBeDefined());
  expect(await shop.client.cancel(run)).toMatchObject({ started_calls: [{ name: 'slow' }] });
  expect(await shop.ask()).toMatchObject({ output: 'New run.' });
  finish();
  await until(async () => expect((await shop.events()).at(-1).type).toBe('late_result'));
  expect(names()).toEqual(['slow']);
  expect(shop.told()).toMatchObject([{ status: 'outcome unknown' }, { status: 'skipped' }]);
  expect((await shop.client.getSession('s')).state).toEqual({});
});

test("a reply that comes after a cancel never reaches the session's next run", async () => {
  const { tool, ran } = recorder();
  let answer;
  const first = () =>
    answer
      ? says('Second.')
      : new Promise<any>((resolve) => {
          answer = resolve;
        });
  const shop = await openShop([first], { tools: [tool('pay')] });
  const run = await begin(shop);
  await until(() => expect(answer).toBeDefined());
  await shop.client.cancel(run);
  await shop.ask();
  const before = await shop.events();
  answer(callsTool('pay'));
  await shop.restart();
  expect(await shop.events()).toEqual(before);
  expect(ran).toEqual([]);
});
