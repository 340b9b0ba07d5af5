import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { SqliteRecords } from '../../lib/local/stores/records.js';
import { INBOX_SCRIPT_FILE, inboxScriptModule } from '../../scripts/build-ui.mjs';
import { until } from '../support/shop.js';
import { AUDITOR, CFO, CONTROLLER, COUNSEL, HOUR } from './company.js';
import { company, keyOf } from './support.js';

function spyOn<Store>(store: Store, method: any) {
  onTestFinished(() => void vi.restoreAllMocks());
  return vi.spyOn(store as any, method);
}

test('the committed script is the one that its sources build', async () => {
  expect(readFileSync(INBOX_SCRIPT_FILE, 'utf8'), 'run node scripts/build-ui.mjs').toBe(await inboxScriptModule());
});

test('deadlines, search and filters reach past the first page', async () => {
  const { refund, invoice, ask, clock, as } = await company();
  const refunds: string[] = [];
  for (let n = 0; n < 27; n += 1) {
    refunds.push(keyOf(await refund(`A${n}`, n === 25 ? 6_000 : 40, n === 26 ? 'For the Café Zürich' : undefined)));
    clock.advance(1);
  }
  const urgent = keyOf(await invoice('INV-1'));
  const contract = keyOf(await ask([['sign', { party: 'Café' }]]));
  const cfo = await as(CFO);

  const first = await cfo.get();
  expect(first.calls).toEqual([urgent, ...refunds.slice(0, 24)]);
  expect(first.text).toContain('28 calls, 1 due within 4 hours');
  expect((await cfo.get(first.link('Next'))).calls).toEqual(refunds.slice(24));
  expect((await cfo.get('/inbox?page=9')).calls).toEqual(refunds.slice(24));
  for (const [query, calls] of Object.entries({
    'q=ZÜRICH+café': [refunds[26]],
    'q=packaging': [urgent],
    'q=6,000': [refunds[25]],
    'q=café+packaging': [],
    'tool=pay_invoice&q=&show=': [urgent],
    'show=soon': [urgent],
    'show=budget': [refunds[25]],
    'show=second': [],
    'group=legal': [],
  })) {
    expect((await cfo.get(`/inbox?${query}`)).calls, query).toEqual(calls);
  }
  expect((await (await as(COUNSEL)).get('/inbox?q=café')).calls).toEqual([contract]);
  expect(await cfo.get('/inbox?show=all')).toMatchObject({ status: 400, text: expect.stringContaining('show') });
});

test('a refresh with no news reads no journal, and each kind of news shows', async () => {
  const { invoice, refund, decide, clock, as } = await company();
  const [run] = [await invoice('INV-1'), await refund('A1')];
  const cfo = await as(CFO);
  let { version } = await cfo.get();
  const refresh = async () => {
    const page = await cfo.get('/inbox', { 'if-none-match': `"${version}"` });
    version = page.version ?? version;
    return page;
  };
  const reads = spyOn(SqliteJournal.prototype, 'read');
  expect((await refresh()).status).toBe(304);
  expect(reads).not.toHaveBeenCalled();

  await decide(CONTROLLER, run, true);
  expect((await refresh()).text).toContain('1 of 2 approvals');
  expect((await cfo.get('/inbox?show=second')).calls).toEqual([keyOf(run)]);
  expect((await refresh()).status).toBe(304);
  await refund('A2');
  expect((await refresh()).calls).toHaveLength(3);
  clock.advance(3 * HOUR);
  expect((await refresh()).calls).toHaveLength(2);
});

test('a call comes back to someone whose vote an edit voided, and is found by its new arguments', async () => {
  const { invoice, decide, as } = await company();
  const run = await invoice('INV-1');
  const cfo = await as(CFO);
  expect(await cfo.decide('approve', [keyOf(run)])).toMatchObject({
    receipts: ['You approved it. Waiting for 1 more approval.'],
    calls: [],
  });
  await decide(CONTROLLER, run, true, { args: { invoice: 'INV-77', dollars: 5, iban: 'X' } });
  const page = await cfo.get('/inbox?q=inv-77');
  expect(page.calls).toHaveLength(1);
  expect(page.text).toContain(`No longer counts: the approval by ${CFO}`);
});

test('a call reaches the group that it escalates to, and never its excluded requester', async () => {
  const { local, clock, as } = await company();
  const gate = { name: 'deploy', args: {}, approvers: 'finance', exclude_requester: true, require_sign_in: true };
  const body = JSON.stringify({ ...gate, escalate: { after_seconds: 60, to: 'legal' } });
  const opened = await local.fetch('/agent/gates', { method: 'POST', headers: { 'x-countersign-user': CFO }, body });
  const key = keyOf(await opened.json());
  const [cfo, controller, counsel] = [await as(CFO), await as(CONTROLLER), await as(COUNSEL)];
  expect([(await cfo.get()).calls, (await controller.get()).calls, (await counsel.get()).calls]).toEqual([
    [],
    [key],
    [],
  ]);
  expect((await cfo.decide('approve', [key])).receipts).toEqual(['Not recorded. Someone else has to decide it.']);
  clock.advance(60);
  await until(async () => expect((await counsel.get()).calls).toEqual([key]));
  expect((await counsel.decide('approve', [key])).text).toContain('1 decision recorded');
  expect((await controller.get()).calls).toEqual([]);
});

test('of several calls decided together, each refusal is told and none undoes the others', async () => {
  const { ask, refund, invoice, decide, client, clock, ran, as } = await company();
  const expired = await invoice('INV-1');
  const pair = await ask([
    ['refund', { order: 'P1', dollars: 30 }],
    ['refund', { order: 'P2', dollars: 30 }],
  ]);
  const [plain, denied, cancelled] = [await refund('A1'), await refund('A2'), await refund('A3')];
  const foreign = await ask([['sign', { party: 'A secret' }]]);
  clock.advance(3 * HOUR);
  const edited = await invoice('INV-2');
  await decide(CONTROLLER, denied, false);
  await decide(CONTROLLER, pair, false);
  await decide(CONTROLLER, edited, true, { args: { invoice: 'INV-2', dollars: 9_000, iban: 'X' } });
  await client.cancel(cancelled);

  const keys = [
    ...[expired, edited, denied, cancelled, foreign, pair].map((run) => keyOf(run)),
    keyOf(pair, 1),
    keyOf(plain),
  ];
  const page = await (await as(CFO)).decide('approve', keys, 'Month end');
  expect(page).toMatchObject({ status: 303, text: expect.stringContaining('2 decisions recorded, 6 not') });
  expect(page.receipts.slice(0, 6)).toEqual([
    'Not recorded. The time to decide ran out, which counts as a denial.',
    `Not recorded. ${CONTROLLER} edited it after it was shown here. Read it again.`,
    `Not recorded. Already denied by ${CONTROLLER}.`,
    'Not recorded. The request was cancelled.',
    'Not recorded. It has been deleted, or is not yours to decide.',
    `Not recorded. Already denied by ${CONTROLLER}.`,
  ]);
  expect(page.text).not.toContain('A secret');
  await until(() => expect(ran.map(({ order }) => order).sort()).toEqual(['A1', 'P2']));
  const events: any[] = await client.events(plain.session_id);
  expect(events.find(({ type }) => type === 'approval_decided')).toMatchObject({
    by: CFO,
    channel: 'inbox',
    votes: [{ approved: true, reason: 'Month end' }],
  });
});

test('a store that fails for one call leaves it waiting, and the others are decided', async () => {
  const { refund, as } = await company();
  const [broken, fine] = [await refund('A1'), await refund('A2')];
  const cfo = await as(CFO);
  const { put } = SqliteRecords.prototype;
  spyOn(SqliteRecords.prototype, 'put').mockImplementation(function (this: any, ...row: any) {
    return row[1].includes(broken.request_id) ? Promise.reject(new Error('Throttled')) : put.apply(this, row);
  });
  expect(await cfo.decide('deny', [keyOf(broken), keyOf(fine)])).toMatchObject({
    receipts: ['Not recorded. It still waits for you. Try again.', 'You denied it.'],
    calls: [keyOf(broken)],
  });
});

test('a call that is too large for the list cannot be approved from it, and can be on its own page', async () => {
  const { refund, ran, as } = await company();
  const run = await refund('A1', 40, `${'<'.repeat(20_000)}THE END`);
  const cfo = await as(CFO);
  const list = await cfo.get();
  expect(list.text).toContain('too large for the list');
  expect(list.markup).not.toMatch(/type="checkbox" name="call"|aria-describedby="call[^>]*value="approve"|THE END/);
  expect((await cfo.decide('approve', [keyOf(run)])).receipts).toEqual([
    'Not recorded. Open it to read and approve it.',
  ]);
  expect(ran).toEqual([]);
  expect((await cfo.get(list.link('Open it'))).text).toContain('THE END');
});

test('a form that is refused whole decides nothing, and keeps its reason and selection', async () => {
  const { refund, as } = await company();
  const key = keyOf(await refund('A1'));
  const cfo = await as(CFO);
  const long = await cfo.decide('deny', [key], 'x'.repeat(4_001));
  expect(long).toMatchObject({ status: 413, calls: [key], text: expect.stringContaining('x'.repeat(4_001)) });
  expect(long.markup).toContain('form="bulk" checked');
  expect((await cfo.decide('approve', [])).text).toContain('No call is selected');
  expect((await cfo.decide('maybe', [key])).status).toBe(400);
  expect((await cfo.decide('approve', [key, 'call_1'])).status).toBe(400);
  const many = Array.from({ length: 40 }, (_, n) => `call_1_${n}.req_1_s`);
  expect((await cfo.decide('approve', [key, ...many])).text).toContain('the limit is 40');
  const claimed = await cfo.get(`/inbox?sent=approve&call=${key}`);
  expect(claimed).toMatchObject({ calls: [key], text: expect.stringContaining('0 decisions recorded') });
});

test('requests that there was no time to read are owned up to, and the next load goes on', async () => {
  const { refund, as } = await company();
  for (const order of ['A1', 'A2', 'A3']) await refund(order);
  const cfo = await as(CFO);
  const reads = spyOn(SqliteJournal.prototype, 'read');
  const time = spyOn(performance, 'now').mockImplementation(() => reads.mock.calls.length * 60_000);
  expect((await cfo.get()).text).toContain('no time to read 2 more requests');
  time.mockRestore();
  expect(await cfo.get()).toMatchObject({ calls: { length: 3 }, text: expect.not.stringContaining('no time') });
});

test('an auditor decides nothing, and an approver reads nothing of the log', async () => {
  const { refund, local, as } = await company({ auditors: [AUDITOR] });
  const run = await refund('A1');
  const [auditor, cfo] = [await as(AUDITOR), await as(CFO)];
  expect((await auditor.get()).markup).not.toContain('name="decision"');
  expect((await auditor.decide('approve', [keyOf(run)])).text).not.toMatch(/You approved/);
  expect((await auditor.get(`/inbox/requests/${run.request_id}`)).status).toBe(404);
  expect((await cfo.get()).calls).toEqual([keyOf(run)]);
  const { calls } = await (await local.fetch('/agent/log', { headers: { 'x-countersign-user': AUDITOR } })).json();
  for (const path of ['log', 'log.csv', 'charts', `log/${calls[0].id}`]) {
    expect(await cfo.get(`/inbox/${path}`), path).toMatchObject({
      status: 403,
      text: expect.not.stringContaining('A1'),
    });
    expect((await auditor.get(`/inbox/${path}`)).status, path).toBe(200);
  }
  expect((await cfo.get()).link('Log')).toBeUndefined();
});
