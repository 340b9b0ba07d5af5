import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { APPROVERS, CFO, CONTROLLER, COUNSEL, openShop, recorder } from '../support/shop.js';

async function paused(gate: any, options = {}, requester = 'local') {
  const { tool, ran } = recorder();
  const pay = tool('pay', { requireConfirmation: gate, execute: (_, ctx) => ctx.approval });
  const shop = await openShop([callsTool('pay'), says('Secret answer.')], { tools: [pay] }, options);
  return { shop, ran, run: await shop.ask('Pay', 's', requester) };
}

test('a quorum counts people, however they vote and however they spell their address', async () => {
  const { shop, ran, run } = await paused({ approvers: 'finance', quorum: 2 });
  expect(await shop.byLink(CFO, 'approve')).toBe(200);
  expect(await shop.decide('CFO@Example.com', run, true)).toMatchObject({
    code: 200,
    tools: [{ can_decide: false, votes: [{ by: CFO, channel: 'link' }] }],
  });
  expect(ran).toEqual([]);
  await shop.decide(CONTROLLER, run, true);
  expect(shop.told()).toEqual([{ decidedBy: [CFO, CONTROLLER] }]);
});

test('one denial denies, and a later approval is told whose it was', async () => {
  const { shop, ran, run } = await paused({ approvers: 'finance', quorum: 2 });
  await shop.decide(CFO, run, { approved: false, reason: 'Fraud' });
  expect(await shop.decide(CONTROLLER, run, true)).toMatchObject({
    code: 409,
    error: { code: 'already_decided', decision: { approved: false, decided_by: [CFO], reason: 'Fraud' } },
  });
  expect(await shop.decide(CONTROLLER, run, false)).toMatchObject({ code: 200 });
  expect((await shop.events()).filter(({ type }) => type === 'approval_decided')).toHaveLength(1);
  expect(ran).toEqual([]);
});

test('the owner sees but cannot decide, a stranger sees nothing, and an approver never sees the output', async () => {
  const { shop, run } = await paused({ approvers: 'finance' });
  const as = (user: string) => ({ 'x-countersign-user': user });
  expect(run.tools[0].can_decide).toBe(false);
  expect((await shop.decide('local', run, true)).code).toBe(403);
  expect((await shop.decide(COUNSEL, run, true)).code).toBe(404);
  expect((await shop.http('GET', `/agent/runs/${run.run_id}`, undefined, as(COUNSEL))).status).toBe(404);
  expect((await shop.http('POST', `/agent/runs/${run.run_id}/cancel`, undefined, as(CFO))).status).toBe(403);

  const seen = await shop.decide(CFO, run, true);
  expect(seen).toEqual({ code: 200, status: 'complete', run_id: run.run_id, session_id: 's', agent: 'root' });
  for (const path of ['', '/events', '/artifacts', '/files']) {
    expect((await shop.http('GET', `/agent/sessions/s${path}`, undefined, as(CFO))).status).toBe(404);
  }
  expect((await shop.http('POST', '/agent/run', { prompt: 'Hi', session_id: 's' }, as(CFO))).status).toBe(404);
  expect((await shop.end(run)).output).toBe('Secret answer.');
});

test('an excluded requester gets no mail and no vote', async () => {
  const { shop, ran, run } = await paused({ approvers: 'finance', excludeRequester: true }, {}, 'CFO@example.com');
  expect(await shop.mailedTo()).toEqual([CONTROLLER]);
  expect(await shop.decide(CFO, run, true)).toMatchObject({
    code: 403,
    error: { message: expect.stringContaining('You asked') },
  });
  expect(await shop.local.clientFor(CFO).approvals()).toEqual([]);
  await shop.decide(CONTROLLER, run, true);
  expect(ran).toHaveLength(1);
});

test('a quorum that needs the excluded requester denies at once', async () => {
  const { shop, run } = await paused({ approvers: 'finance', quorum: 2, excludeRequester: true }, {}, CFO);
  expect(run.status).toBe('complete');
  expect(shop.told()[0].reason).toMatch(/has 1 besides the requester/);
});

test('a gate that names no group goes to the group "default" alone, where there is one', async () => {
  const { shop, run } = await paused(true, { approvers: { default: [CFO] } });
  expect((await shop.decide('local', run, true)).code).toBe(403);
  expect((await shop.decide(CFO, run, true)).status).toBe('complete');
});

test('someone removed by a deploy can no longer decide, by API or by their link', async () => {
  const { shop, ran, run } = await paused({ approvers: 'finance' });
  await shop.restart(undefined, { approvers: { ...APPROVERS, finance: [CONTROLLER] } });
  expect((await shop.decide(CFO, run, true)).code).toBe(404);
  expect(await shop.byLink(CFO, 'approve')).toBe(403);
  expect(ran).toEqual([]);
  expect(await shop.byLink(CONTROLLER, 'approve')).toBe(200);
});

test('each group sees and decides its own calls, and the run resumes when all are settled', async () => {
  const { tool, names } = recorder();
  const tools = [
    tool('pay', { requireConfirmation: { approvers: 'finance' } }),
    tool('sign', { requireConfirmation: { approvers: 'legal' } }),
  ];
  const shop = await openShop([callsTools(callsTool('pay'), callsTool('sign')), says('.')], { tools });
  const run = await shop.ask();
  expect(await shop.local.clientFor(COUNSEL).approvals()).toMatchObject([
    { request_id: run.request_id, tools: [{ name: 'sign' }] },
  ]);
  expect((await shop.local.outbox()).find(({ to }) => to === COUNSEL)!.text).not.toContain('Call: pay');

  // All or nothing: the call that was theirs is not decided either.
  expect((await shop.decide(CFO, run, true, true)).code).toBe(403);
  expect(await shop.client.getRun(run)).toMatchObject({ tools: [{ votes: [] }, { votes: [] }] });

  expect(await shop.decide(CFO, run, { id: run.tools[0].id, approved: true })).toMatchObject({
    status: 'pending_approval',
    tools: [],
  });
  expect(names()).toEqual([]);
  await shop.byLink(COUNSEL, 'approve');
  await shop.end(run);
  expect(names()).toEqual(['pay', 'sign']);
});

test('fifty decisions at once, half of them denials, give one outcome', async () => {
  const { shop, ran, run } = await paused({ approvers: 'finance' });
  const replies = await Promise.all(
    Array.from({ length: 50 }, (_, n) => shop.decide(n % 3 ? CFO : CONTROLLER, run, n % 2 === 0)),
  );
  const decided = (await shop.events()).filter(({ type }) => type === 'approval_decided');
  expect(decided).toHaveLength(1);
  const { approved } = decided[0].votes[0];
  expect(replies.map(({ code }) => code)).toEqual(replies.map((_, n) => ((n % 2 === 0) === approved ? 200 : 409)));
  expect(ran).toHaveLength(approved ? 1 : 0);
});

test('a decision is logged with who, what, when and the hash of its event', async () => {
  const { shop, run } = await paused({ approvers: 'finance' });
  await shop.decide(CFO, run, true);
  const event = (await shop.events()).find(({ type }) => type === 'approval_decided');
  expect(shop.logs.find(({ message }) => message === 'approval_decided')).toMatchObject({
    by: CFO,
    channel: 'api',
    decisions: [{ name: 'pay', approved: true }],
    at: '2030-01-01T00:00:00.000Z',
    run_id: run.run_id,
    request_id: run.request_id,
    journal_hash: event.hash,
  });
});

test('the inbox pages through what the caller may decide, oldest first', async () => {
  const { tool } = recorder();
  const pay = tool('pay', { requireConfirmation: { approvers: 'finance', quorum: 2 } });
  const shop = await openShop([callsTool('pay'), says('.')], { tools: [pay] });
  const runs = [];
  for (const id of ['g', 'f', 'e', 'd', 'c', 'b', 'a']) {
    runs.push(await shop.ask('Pay', id));
    shop.clock.advance(1);
  }
  await shop.decide(CFO, runs[1], true);
  await shop.decide(CONTROLLER, runs[2], false);
  await shop.client.cancel(runs[3]);
  const page = (cursor = '') =>
    shop.http('GET', `/agent/approvals?limit=3&cursor=${cursor}`, undefined, { 'x-countersign-user': CFO });
  const first = (await page()).body;
  const second = (await page(first.next_cursor)).body;
  expect([first, second].map(({ approvals }) => approvals.map((entry) => entry.session_id))).toEqual([
    ['g', 'c', 'b'],
    ['a'],
  ]);
  expect(second.next_cursor).toBeNull();
  expect((await page('nonsense')).status).toBe(400);
  expect(await shop.client.approvals()).toEqual([]);
});

test("a vote sent again is no conflict, even after someone else's denial", async () => {
  const { shop, run } = await paused({ approvers: 'finance', quorum: 2 });
  await shop.decide(CFO, run, true);
  expect((await shop.decide(CFO, run, false)).code).toBe(409);
  await shop.decide(CONTROLLER, run, false);
  expect((await shop.decide(CFO, run, true)).code).toBe(200);
});

test('an owner who decides their own calls, and has none, gets the run as it is', async () => {
  const { shop, run } = await paused({ approvers: 'finance' });
  expect(await shop.client.decide(run, [])).toEqual(run);
  expect(await shop.client.decide(run.request_id, [])).toEqual(run);
});
