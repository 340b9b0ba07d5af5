import { expect, onTestFinished, test, vi } from 'vitest';
import { SqliteRecords } from '../../lib/local/stores/records.js';
import { until } from '../support/shop.js';
import { AUDITOR, CFO, CONTROLLER, COUNSEL } from './company.js';
import { company, keyOf } from './support.js';

/** Follows the rows of history and of unknown outcomes from now on. */
function watchRows() {
  const rows = new Set<string>();
  let writes = 0;
  const { put, remove } = SqliteRecords.prototype;
  vi.spyOn(SqliteRecords.prototype, 'put').mockImplementation(function (this: any, collection, key, value) {
    if (/^inbox\/(decided|unknown)/.test(collection)) writes += Number(Boolean(rows.add(`${collection} ${key}`)));
    return put.call(this, collection, key, value);
  });
  vi.spyOn(SqliteRecords.prototype, 'remove').mockImplementation(function (this: any, collection, key) {
    rows.delete(`${collection} ${key}`);
    return remove.call(this, collection, key);
  });
  onTestFinished(() => void vi.restoreAllMocks());
  return { rows, writes: () => writes };
}

test('with no auditors, the history has each channel and what came of it, for one write a decision', async () => {
  const { refund, invoice, decide, local, client, clock, as } = await company();
  const cfo = await as(CFO);
  const watched = watchRows();
  await decide(CFO, await refund('BAD-1'), true);
  clock.advance(60);
  await refund('A2');
  const { link } = (await local.outbox()).findLast(({ to }) => to === CFO)!;
  await local.fetch(link, { method: 'POST', body: new URLSearchParams({ decision: 'deny', reason: 'Twice' }) });
  clock.advance(60);
  const ran = await refund('A3');
  await cfo.decide('approve', [keyOf(ran)]);
  await client.wait(ran);
  clock.advance(60);
  const voided = await invoice('INV-1');
  await decide(CFO, voided, true);
  await decide(CONTROLLER, voided, true, { args: { invoice: 'INV-1', dollars: 5, iban: 'X' } });

  expect((await cfo.get('/inbox/history')).rows).toEqual([
    expect.stringMatching(/INV-1.*Approved through the API.*A later edit made this void.*Needs your decision/),
    expect.stringMatching(/A3.*Approved in the inbox.*09:02 UTC Approved and ran/),
    expect.stringMatching(/A2.*Denied by a mailed link.*“Twice” Denied/),
    expect.stringMatching(/BAD-1.*Approved through the API.*Approved, but it failed/),
  ]);
  expect((await (await as(CONTROLLER)).get('/inbox/history')).rows).toEqual([
    expect.stringContaining('Edited and approved'),
  ]);
  expect(watched.writes()).toBe(5);
});

test('the history pages, and of two people who decide at once only the one whose vote was stored has it', async () => {
  const { refund, decide, clock, as } = await company();
  const watched = watchRows();
  for (let n = 0; n < 26; n += 1) {
    const run = await refund(`A${n}`);
    await Promise.all([decide(CFO, run, false), n === 0 && decide(CONTROLLER, run, false)]);
    clock.advance(1);
  }
  expect([watched.writes(), watched.rows.size]).toEqual([27, 26]);
  const cfo = await as(CFO);
  const first = await cfo.get('/inbox/history');
  expect(first.rows).toHaveLength(25);
  expect((await cfo.get(first.link('Older'))).rows).toEqual([expect.stringContaining('order A0 ')]);
  expect((await cfo.get('/inbox/history?cursor=nonsense')).status).toBe(400);
});

test('with no auditors, the group that approved a call resolves its unknown outcome', async () => {
  const { refund, decide, client, as } = await company();
  const run = await refund('LOST-1', 4_000);
  await decide(CFO, run, true);
  const [cfo, controller, counsel] = [await as(CFO), await as(CONTROLLER), await as(COUNSEL)];
  await until(async () => expect(await controller.unknownIds()).toHaveLength(1));
  const [id] = await controller.unknownIds();
  expect((await cfo.get()).text).toContain('To resolve 1');
  expect(await counsel.unknownIds()).toEqual([]);
  expect((await counsel.resolve(id!, false, 'A guess')).status).toBe(404);
  expect(await controller.resolve(id!, false, ' ')).toMatchObject({
    status: 400,
    text: expect.stringContaining('LOST-1'),
  });

  const resolved = await controller.resolve(id!, false, 'Not on the statement');
  expect(resolved).toMatchObject({ status: 303, text: expect.stringContaining('Nothing to resolve') });
  expect((await client.events(run.session_id)).at(-1)).toMatchObject({ type: 'outcome_resolved', by: CONTROLLER });
  expect((await cfo.resolve(id!, true, 'It is there')).text).toMatch(/controller@\S+ already found.*It is there/);
  expect((await cfo.get('/inbox/history')).rows).toEqual([expect.stringContaining('Approved, and had no effect')]);
  expect((await refund('A2')).tools[0].budgets).toMatchObject([{ spent: 0 }]);
});

test('deleting a session removes its rows at once, and only an auditor still has its unknown outcome', async () => {
  const { ask, decide, client, as } = await company({ auditors: [AUDITOR] });
  const watched = watchRows();
  const refund = async (order: string, session: string) =>
    decide(CFO, await ask([['refund', { order, dollars: 40 }]], order, session), true);
  await refund('LOST-1', 'gone');
  await refund('A2', 'kept');
  await until(() => expect(watched.rows.size).toBe(3));
  await client.deleteSession('gone');
  expect([...watched.rows]).toEqual([expect.stringMatching(/_kept$/)]);

  await refund('A3', 'gone');
  const [cfo, auditor] = [await as(CFO), await as(AUDITOR)];
  expect((await cfo.get('/inbox/history')).text.match(/order \S+/g)!.sort()).toEqual(['order A2', 'order A3']);
  expect(await cfo.unknownIds()).toEqual([]);
  const [id] = await auditor.unknownIds();
  await auditor.resolve(id!, true, 'On the statement');
  const story = await auditor.get(`/inbox/log/${id}`);
  expect(story.text).toMatch(
    /LOST-1.*Approved by cfo@example.com.*found that it took effect.*session has been deleted/,
  );
});
