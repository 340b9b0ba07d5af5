import { copyFileSync, fstatSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { callsTool, says } from 'countersign-cdk/testing';
import Sqlite from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ApproverDirectory } from '../../lib/core/agent/people.js';
import { localSlack } from '../../lib/local/slack.js';
import { Database } from '../../lib/local/stores/database.js';
import { Flusher } from '../../lib/local/stores/flusher.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { APPROVERS, COUNSEL, openShop, recorder, until } from '../support/shop.js';
import { startReceiver } from '../support/webhook-receiver.js';

const FILES = ['countersign.db', 'countersign.db-wal'];
const LEGAL = { requireConfirmation: { approvers: 'legal' } };
const script = [callsTool('sign'), says('Done.')];

/** A slow disk that holds only what was written before the last finished flush began, as after a power cut. */
function slowDisk() {
  const root = mkdtempSync(join(tmpdir(), 'disk-'));
  const data = mkdtempSync(join(root, 'data-'));
  const copyOf = (folder: string) => {
    const copy = mkdtempSync(join(root, 'copy-'));
    for (const name of FILES) copyFileSync(join(folder, name), join(copy, name));
    return copy;
  };
  let kept: string;
  let stall: Promise<void> | undefined;
  const flush = vi.spyOn(Database.prototype as any, 'flushLog').mockImplementation(async function (this: any) {
    expect(fstatSync(this.logFile).ino).toBe(statSync(join(data, FILES[1]!)).ino);
    const copy = copyOf(data);
    await (stall ?? sleep(30));
    kept = copy;
  });
  onTestFinished(() => {
    flush.mockRestore();
    rmSync(root, { recursive: true, force: true });
  });
  return {
    flush,
    options: { data, durability: 'full' } as const,
    /** A data folder as a power cut would leave it now. */
    cut: () => copyOf(kept),
    events(): any[] {
      if (!kept) return [];
      const sqlite = new Sqlite(join(copyOf(kept), FILES[0]!));
      const rows = sqlite.prepare('SELECT body FROM events').all() as any[];
      sqlite.close();
      return rows.map(({ body }) => JSON.parse(body));
    },
    has(type: string) {
      return this.events().some((event) => event.type === type);
    },
    /** Lets no new flush finish until the returned function is called. */
    stall() {
      let resume = () => {};
      stall = new Promise((resolve) => (resume = resolve));
      return resume;
    },
  };
}

test('a reply, a mail, a tool and its artifact each wait until what they rest on would outlast a power cut', async () => {
  const disk = slowDisk();
  const seen: Record<string, boolean> = {};
  const sign = recorder().tool('sign', {
    ...LEGAL,
    async execute(_, ctx) {
      seen.tool = disk.has('call_started');
      await ctx.saveArtifact('contract', 'Signed');
      seen.artifact = disk.has('artifact_saved');
    },
  });
  const onMail = () => {
    seen.mail = disk.has('approval_requested');
  };
  const shop = await openShop(script, { tools: [sign] }, { ...disk.options, onMail });
  const started = await shop.client.start('Go', { sessionId: 's' });
  seen.start = disk.has('run_started');
  const run = (await shop.http('GET', `/agent/runs/${started.run_id}?wait=20`)).body;
  seen.pause = disk.has('approval_notified');
  await shop.local.clientFor(COUNSEL).sendDecisions(run, [{ approved: true }]);
  seen.vote = disk.has('approval_decided');
  await shop.end(run);
  seen.end = disk.has('run_finished');
  expect(seen).toEqual({ start: true, mail: true, pause: true, vote: true, tool: true, artifact: true, end: true });
});

test('so do a webhook, a log line and each update of a stream', async () => {
  const disk = slowDisk();
  const seen: [string, boolean][] = [];
  const note = (what: string, seq: unknown) => seen.push([what, disk.events().some((event) => event.seq === seq)]);
  const receiver = await startReceiver(({ json }) => note('webhook', json.data.journal_seq) && 204);
  onTestFinished(receiver.close);
  const log = (line) => void note('line', line.seq);
  const tools = [recorder().tool('sign', { requireConfirmation: true })];
  const shop = await openShop(script, { tools }, { ...disk.options, webhooks: [receiver.url], log });
  for await (const update of shop.client.stream('Go', { until: 'end' })) {
    if (update.type !== 'run') continue;
    note('update', Number(update.cursor));
    if (update.run.status === 'pending_approval') void shop.client.decide(update.run, [{ approved: true }]);
  }
  await receiver.waitFor('run.finished');
  expect(new Set(seen.map(([what]) => what))).toEqual(new Set(['webhook', 'line', 'update']));
  expect(seen.filter(([, wasFlushed]) => !wasFlushed)).toEqual([]);
});

test('so does each call of the Slack app', async () => {
  const receiver = await startReceiver(() => ({ status: 200, body: { ok: true } }));
  onTestFinished(receiver.close);
  const options = { botToken: 'xoxb-test', signingSecret: 'secret', channels: { legal: 'C0123456789' } };
  const arrivedDuringFlush: number[] = [];
  const flushed = () => sleep(200).then(() => void arrivedDuringFlush.push(receiver.deliveries.length));
  const directory = new ApproverDirectory(APPROVERS);
  const { app } = localSlack(
    { ...options, apiUrl: receiver.url },
    directory,
    vi.fn(),
    new AbortController().signal,
    flushed,
  );
  await app.call('chat.update', {});
  expect([arrivedDuringFlush, receiver.deliveries.length]).toEqual([[0], 1]);
});

test('after a power cut while a tool runs, the vote is kept and the tool does not run again', async () => {
  const disk = slowDisk();
  const cuts: string[] = [];
  const { tool, names } = recorder();
  const tools = [tool('sign', { ...LEGAL, execute: () => cuts.push(disk.cut()) })];
  const shop = await openShop(script, { tools }, disk.options);
  const run = await shop.ask();
  await shop.decide(COUNSEL, run, true);
  await shop.restart({ tools }, { data: cuts[0], durability: 'normal' });
  await shop.end(run);
  expect(names()).toEqual(['sign']);
  expect(await shop.events()).toContainEqual(expect.objectContaining({ type: 'call_finished', status: 'unknown' }));
});

test("a deleted session's files stay until the deletion is flushed", async () => {
  const disk = slowDisk();
  const shop = await openShop([], {}, disk.options);
  await shop.client.uploadArtifact('s', 'large', new Uint8Array(300_000));
  const resume = disk.stall();
  const deleting = shop.client.deleteSession('s');
  await sleep(200);
  expect(readdirSync(join(shop.data, 'blobs'))).toHaveLength(1);
  resume();
  await deleting;
  await until(() => expect(readdirSync(join(shop.data, 'blobs'))).toEqual([]));
});

test('what a killed process left unflushed is flushed before anyone is shown it', async () => {
  const disk = slowDisk();
  const shop = await openShop([says('Hi.')], {}, { ...disk.options, durability: 'normal' });
  const run = await shop.ask();
  await shop.restart({}, disk.options);
  await shop.client.getRun(run);
  expect(disk.has('run_finished')).toBe(true);
});

test('a result that nobody waits for is flushed while the model thinks', async () => {
  const disk = slowDisk();
  const thinks = () => until(() => expect(disk.has('call_finished')).toBe(true)).then(() => says('Done.'));
  const shop = await openShop([callsTool('sign'), thinks], { tools: [recorder().tool('sign')] }, disk.options);
  expect(await shop.ask()).toMatchObject({ output: 'Done.' });
});

test('the prompts, replies and claims of 20 sessions share two flushes', async () => {
  const disk = slowDisk();
  const flushesBeforeTool: number[] = [];
  const execute = () =>
    flushesBeforeTool.push(disk.flush.mock.settledResults.filter(({ type }) => type === 'fulfilled').length);
  const shop = await openShop(script, { tools: [recorder().tool('sign', { execute })] }, disk.options);
  await shop.client.me();
  disk.flush.mockClear();
  const append = vi.spyOn(SqliteJournal.prototype, 'append');
  onTestFinished(() => append.mockRestore());
  const resume = disk.stall();
  const runs = Array.from({ length: 20 }, (_, index) => shop.ask('Go', `s${index}`));
  await until(() => expect(append).toHaveResolvedTimes(60));
  resume();
  await Promise.all(runs);
  expect(flushesBeforeTool).toHaveLength(20);
  expect(Math.max(...flushesBeforeTool)).toBeLessThanOrEqual(2);
});

test.each([
  { isCrowded: false, flushes: 3 },
  { isCrowded: true, flushes: 1 },
])('three writers in turn make $flushes flushes where isCrowded is $isCrowded', async ({ isCrowded, flushes }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const flush = vi.fn(async () => undefined);
  const flusher = new Flusher(flush, () => isCrowded);
  const seen: number[] = [];
  for (let writer = 0; writer < 3; writer++) {
    flusher.noteWrite();
    void flusher.flushed().then(() => seen.push(flush.mock.calls.length));
    await vi.advanceTimersByTimeAsync(1);
  }
  await vi.advanceTimersByTimeAsync(10);
  expect(seen).toEqual([1, 2, 3].map((count) => Math.min(count, flushes)));
});

test('a flush holds up the main thread only if the disk is quick and there is no other work', async () => {
  const data = mkdtempSync(join(tmpdir(), 'disk-'));
  const database: any = new Database(data);
  onTestFinished(() => {
    database.close();
    rmSync(data, { recursive: true });
  });
  async function isInline(lastFlushMs: number, isBusy: boolean) {
    await database.flushed();
    Object.assign(database, { lastFlushMs, isBusy: () => isBusy });
    database.durably(() => database.write("INSERT OR REPLACE INTO records VALUES ('a', 'b', 'c')"));
    void database.flushed();
    return database.lastFlushMs !== lastFlushMs;
  }
  expect([await isInline(1, false), await isInline(1, true), await isInline(5, false)]).toEqual([true, false, false]);
});

test('after a flush has failed nothing runs or is acknowledged, until a restart', async () => {
  const disk = slowDisk();
  const { tool, names } = recorder();
  const shop = await openShop(script, { tools: [tool('sign', LEGAL)] }, disk.options);
  const run = await shop.ask();
  disk.flush.mockRejectedValueOnce(new Error('EIO'));
  const refusal = { status: 500, body: { error: { code: 'flush_failed', message: expect.stringContaining('EIO') } } };
  const vote = () =>
    shop.http('POST', `/agent/approve/${run.request_id}?wait=0`, [{ approved: true }], {
      'x-countersign-user': COUNSEL,
    });
  expect(await vote()).toMatchObject(refusal);
  expect(await vote()).toMatchObject(refusal);
  expect(names()).toEqual([]);
  await shop.restart();
  expect(await shop.end(run)).toMatchObject({ status: 'complete' });
});
