import { cpSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { callsTool, says } from 'countersign-cdk/testing';
import Sqlite from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { SqliteRecords } from '../../lib/local/stores/records.js';
import { CFO, CONTROLLER, openShop, recorder, until } from '../support/shop.js';

type Shop = Awaited<ReturnType<typeof openShop>>;

const talk = (replies = 400) => Array.from({ length: replies }, () => says('Hi'));

async function all(shop: Shop, user = 'local', query = {}) {
  const found: any[] = [];
  for await (const entry of shop.local.clientFor(user).sessions(query)) found.push(entry);
  return found;
}

const ids = async (shop: Shop, user?: string, query?: object) =>
  (await all(shop, user, query)).map(({ session_id }) => session_id);

function sql(data: string, statement: string): any[] {
  const database = new Sqlite(join(data, 'countersign.db'));
  try {
    return database.prepare(statement).raw(true).all();
  } finally {
    database.close();
  }
}

const rows = (shop: Shop) => sql(shop.data, "SELECT key, value FROM records WHERE collection LIKE 'inbox/sessions/%'");

function spyOn(prototype: any, method: string) {
  const spy = vi.spyOn(prototype, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test("the list is the caller's own, by latest run or upload, and a conversation keeps its first prompt", async () => {
  const shop = await openShop(talk());
  const later = (work: () => Promise<unknown>) => Promise.resolve(shop.clock.advance(1)).then(work);
  await later(() => shop.ask(`  Refund\n${'long '.repeat(100)}`, 'a'));
  await later(() => shop.client.uploadArtifact('b', 'receipt.txt', 'x'));
  await later(() => shop.ask('Not yours', 'c', 'maya'));
  expect(await all(shop)).toMatchObject([
    { session_id: 'b', title: 'receipt.txt', status: 'idle', run_id: null },
    { session_id: 'a' },
  ]);

  await later(() => shop.ask('Read it', 'b'));
  shop.clock.advance(1);
  const run = await shop.ask('yes please', 'a');
  expect(await all(shop)).toEqual([
    {
      session_id: 'a',
      kind: 'agent',
      title: expect.stringMatching(/^Refund long .{108}…$/),
      status: 'complete',
      run_id: run.run_id,
      at: '2030-01-01T00:00:05.000Z',
    },
    expect.objectContaining({ session_id: 'b', title: 'Read it' }),
  ]);
  expect([await ids(shop, 'maya'), await ids(shop, 'nobody')]).toEqual([['c'], []]);
});

test("a session's status is its run's, at every stop", async () => {
  let finish = () => {};
  const { tool, ran } = recorder();
  const pay = tool('pay', {
    requireConfirmation: { approvers: 'finance', quorum: 2 },
    execute: () => new Promise<void>((resolve) => (finish = resolve)),
  });
  const fail = () => {
    throw new Error('No model today');
  };
  const shop = await openShop([callsTool('pay', {}), fail], { tools: [pay] });
  const status = async (id = 's') => (await all(shop)).find(({ session_id }) => session_id === id).status;
  const run = await shop.ask();
  expect(await status()).toBe('pending_approval');
  await shop.decide(CFO, run, true);
  expect(await status()).toBe('pending_approval');
  await shop.http('POST', `/agent/approve/${run.request_id}?wait=0`, [{ approved: true }], {
    'x-countersign-user': CONTROLLER,
  });
  await until(() => expect(ran).toHaveLength(1));
  expect(await status()).toBe('running');
  finish();
  await shop.end(run).catch(() => {});
  expect(await status()).toBe('failed');

  await shop.client.cancel(await shop.ask('Go', 't'));
  expect(await status('t')).toBe('cancelled');

  const gate = { name: 'deploy', approvers: 'finance', claimable: true, session_id: 'g' };
  const { body: opened } = await shop.http('POST', '/agent/gates', gate);
  expect(await status('g')).toBe('pending_approval');
  expect((await shop.decide(CFO, opened, true)).status).toBe('complete');
  expect(await status('g')).toBe('complete');
});

test('pages miss and repeat nothing, and `kind` finds a conversation behind one-call sessions', async () => {
  const shop = await openShop(talk(), { tools: [recorder().tool('look')], expose: true });
  await shop.ask('Hello', 'chat');
  const made = ['chat'];
  for (let n = 0; n < 12; n += 1) {
    shop.clock.advance(1);
    const { body } = await shop.http('POST', n % 2 ? '/agent/calls' : '/agent/gates', { name: 'look' });
    made.unshift(body.session_id);
  }
  const pages: any[] = [];
  for (let cursor = ''; cursor !== null; cursor = pages.at(-1).next_cursor) {
    pages.push((await shop.http('GET', `/agent/sessions?limit=5&cursor=${cursor}`)).body);
  }
  expect(pages.map(({ sessions }) => sessions.length)).toEqual([5, 5, 3]);
  expect(pages.flatMap(({ sessions }) => sessions.map(({ session_id }) => session_id))).toEqual(made);
  expect(pages[0].sessions.slice(0, 2)).toMatchObject([
    { kind: 'call', title: 'look' },
    { kind: 'gate', title: 'look' },
  ]);

  const heads = spyOn(SqliteJournal.prototype, 'lastSeq');
  expect(await ids(shop, 'local', { kind: 'agent' })).toEqual(['chat']);
  expect(heads.mock.calls).toEqual([['chat']]);
  for (const query of ['cursor=nonsense', 'kind=chat', 'limit=0']) {
    expect((await shop.http('GET', `/agent/sessions?${query}`)).status, query).toBe(400);
  }
});

test('a run writes one row, a page reads a few events of a long session, and earlier rows go as they are met', async () => {
  const shop = await openShop(talk());
  await shop.ask('Old', 'old');
  const [puts, removals] = ['put', 'remove'].map((method) => spyOn(SqliteRecords.prototype, method));
  for (let n = 0; n < 210; n += 1) {
    shop.clock.advance(1);
    await shop.ask(`Turn ${n}`, 'long');
  }
  expect([puts!.mock.calls.length, removals!.mock.calls.length]).toEqual([210, 0]);

  const reads = spyOn(SqliteJournal.prototype, 'read');
  const page = await shop.client.sessionPage({ limit: 2 });
  expect(page.sessions).toMatchObject([{ title: 'Turn 0' }]);
  expect(reads.mock.calls.map(([, , limit]) => limit)).toEqual([2, 1, 1]);
  expect((await shop.client.sessionPage({ cursor: page.next_cursor! })).sessions).toMatchObject([{ title: 'Old' }]);
  expect(rows(shop)).toHaveLength(2);
});

test('deleting a session removes its rows, and a row that is left does not show the next owner of the id', async () => {
  const shop = await openShop(talk());
  await shop.client.uploadArtifact('s', 'secret.txt', 'x');
  await shop.ask('A secret');
  expect(JSON.stringify(rows(shop))).not.toContain('secret');
  await shop.client.deleteSession('s');
  expect(rows(shop)).toEqual([]);

  await shop.ask('A secret');
  const removals = spyOn(SqliteRecords.prototype, 'remove').mockRejectedValue(new Error('The store is down'));
  await shop.client.deleteSession('s');
  expect(await ids(shop)).toEqual([]);
  await shop.ask('Hers', 's', 'maya');
  expect([await ids(shop), rows(shop).length]).toEqual([[], 2]);
  removals.mockRestore();
  expect([await ids(shop), await ids(shop, 'maya'), rows(shop).length]).toEqual([[], ['s'], 1]);
});

test('the row of a run that was never stored shows nothing, even when another caller gets its place', async () => {
  const shop = await openShop(talk());
  const appends = spyOn(SqliteJournal.prototype, 'append').mockRejectedValue(new Error('The store is down'));
  for (const session_id of ['s', 't']) await shop.http('POST', '/agent/run', { prompt: 'Lost', session_id });
  appends.mockRestore();
  expect([await ids(shop), rows(shop).length]).toEqual([[], 2]);
  await shop.ask('Hers', 's', 'maya');
  expect(await ids(shop)).toEqual([]);
  shop.clock.advance(3600);
  expect([await ids(shop), await ids(shop, 'maya'), rows(shop).length]).toEqual([[], ['s'], 1]);
});

test('a session in a newer format is left out, and the others are listed', async () => {
  const shop = await openShop(talk());
  for (const id of ['a', 'b']) await shop.ask('Go', id);
  sql(shop.data, "UPDATE events SET body = json_set(body, '$.v', 99) WHERE session = 'a' RETURNING seq");
  expect(await ids(shop)).toEqual(['b']);
  expect(JSON.stringify(shop.logs)).toContain('left out of the list');
});

test('the sessions that the first release stored are listed', async () => {
  const data = mkdtempSync(join(tmpdir(), 'earlier-'));
  cpSync('test/fixtures/format-1-local', data, { recursive: true });
  const stored = sql(
    data,
    "SELECT DISTINCT body ->> '$.by.id', session FROM events WHERE body ->> 'type' = 'run_started'",
  );
  expect(stored.length).toBeGreaterThan(0);
  const shop = await openShop(talk(), {}, { data });
  for (const [owner, id] of stored) {
    expect(await all(shop, owner)).toContainEqual(
      expect.objectContaining({ session_id: id, title: expect.stringMatching(/\w/) }),
    );
  }
});

test('a data folder with no rows gets the list that it would have had, at its next start', async () => {
  const shop = await openShop(talk());
  await shop.ask('Deleted', 'a', 'maya');
  await shop.local.clientFor('maya').deleteSession('a');
  for (const work of [
    () => shop.ask('First', 'a'),
    () => shop.client.uploadArtifact('b', 'receipt.txt', 'x'),
    () => shop.http('POST', '/agent/gates', { name: 'deploy' }),
    () => shop.ask('Second', 'a'),
  ]) {
    shop.clock.advance(1);
    await work();
  }
  const before = await all(shop);
  expect(before.map(({ title }) => title)).toEqual(['First', 'deploy', 'receipt.txt']);
  await shop.local.close();
  for (const table of ['records', 'upgrades']) sql(shop.data, `DELETE FROM ${table} RETURNING 1`);
  await shop.restart();
  expect([await all(shop), await all(shop, 'maya')]).toEqual([before, []]);
});
