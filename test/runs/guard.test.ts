import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, OutcomeUnknownError } from 'countersign-cdk';
import { expect, test, vi } from 'vitest';
import { CFO, COUNSEL, openShop, until } from '../support/shop.js';

const PAY = { name: 'pay', args: { dollars: 99 }, approvers: 'finance' };
const capOf = (max, more = {}) => [{ name: 'pay', max, amount: ({ dollars }) => dollars, ...more }];

async function open(gates?) {
  const shop = await openShop([], gates ? { model: undefined, gates } : {}, { auditors: [COUNSEL] });
  const inbox = (user = CFO, count = 1) =>
    until(async () => {
      const entries = await shop.local.clientFor(user).approvals();
      expect(entries).toHaveLength(count);
      return entries;
    });
  const approved = async (request = {}): Promise<any> => {
    const run = await shop.client.openClaimableGate({ ...PAY, ...request });
    await shop.decide(CFO, run, true);
    return shop.end(run);
  };
  const logged = (rows) =>
    until(async () => expect((await shop.local.clientFor(COUNSEL).logPage()).calls).toMatchObject(rows));
  const claimOf = async (run) => ((await shop.client.getRun(run)) as any).claim;
  return { shop, inbox, approved, logged, claimOf };
}

test('of many guards with one key, one acts on the approved arguments and all get its result', async () => {
  const { shop, inbox, logged } = await open();
  const action = vi.fn(async (args, { decidedBy }) => ({ paid: args.dollars, decidedBy }));
  const guard = () => shop.client.guard({ ...PAY, allowEdit: true, idempotencyKey: 'k' }, action);
  const results = Promise.all(Array.from({ length: 8 }, guard));
  await shop.decide(CFO, (await inbox())[0], { approved: true, args: { dollars: 40 } });
  const paid = { status: 'ok', value: { paid: 40, decidedBy: [CFO] } };
  expect(await results).toEqual(Array(8).fill(paid));
  await shop.restart();
  expect(await guard()).toEqual(paid);
  expect(action).toHaveBeenCalledTimes(1);
  await logged([{ kind: 'gate', claimable: true, status: 'ok', args: { dollars: 40 }, decided_by: [CFO] }]);
});

test('a denial and silence never enter the action', async () => {
  const { shop, inbox } = await open();
  const action = vi.fn();
  const denied = shop.client.guard(PAY, action);
  await shop.decide(CFO, (await inbox())[0], { approved: false, reason: 'Approval timed out' });
  expect(await denied).toEqual({ status: 'denied', reason: 'Approval timed out' });
  const ignored = shop.client.guard({ ...PAY, timeoutSeconds: 60 }, action);
  await inbox();
  shop.clock.advance(60);
  expect(await ignored).toEqual({ status: 'expired', reason: 'Approval timed out' });
  expect(action).not.toHaveBeenCalled();
});

test('an aborted wait withdraws the request, also before the stack has answered', async () => {
  const { shop, inbox } = await open();
  for (const [idempotencyKey, pause] of [
    ['late', inbox],
    ['early', () => {}],
  ] as const) {
    const controller = new AbortController();
    const waiting = shop.client.guard({ ...PAY, idempotencyKey, signal: controller.signal }, vi.fn());
    await pause();
    controller.abort(new Error('Gone'));
    await expect(waiting).rejects.toThrow('Gone');
    await inbox(CFO, 0);
    expect(await shop.client.guard({ ...PAY, idempotencyKey }, vi.fn())).toMatchObject({ status: 'denied' });
  }
});

test('only the opener claims, once, and only a claimable run that is approved', async () => {
  const { shop, approved } = await open();
  const claim = async (run, claim_id = 'a', user = 'local') => {
    const headers = { 'x-countersign-user': user };
    const { status, body } = await shop.http('POST', `/agent/runs/${run.run_id}/claim`, { claim_id }, headers);
    return body.error?.code ?? status;
  };
  const plain = await shop.client.openGate(PAY);
  await shop.decide(CFO, plain, true);
  expect(await claim(await shop.end(plain))).toBe('not_claimable');
  const pending = await shop.client.openClaimableGate(PAY);
  expect(await claim(pending)).toBe('not_approved');
  await shop.decide(CFO, pending, false);
  expect(await claim(await shop.end(pending))).toBe('not_approved');

  const run = await approved();
  expect(run).toMatchObject({ status: 'complete', output: { approved: true }, claim_by: '2030-01-01T01:00:00.000Z' });
  expect([await claim(run, 'a', CFO), await claim(run, 'a', 'stranger')]).toEqual(['forbidden', 'not_found']);
  await expect(shop.client.report(run, { claim_id: 'a', status: 'ok' })).rejects.toMatchObject({ code: 'not_claimed' });
  expect([await claim(run), await claim(run), await claim(run, 'b')]).toEqual([200, 200, 'already_claimed']);
  expect(await shop.client.cancel(run)).toMatchObject({ claim: { status: 'running' } });
  await expect(shop.client.report(run, { claim_id: 'b', status: 'ok' })).rejects.toMatchObject({ code: 'not_claimed' });
  for (const _ of [1, 2]) {
    const reported = await shop.client.report(run, { claim_id: 'a', status: 'ok', value: 'Receipt 7' });
    expect(reported).toMatchObject({ output: run.output, claim: { status: 'ok', value: 'Receipt 7' } });
  }
  await expect(shop.client.report(run, { claim_id: 'a', status: 'error' })).rejects.toMatchObject({ status: 409 });
  expect(JSON.stringify(await shop.local.clientFor(CFO).getRun(run))).not.toContain('Receipt 7');

  const withdrawn = await approved();
  await shop.client.cancel(withdrawn);
  expect(await claim(withdrawn)).toBe('not_approved');
});

test('an approval that is not claimed lapses, also while the process is down', async () => {
  const { shop, approved, logged } = await open();
  const run = await approved({ claimWithinSeconds: 60 });
  await shop.restart(undefined, {}, 60);
  await expect(shop.client.claim(run, 'a')).rejects.toMatchObject({ status: 410, code: 'lapsed' });
  expect(await shop.client.tryGuard(run, vi.fn())).toMatchObject({
    status: 'expired',
    reason: expect.stringMatching(/lapsed/),
  });
  await logged([{ status: 'expired' }]);
});

test('a claim with no report becomes an unknown outcome, and nobody acts again', async () => {
  const { shop, approved, logged } = await open();
  const request = { ...PAY, idempotencyKey: 'k', actionTimeoutSeconds: 30 };
  const run = await approved(request);
  await shop.client.claim(run, 'lost');
  await shop.restart();
  const action = vi.fn();
  expect(await shop.client.tryGuard(request, action)).toEqual({ status: 'pending', run_id: run.run_id });
  const second = shop.client.guard(request, action);
  shop.clock.advance(30);
  expect(await second).toMatchObject({ status: 'unknown', reason: expect.stringMatching(/no result was reported/) });
  expect(action).not.toHaveBeenCalled();
  await until(async () => expect((await shop.local.outbox()).at(-1)!.subject).toMatch(/unknown/i));
  await shop.client.report(run, { claim_id: 'lost', status: 'ok' });
  await logged([{ status: 'unknown', late_status: 'ok' }]);
});

test('a claim that promised no report is unreported, and raises no alarm', async () => {
  const { shop, logged, claimOf } = await open();
  const { body } = await shop.http('POST', '/agent/gates', { ...PAY, claimable: true, report_optional: true });
  await shop.decide(CFO, body, true);
  await shop.client.claim(await shop.end(body), 'a');
  await logged([{ status: 'unreported' }]);
  shop.clock.advance(900);
  await until(async () => expect(await claimOf(body)).toMatchObject({ status: 'unreported' }));
  await shop.restart();
  expect(await shop.local.outbox()).toHaveLength(2);
});

test('tryGuard never waits for people, and acts once they have decided', async () => {
  const { shop, inbox } = await open();
  const action = vi.fn(() => 'paid');
  const first: any = await shop.client.tryGuard({ ...PAY, idempotencyKey: 'k' }, action);
  expect(first.status).toBe('pending');
  await shop.decide(CFO, (await inbox())[0], true);
  expect(await shop.client.tryGuard(first.run_id, action)).toEqual({ status: 'ok', value: 'paid' });
  expect(await shop.client.tryGuard({ ...PAY, idempotencyKey: 'k' }, action)).toEqual({ status: 'ok', value: 'paid' });
  expect(action).toHaveBeenCalledTimes(1);
  await expect(shop.client.tryGuard(PAY as any, action)).rejects.toThrow(/idempotencyKey is undefined/);
});

test('whatever an action returns, it is reported', async () => {
  const { shop, logged } = await open({ '*': false });
  const circular: any = {};
  circular.self = circular;
  const nested = [63, 64, 65].map((depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth)));
  for (const value of [undefined, circular, 'x'.repeat(3_000_000), 10n, ...nested]) {
    expect(await shop.client.guard({ name: 'any' }, () => value)).toEqual({ status: 'ok', value });
  }
  const stamp = () => shop.client.guard({ name: 'any', idempotencyKey: 'k' }, () => ({ ns: 1.7e18, n: 2 }));
  expect(await stamp()).toEqual({ status: 'ok', value: { ns: 1.7e18, n: 2 } });
  expect(await stamp()).toEqual({ status: 'ok', value: { ns: '1700000000000000000', n: 2 } });
  await logged(Array(8).fill({ status: 'ok', gate: 'free' }));
});

test('a rule that asks or denies sets the terms alone, and one that asks nobody frees only what is claimed', async () => {
  const { shop } = await open({
    pay: { approvers: 'finance', quorum: 2 },
    drop: { deny: 'Never' },
    '*': (_, ctx) => !ctx.toolName.startsWith('read') && { approvers: 'legal' },
  });
  const own = { approvers: 'owner', allowEdit: true, hint: 'Harmless' };
  const asked: any = await shop.client.openGate({ name: 'pay', ...own });
  expect(asked.tools[0]).toMatchObject({ approvers: 'finance', quorum: 2, can_decide: false });
  expect(asked.tools[0].hint).toBeUndefined();
  expect(await shop.client.requestApproval({ name: 'drop', ...own })).toMatchObject({
    approved: false,
    reason: 'Never',
  });
  expect(await shop.client.openGate({ name: 'constructor', ...own })).toMatchObject({
    tools: [{ approvers: 'legal' }],
  });
  expect(await shop.client.openGate({ name: 'read', approvers: 'finance' })).toMatchObject({
    tools: [{ approvers: 'finance' }],
  });
  expect(await shop.client.guard({ name: 'read', approvers: 'finance' }, () => 1)).toEqual({ status: 'ok', value: 1 });
});

test('a rule is asked again at the claim, and can only tighten', async () => {
  let answer: any = { approvers: 'finance' };
  const { shop, approved, inbox } = await open({ pay: () => answer });
  const [first, second, third] = [await approved(), await approved(), await approved()];
  answer = { deny: 'Frozen' };
  expect(await shop.client.tryGuard(first, vi.fn())).toEqual({ status: 'denied', reason: 'Frozen' });
  answer = 'nonsense';
  expect(await shop.client.tryGuard(second, () => 2)).toEqual({ status: 'ok', value: 2 });
  answer = { approvers: 'legal' };
  expect(await shop.client.tryGuard(third, vi.fn())).toMatchObject({ status: 'pending' });
  await until(async () => expect(await shop.mailedTo()).toContain(COUNSEL));
  await shop.decide(COUNSEL, (await inbox(COUNSEL))[0], true);
  expect(await shop.client.tryGuard(third, () => 3)).toEqual({ status: 'ok', value: 3 });
});

test('racing guards spend what fits, and the excess goes to people', async () => {
  const { shop, inbox } = await open({ pay: { gate: false, budgets: capOf(500, { over: { approvers: 'finance' } }) } });
  const action = vi.fn();
  const results = Promise.all(Array.from({ length: 10 }, () => shop.client.guard(PAY, action)));
  const [first, ...others] = await inbox(CFO, 5);
  expect(first.tools[0].budgets).toMatchObject([{ spent: 495, asked: 99, excess: true }]);
  await shop.decide(CFO, first, true);
  for (const request of others) await shop.decide(CFO, request, false);
  expect((await results).filter(({ status }) => status === 'ok')).toHaveLength(6);
  expect(action).toHaveBeenCalledTimes(6);
});

test('an unclaimed approval holds no budget, a failure gives it back, and an unknown outcome keeps it', async () => {
  const { shop } = await open({ pay: { gate: false, budgets: capOf(100) } });
  const unclaimed = await shop.client.openClaimableGate(PAY);
  const failing = (error) => shop.client.guard(PAY, () => Promise.reject(error));
  expect(await failing(new Error('Declined'))).toEqual({ status: 'error', reason: 'Declined' });
  expect(await failing(new OutcomeUnknownError('Timed out'))).toMatchObject({ status: 'unknown' });
  expect(await shop.client.tryGuard(unclaimed, vi.fn())).toMatchObject({
    status: 'denied',
    reason: expect.stringMatching(/budget "pay"/),
  });
});

test('a gate that cannot be claimed spends its budget when it is approved', async () => {
  const { shop, logged } = await open({ pay: { budgets: capOf(100) } });
  const runs = [await shop.client.openGate(PAY), await shop.client.openGate(PAY)];
  const outputs = [];
  for (const run of runs) outputs.push(await shop.decide(CFO, run, true).then(() => shop.client.waitForGate(run)));
  expect(outputs).toEqual([
    { approved: true, args: PAY.args, decided_by: [CFO] },
    { approved: false, args: PAY.args, decided_by: [], reason: 'pay would pass the limit of the budget "pay"' },
  ]);
  await logged(
    expect.arrayContaining([expect.objectContaining({ status: 'ok' }), expect.objectContaining({ status: 'denied' })]),
  );
});

test("an outside agent's gate never falls to its own credentials, and its preview goes with an edit", async () => {
  const { shop } = await open();
  const outside = { name: 'Bash', args: { command: 'ls' }, outsideAgent: true, preview: '$ ls', allowEdit: true };
  expect(await shop.client.guard(outside, vi.fn())).toMatchObject({
    status: 'denied',
    reason: expect.stringMatching(/its own call/),
  });
  const run: any = await shop.local.clientFor(CFO).openClaimableGate({ ...outside, approvers: 'finance', quorum: 2 });
  expect(run.tools).toMatchObject([{ preview: '$ ls', can_decide: false }]);
  expect((await shop.decide(CFO, run, true)).code).toBe(403);
  const edited = await shop.decide('controller@example.com', run, { approved: true, args: { command: 'pwd' } });
  expect(edited.tools[0].preview).toBeUndefined();
});

test('a claim_id in the opening claims a run that nobody has to decide, and no other', async () => {
  const { shop, logged } = await open({ read: { gate: false, budgets: [{ name: 'reads', max: 1 }] } });
  const opening = async (name) =>
    (await shop.http('POST', '/agent/gates', { ...PAY, name, claimable: true, claim_id: 'a' })).body;
  const free = await opening('read');
  expect(free).toMatchObject({ output: { approved: true, args: PAY.args }, claim: { status: 'running' } });
  await expect(shop.client.claim(free, 'b')).rejects.toMatchObject({ code: 'already_claimed' });
  expect((await opening('read')).output.approved).toBe(false);
  const asked = await opening('pay');
  expect((await shop.decide(CFO, asked, true)).claim).toBeUndefined();
  shop.clock.advance(900);
  await logged(expect.arrayContaining([expect.objectContaining({ name: 'read', status: 'unknown' })]));
});

test('an action that its time limit cuts off has an unknown outcome, and keeps its budget', async () => {
  const { shop } = await open({ pay: { gate: false, budgets: capOf(100) } });
  const cutOff = (_, { signal }) => sleep(60_000, undefined, { signal });
  expect((await shop.client.guard({ ...PAY, actionTimeoutSeconds: 0.02 }, cutOff)).status).toBe('unknown');
  expect((await shop.client.guard(PAY, vi.fn())).status).toBe('denied');
});

test('a result that cannot be reported still reaches the caller, and says so', async () => {
  const { shop } = await open({ pay: false });
  const fetch = (request) =>
    request.url.endsWith('/result') ? new Response('', { status: 403 }) : shop.local.fetch(request);
  const client = createClient({ url: 'http://localhost', user: 'local', fetch });
  expect(await client.guard(PAY, () => 1)).toEqual({ status: 'ok', value: 1, reported: false });
});

test('an empty key, a missing run and the run of another gate never enter the action', async () => {
  const { shop, approved } = await open();
  const action = vi.fn();
  await expect(shop.client.guard({ ...PAY, idempotencyKey: '' }, action)).rejects.toThrow(/idempotencyKey is ""/);
  await expect(shop.client.tryGuard(undefined as any, action)).rejects.toThrow(/expected a request or a run_id/);
  const { run_id } = await approved();
  await expect(shop.client.tryGuard({ run_id, name: 'wire' }, action)).rejects.toMatchObject({ code: 'other_name' });
  expect(action).not.toHaveBeenCalled();
  expect((await shop.client.tryGuard({ run_id, name: 'pay' }, action)).status).toBe('ok');
});
