import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { eventually } from '../scenarios/stage.js';
import { bundle } from '../workspace/bundled.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { userArn } from './harness/gateway.js';

const CFO = 'cfo@example.com';
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-outside-')));
const at = (name: string) => join(folder, name);

let cloud: Cloud;

beforeAll(async () => {
  await bundle("export { createClient } from './lib/client/index.js';", { outfile: at('client.mjs') });
  cloud = await startCloud(() => ({
    entry: join(import.meta.dirname, 'outside-agent.ts'),
    approvers: { finance: [{ email: CFO, principals: [userArn(CFO)] }] },
    environment: { SHARED_FOLDER: folder },
    bundling: { nodeModules: ['@modelcontextprotocol/server-filesystem'] },
  }));
  return cloud.close;
});

afterEach(() => cloud.settle());
afterAll(() => rmSync(folder, { recursive: true }));

const worker = () => cloud.clientFor('worker');
const approve = (run: any) => cloud.clientFor(CFO).decide(run, [{ approved: true }]);
const mailAbout = (text: string) =>
  eventually(async () => {
    const mail = (await cloud.mails()).findLast((each) => each.text.includes(text));
    expect(mail?.to).toBe(CFO);
    return mail!;
  });

async function approveByLink(text: string) {
  const [link] = /^http\S+/m.exec((await mailAbout(text)).text)!;
  const response = await fetch(link, { method: 'POST', body: new URLSearchParams({ decision: 'approve' }) });
  expect(response.status).toBe(200);
}

/** Calls `guard` in a new process, whose action is noted in `file`. */
async function guardInProcess(file: string, request: object, dies = false) {
  const job = { client: at('client.mjs'), url: cloud.url, request, file: at(file), dies };
  const args = [join(import.meta.dirname, 'outside-guard.mjs'), JSON.stringify(job)];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { env: {} })).stdout);
}
const actions = (file: string) => readFileSync(at(file), 'utf8').trim().split('\n');

const reaches = (run: any, type: string) =>
  eventually(async () => expect((await cloud.history(run.run_id)).at(-1)?.type).toBe(type));
/** The history shows the wait before its function has stored the token, and a request sent in between would race it. */
async function paused(run: any) {
  await reaches(run, 'TaskSubmitted');
  const tokens = `wait/${run.request_id ?? run.run_id}`;
  await eventually(async () => expect((await cloud.items()).map(({ pk }) => pk.S)).toContain(tokens));
}
const ended = (run: any) => reaches(run, 'ExecutionSucceeded');

test("an exposed tool waits for a mailed link and runs once, and its caller's credentials cannot approve it", async () => {
  const call = () => cloud.clientFor(CFO).call('refund', { dollars: 71 }, { idempotencyKey: 'refund-71' });
  const run = await call();
  expect(run.status).toBe('pending_approval');
  await expect(approve(run)).rejects.toMatchObject({ status: 403 });
  expect(existsSync(at('refunds'))).toBe(false);

  await approveByLink('dollars: 71');
  await ended(run);
  expect(await call()).toMatchObject({ run_id: run.run_id, output: { status: 'ok', value: 'paid' } });
  expect(actions('refunds')).toEqual(['71;']);
  await expect(worker().run('Hello')).rejects.toMatchObject({ code: 'no_agent' });
});

test('a stdio server that was copied beside the bundle runs an exposed call', async () => {
  const run = await worker().call('write_file', { path: at('notes.txt'), content: 'Zürich' });
  expect([run.status, existsSync(at('notes.txt'))]).toEqual(['pending_approval', false]);
  await approveByLink('notes.txt');
  await ended(run);
  expect(await worker().getRun(run)).toMatchObject({ output: { status: 'ok' } });
  expect(readFileSync(at('notes.txt'), 'utf8')).toBe('Zürich');
});

test('of processes that race for one approval, one acts and all get its result', async () => {
  const request = { name: 'wire', args: { to: 'race' }, idempotencyKey: 'race' };
  const before = cloud.lambdas.invocations.length;
  const results = Promise.all([1, 2, 3].map(() => guardInProcess('wires', request)));
  await eventually(() => {
    const openings = cloud.lambdas.invocations.slice(before).filter(({ event }) => event.includes('/agent/gates'));
    expect(openings.filter(({ output }) => output)).toHaveLength(3);
  });
  await approveByLink('to: "race"');
  const [first, ...others] = await results;
  expect(first).toEqual({ status: 'ok', value: expect.any(Number) });
  expect(others).toEqual([first, first]);
  expect(actions('wires')).toEqual(['race']);
});

test("of processes that race for a rule's budget, exactly those that fit act", async () => {
  const pay = (key: string) => guardInProcess('payments', { name: 'pay', args: { dollars: 99 }, idempotencyKey: key });
  const results = await Promise.all(['a', 'b', 'c', 'd'].map(pay));
  const refusal = { status: 'denied', reason: 'pay would pass the limit of the budget "payments"' };
  expect(results.filter(({ status }) => status !== 'ok')).toEqual([refusal, refusal]);
  expect(new Set(actions('payments')).size).toBe(2);
  expect(actions('payments')).toHaveLength(2);
});

test('an approval that nobody claims lapses by itself', async () => {
  const run = await worker().openClaimableGate({ name: 'wire', claimWithinSeconds: 2 });
  await approve(run);
  await ended(run);
  expect(await worker().getRun(run)).toMatchObject({ output: { approved: true }, claim: { status: 'expired' } });
  await expect(worker().claim(run, 'late')).rejects.toMatchObject({ status: 410, code: 'lapsed' });
});

test('a rule that tightens at the claim mails its approvers at once, not when the approval would have lapsed', async () => {
  const run = await worker().openClaimableGate({ name: 'deploy', args: { version: 'v1.4.2' } });
  expect(run).toMatchObject({ status: 'complete', output: { approved: true, decided_by: [] } });
  await paused(run);
  writeFileSync(at('freeze'), '');
  const action = vi.fn((_, { decidedBy }) => decidedBy);
  expect(await worker().tryGuard(run, action)).toEqual({ status: 'pending', run_id: run.run_id });

  await approveByLink('v1.4.2');
  expect(await worker().tryGuard(run, action)).toEqual({ status: 'ok', value: [CFO] });
  expect(action).toHaveBeenCalledTimes(1);
});

test('a guard that is killed after its action leaves an unknown outcome, which is announced, and nothing acts twice', async () => {
  const request = { name: 'wire', args: { to: 'killed' }, idempotencyKey: 'killed', actionTimeoutSeconds: 5 };
  const killed = guardInProcess('killed', request, true).catch(({ signal }) => signal);
  await approveByLink('to: "killed"');
  expect(await killed).toBe('SIGKILL');

  expect(await guardInProcess('killed', request)).toEqual({
    status: 'unknown',
    reason: expect.stringMatching(/no result was reported/),
  });
  expect(actions('killed')).toEqual(['killed']);
  await eventually(async () => {
    expect((await cloud.mails()).at(-1)).toMatchObject({ to: CFO, subject: 'Outcome unknown: wire' });
    const events = (await cloud.published()).filter(({ topic }) => topic === cloud.stack.at('Events').ref);
    expect(events.filter(({ message }) => JSON.parse(message).type === 'call.unknown')).toHaveLength(1);
  });
});

/**
 * Makes the requests of one run, which pauses after each but the last, and counts what they used. The relay hears of
 * each only once its work is done, so that the counts are the same on every machine.
 */
async function measure(...requests: ((run: any) => Promise<any>)[]) {
  const [callsBefore, invocationsBefore] = [cloud.calls.length, cloud.lambdas.invocations.length];
  let run: any;
  for (const request of requests) {
    cloud.triggers.state.isHeld = true;
    run = await request(run);
    await (request === requests.at(-1) ? ended(run) : paused(run));
    await cloud.settle();
    cloud.triggers.state.isHeld = false;
    await cloud.settle();
  }
  const made = (pattern: RegExp) => cloud.calls.slice(callsBefore).filter(({ operation }) => pattern.test(operation));
  const invoked = (id: string) => cloud.lambdas.invocations.slice(invocationsBefore).filter(({ fn }) => fn.id === id);
  const states = (await cloud.history(run.run_id)).filter(({ stateEnteredEventDetails }) => stateEnteredEventDetails);
  const records = invoked('Relay').flatMap(({ event }) => JSON.parse(event).Records);
  return {
    transitions: states.length + 2,
    invocations: requests.length + invoked('Tools').length + invoked('Control').length + records.length,
    // Two functions that wake a run together may both delete its token, which is counted once.
    writes: new Set(
      made(/^dynamodb:(Put|Delete)Item/).map(({ input }) =>
        input.Key?.pk.S.startsWith('wait/') ? input.Key.sk.S : input,
      ),
    ).size,
    publishes: made(/^sns:Publish/).length,
    mails: made(/^sns:Publish/).filter(({ input }) => input.Subject).length,
  };
}

test('an exposed call and a guard use what docs/cost.md says', async () => {
  const claim = (run: any) => worker().claim(run, 'once');
  const report = (run: any) => worker().report(run, { claim_id: 'once', status: 'ok', value: 'paid' });
  const open = (name: string) => () => worker().openClaimableGate({ name, args: { dollars: 40 } });
  expect({
    call: await measure(() => worker().call('refund', { dollars: 40 }), approve),
    guard: await measure(open('wire'), approve, claim, report),
    freeGuard: await measure(open('read'), claim, report),
  }).toEqual({
    call: { transitions: 8, invocations: 9, writes: 13, publishes: 4, mails: 1 },
    guard: { transitions: 17, invocations: 19, writes: 20, publishes: 4, mails: 1 },
    freeGuard: { transitions: 14, invocations: 14, writes: 12, publishes: 1, mails: 0 },
  });
});

test('every execution ends, and leaves no task token or waiting request', async () => {
  const started = cloud.calls.filter(({ operation }) => operation === 'states:StartExecution');
  const runIds = new Set(started.map(({ input }) => JSON.parse(input.input).runId));
  expect(runIds.size).toBe(13);
  for (const runId of runIds) {
    await eventually(async () => expect([runId, (await cloud.execution(runId)).status]).toEqual([runId, 'SUCCEEDED']));
  }
  await cloud.settle();
  expect(cloud.calls.some(({ input }) => input?.Item?.pk.S.startsWith('wait/run_'))).toBe(true);
  expect(
    (await cloud.items()).map(({ pk }) => pk.S).filter((key) => /^(wait|inbox\/group|inbox\/owner)\//.test(key)),
  ).toEqual([]);
});

test("every call was allowed by its caller's role, and nothing failed out of sight", async () => {
  expect(cloud.refusedCalls()).toEqual([]);
  expect(cloud.calls.some(({ by, operation }) => by === 'Api' && operation === 'lambda:InvokeFunction')).toBe(true);
  expect(cloud.lambdas.invocations.filter(({ failed }) => failed).map(({ output }) => output)).toEqual([]);
  expect(cloud.lambdas.invocations.map(({ log }) => log).join('')).not.toMatch(/"level":"ERROR"/);
  expect(await cloud.triggers.deadLetters()).toEqual([]);
});
