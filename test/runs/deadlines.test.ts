import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { CFO, CONTROLLER, COUNSEL, openShop, recorder, until } from '../support/shop.js';

const TIMED_OUT = { status: 'denied', reason: 'Approval timed out' };

test('silence denies, the held call is skipped, and a late approval is refused', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('a', { requireConfirmation: { timeoutSeconds: 2 } }), tool('b')];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('b')), says('Nobody came.')], { tools });
  const run = await shop.ask();
  expect(run.expires_at).toBe('2030-01-01T00:00:02.000Z');
  shop.clock.advance(2);
  expect(await shop.decide('local', run, true)).toMatchObject({ code: 410, error: { code: 'expired' } });
  expect(await shop.end(run)).toMatchObject({ output: 'Nobody came.' });
  expect((await shop.decide('local', run, true)).code).toBe(410);
  expect(ran).toEqual([]);
  expect(shop.told()).toMatchObject([TIMED_OUT, { status: 'skipped' }]);
  expect(await shop.events()).toContainEqual(expect.objectContaining({ type: 'call_finished', status: 'expired' }));
});

test('a decision just before the deadline stands after it', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('a', { requireConfirmation: { timeoutSeconds: 60 } }), tool('b', { requireConfirmation: true })];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('b')), says('.')], {
    tools,
    approvalTimeoutSeconds: 600,
  });
  const run = await shop.ask();
  shop.clock.advance(59.999);
  const rest = await shop.decide('local', run, { id: run.tools[0].id, approved: true });
  expect(rest.expires_at).toBe('2030-01-01T00:10:00.000Z');
  shop.clock.advance(600);
  await shop.end(run);
  expect(ran).toHaveLength(1);
  expect(shop.told()).toEqual(['a done', TIMED_OUT]);
});

test('each call expires at its own deadline', async () => {
  const { tool, names } = recorder();
  const tools = [tool('a', { requireConfirmation: { timeoutSeconds: 60 } }), tool('b', { requireConfirmation: true })];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('b')), says('.')], { tools });
  const run = await shop.ask();
  shop.clock.advance(61);
  await until(async () => expect(await shop.client.getRun(run)).toMatchObject({ tools: [{ name: 'b' }] }));
  await shop.decide('local', run, { id: run.tools[1].id, approved: true });
  expect(names()).toEqual(['b']);
});

test('a deadline that passed while nothing ran denies at start, with no stale reminder', async () => {
  const { tool } = recorder();
  const gate = { approvers: 'legal', timeoutSeconds: 30 * 86_400, remindAfterSeconds: 60 };
  const shop = await openShop([callsTool('a'), says('.')], { tools: [tool('a', { requireConfirmation: gate })] });
  const run = await shop.ask();
  await shop.restart(undefined, {}, 31 * 86_400);
  await shop.end(run);
  expect(shop.told()).toEqual([TIMED_OUT]);
  expect(await shop.mailedTo()).toEqual([COUNSEL]);
});

test('those who have not voted are reminded, then another group may decide too', async () => {
  const { tool } = recorder();
  const gate = {
    approvers: 'finance',
    quorum: 2,
    remindAfterSeconds: 60,
    escalate: { afterSeconds: 120, to: 'legal' },
  };
  const pay = tool('pay', { requireConfirmation: gate, execute: (_, ctx) => ctx.approval });
  const shop = await openShop([callsTool('pay'), says('.')], { tools: [pay] });
  const run = await shop.ask();
  await shop.decide(CFO, run, true);
  shop.clock.advance(60);
  await until(async () => expect(await shop.mailedTo()).toEqual([CFO, CONTROLLER, CONTROLLER]));
  expect((await shop.decide(COUNSEL, run, true)).code).toBe(404);

  await shop.restart(undefined, {}, 60);
  await until(async () => expect(await shop.mailedTo()).toEqual([CFO, CONTROLLER, CONTROLLER, COUNSEL]));
  expect(await shop.local.clientFor(COUNSEL).approvals()).toMatchObject([{ tools: [{ escalated_to: 'legal' }] }]);
  await shop.decide(COUNSEL, run, true);
  expect(shop.told()).toEqual([{ decidedBy: [CFO, COUNSEL] }]);
});

test('a call settled in time never opens to the group it would have escalated to', async () => {
  const { tool } = recorder();
  const gate = { approvers: 'finance', escalate: { afterSeconds: 120, to: 'legal' } };
  const shop = await openShop([callsTool('pay'), says('.')], { tools: [tool('pay', { requireConfirmation: gate })] });
  const run = await shop.ask();
  await shop.decide(CFO, run, true);
  shop.clock.advance(500);
  await expect(shop.local.clientFor(COUNSEL).getRequest(run.request_id)).rejects.toMatchObject({ status: 404 });
});

test('a gate with no model ends with the decision as its output, on a timeout too', async () => {
  const shop = await openShop([]);
  const open = async (more = {}) =>
    (await shop.http('POST', '/agent/gates', { name: 'deploy', args: { to: 'prod' }, approvers: 'finance', ...more }))
      .body;
  const [approved, denied, edited, ignored] = [
    await open(),
    await open(),
    await open({ allow_edit: true }),
    await open({ timeout_seconds: 5 }),
  ];
  await shop.decide(CFO, approved, true);
  await shop.decide(CFO, denied, { approved: false, reason: 'Friday' });
  await shop.decide(CFO, edited, { approved: true, args: { to: 'staging' } });
  shop.clock.advance(5);
  const outputs = await Promise.all(
    [approved, denied, edited, ignored].map(async (run) => (await shop.end(run)).output),
  );
  expect(outputs).toEqual([
    { approved: true, args: { to: 'prod' }, decided_by: [CFO] },
    { approved: false, args: { to: 'prod' }, reason: 'Friday', decided_by: [CFO] },
    { approved: true, args: { to: 'staging' }, decided_by: [CFO] },
    { approved: false, args: { to: 'prod' }, reason: 'Approval timed out', decided_by: [] },
  ]);
  expect(shop.requests).toEqual([]);
});
