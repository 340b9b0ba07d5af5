import { callsTool, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LocalBlobs } from '../../lib/local/stores/blobs.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { CFO, openShop, recorder } from '../support/shop.js';

const { tool } = recorder();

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
