import { callsTool, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../lib/core/base/clock.js';
import { LocalBlobs } from '../../lib/local/stores/blobs.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { SqliteRecords } from '../../lib/local/stores/records.js';
import { JournalCache } from '../../lib/workflow/store/journal-cache.js';
import { CFO, openShop, recorder } from '../support/shop.js';

const { tool } = recorder();
const SILENT = { recorded() {}, problem() {} };
const draftOf = ({ v, seq, at, nonce, prev, hash, ...draft }) => draft;

/** Watches the store from now on. */
function watchReads() {
  const journal = vi.spyOn(SqliteJournal.prototype, 'read');
  const blobs = vi.spyOn(LocalBlobs.prototype, 'get');
  onTestFinished(() => void vi.restoreAllMocks());
  return {
    events: () => journal.mock.settledResults.flatMap(({ value }) => value.events),
    blobSizes: () => blobs.mock.calls.map(([ref]) => ref.size),
  };
}

test('no step reads again what an earlier one wrote, even in a session larger than the cache', async () => {
  const bulky = (request) => ({
    ...callsTool('a'),
    raw: { source: 'x', data: 'x'.repeat(request.replyCount < 14 ? 2_900_000 : 0) },
  });
  const shop = await openShop([...Array(30).fill(bulky), says('Done.')], { tools: [tool('a')] });
  const reads = watchReads();
  await shop.ask();
  const seqs = reads.events().map((event) => event.seq);
  // The one reader is the request that waits for the run's stop.
  expect(seqs).toEqual([...new Set(seqs)]);
});

test('in a process that has seen nothing, the inbox and a vote read from the request on', async () => {
  const pay = tool('pay', { requireConfirmation: { approvers: 'finance', quorum: 2 } });
  const shop = await openShop([...Array(10).fill(callsTool('a')), callsTool('pay'), says('.')], {
    tools: [tool('a'), pay],
  });
  const runs = [await shop.ask('Go', 'a'), await shop.ask('Go', 'b'), await shop.ask('Go', 'c')];
  await shop.client.cancel(runs[0]);
  await shop.restart();
  const reads = watchReads();
  expect((await shop.local.clientFor(CFO).approvalsPage({ limit: 1 })).approvals).toHaveLength(1);
  expect(reads.events().map((event) => event.type)).toEqual(['approval_requested', 'approval_notified']);
  await shop.decide(CFO, runs[1], true);
  await shop.local.close();
  expect(reads.events().filter((event) => !event.type.startsWith('approval_'))).toEqual([]);
});

test('loading one artifact reads the bytes of no other', async () => {
  const load = tool('load', { execute: async (_, ctx) => (await ctx.loadArtifact('b'))!.text });
  const shop = await openShop([callsTool('load'), says('.')], { tools: [load] });
  for (const [name, text] of [
    ['a', '1'],
    ['b', '22'],
    ['b', '333'],
    ['c', '4444'],
  ])
    await shop.client.uploadArtifact('s', name!, text!);
  await shop.restart();
  const reads = watchReads();
  await shop.ask();
  await shop.client.downloadArtifact('s', 'b', { version: 0 });
  expect(reads.blobSizes()).toEqual([3, 2]);
});

test('a cycle reads back none of its events, and no tokens', async () => {
  const pay = tool('pay', { requireConfirmation: { approvers: 'finance' } });
  const shop = await openShop([callsTool('pay'), says('Paid.')], { tools: [pay] });
  const reads = watchReads();
  const lists = vi.spyOn(SqliteRecords.prototype, 'list');
  const run = await shop.ask();
  await shop.decide(CFO, run, true);
  expect(await shop.client.getRun(run)).toMatchObject({ status: 'complete', output: 'Paid.' });
  expect(reads.events()).toEqual([]);
  expect(lists.mock.calls.filter(([collection]) => collection.startsWith('wait/'))).toEqual([]);
});

test('an ended run that is kept in memory is gone once another process has deleted its session', async () => {
  const shop = await openShop([says('Done.')]);
  const append = vi.spyOn(SqliteJournal.prototype, 'append');
  onTestFinished(() => append.mockRestore());
  await shop.ask();
  const [ours, theirs] = [1, 2].map(() => new JournalCache(append.mock.contexts[0], systemClock, SILENT));
  const [[, started], [, finished]] = append.mock.calls;
  const session = await ours.session('t');
  for (const event of [started, finished]) await session.commit(() => draftOf(event));
  const position = { sessionId: 't', seq: 1 };
  expect(await ours.run(position)).toBe(await ours.run(position));

  await (await theirs.session('t')).commit(() => ({ type: 'session_deleted' }));
  await theirs.store.removeBefore('t', 3);
  expect((await ours.run(position)).state.run).toBeUndefined();
});

test('runs that nobody looks at count towards the size of the cache as they grow', async () => {
  const pay = tool('pay', { requireConfirmation: { approvers: 'finance' } });
  const shop = await openShop([{ ...callsTool('pay'), text: 'x'.repeat(40_000) }], { tools: [pay] });
  const append = vi.spyOn(SqliteJournal.prototype, 'append');
  await shop.ask();
  const drafts = append.mock.calls.slice(0, 2).map(([, event]) => draftOf(event));
  const store = { append: async () => true, read: async () => ({ events: [], more: false }) };
  append.mockRestore();
  const cache = new JournalCache(store, systemClock, SILENT, { journals: 100, bytes: 100_000 });
  for (const id of ['a', 'b', 'c']) {
    const session = await cache.session(id);
    for (const draft of drafts) await session.commit(() => draft);
  }
  // The store gives nothing back, so only a run that was kept is found.
  const isKept = async (sessionId: string) => Boolean((await cache.run({ sessionId, seq: 1 })).state.run);
  expect([await isKept('a'), await isKept('b'), await isKept('c')]).toEqual([false, true, true]);
});
