import { getEventListeners } from 'node:events';
import { mcpTools } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import * as mcp from '../../lib/integrations/mcp-requests.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { destination, LAST_START_MS } from '../../lib/notify/deliver.js';
import { NO_ANSWER, SlackApp } from '../../lib/slack/app.js';
import { JournalCache } from '../../lib/workflow/store/journal-cache.js';
import { withMatcher } from '../../lib/workspace/matcher.js';
import { openSlackShop } from '../slack/support.js';
import { openShop, recorder, until } from '../support/shop.js';
import { type Answer, startReceiver } from '../support/webhook-receiver.js';

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** A receiver that answers nothing until it is told to. */
async function stuckReceiver() {
  let answer: (status: Answer) => void = () => {};
  const answered = new Promise<Answer>((resolve) => (answer = resolve));
  const receiver = await startReceiver(() => answered);
  onTestFinished(receiver.close);
  return { ...receiver, answer };
}

test('a hung webhook holds 32 sockets, delays no other, and gets every message once it answers', async () => {
  const [hung, sound] = [await stuckReceiver(), await startReceiver()];
  onTestFinished(sound.close);
  const shop = await openShop([says('Hi.')], {}, { webhooks: [hung.url, sound.url] });
  await Promise.all(Array.from({ length: 50 }, (_, index) => shop.ask('Go', `s${index}`)));
  await until(() => expect(sound.deliveries).toHaveLength(50));
  await until(() => expect(hung.deliveries).toHaveLength(32));
  hung.answer(204);
  await until(() => expect(new Set(hung.deliveries.map(({ body }) => body)).size).toBe(50));
});

test.each([
  [204, 3, 'fulfilled'],
  [503, 1, 'rejected'],
])('after a long wait in line behind a %i, the receiver has got %i messages', async (status, count, outcome) => {
  const receiver = await stuckReceiver();
  const { deliver } = destination('webhook', { url: receiver.url, mostAtOnce: 1 }, () => false);
  const deliveries = Promise.allSettled([1, 2, 3].map((body) => deliver(String(body))));
  await receiver.waitFor();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2 * LAST_START_MS });
  receiver.answer(status);
  expect((await deliveries).map((each) => each.status)).toEqual(Array(3).fill(outcome));
  expect(receiver.deliveries).toHaveLength(count);
});

test('a hung Slack holds 32 sockets, and gets every message once it answers', async () => {
  const { shop, slack } = await openSlackShop();
  let answer = () => {};
  const answered = new Promise<undefined>((resolve) => (answer = () => resolve(undefined)));
  slack.hooks.before = () => answered;
  const call = vi.spyOn(SlackApp.prototype, 'call');
  await Promise.all(Array.from({ length: 40 }, (_, index) => shop.ask('Go', `s${index}`)));
  await until(() => expect(call).toHaveBeenCalledTimes(40));
  await until(() => expect(slack.calls).toHaveLength(32));
  await new Promise((resolve) => setTimeout(resolve, 100));
  expect(slack.calls).toHaveLength(32);
  answer();
  await until(() => expect(slack.messages).toHaveLength(40));
});

test('a call to Slack that never left the line may be tried again, and none leaves a listener behind', async () => {
  const receiver = await stuckReceiver();
  const { signal: stopped } = new AbortController();
  const settings = { botToken: async () => 'token', channels: {}, apiUrl: receiver.url, stopped };
  const app = new SlackApp({ ...settings, mostAtOnce: 1, timeoutMs: 300 });
  const outcomes = await Promise.all([1, 2, 3].map(() => app.call('chat.postMessage', {}).catch((error) => error)));
  expect(outcomes[0]).toMatchObject({ reason: NO_ANSWER });
  expect(outcomes[2]).toMatchObject({ reason: 'earlier calls went unanswered', retry: {} });
  expect(getEventListeners(stopped, 'abort')).toEqual([]);
});

test('an MCP server on stdio has 32 processes at once, and a call that waits too long is not sent', async () => {
  const ends: (() => void)[] = [];
  vi.spyOn(mcp, 'listTools').mockResolvedValue([{ name: 'a', description: '', inputSchema: {}, needsTask: false }]);
  vi.spyOn(mcp, 'callTool').mockImplementation(() => new Promise((end) => ends.push(() => end({ content: [] }))));
  const [tool] = await mcpTools({ command: 'server', timeoutSeconds: 0.2 }).load();
  const ctx: any = {};
  const calls = Array.from({ length: 34 }, async () => tool.execute({}, ctx));
  expect(ends).toHaveLength(32);
  ends[0]();
  await expect(calls[33]).rejects.toThrow(/32 other calls .* so no call was sent/);
  expect(ends).toHaveLength(33);
});

test('eight searches have a thread at once, and the others wait their turn', async () => {
  let [open, most] = [0, 0];
  const search = async () => {
    most = Math.max(most, ++open);
    await until(() => expect(most).toBeGreaterThanOrEqual(8));
    await new Promise((resolve) => setTimeout(resolve, 300));
    open -= 1;
  };
  await Promise.all(Array.from({ length: 12 }, () => withMatcher(new AbortController().signal, search)));
  expect(most).toBe(8);
});

test('runs that take turns read no journal again, even if the cache has room for none of them', async () => {
  const { session } = JournalCache.prototype;
  vi.spyOn(JournalCache.prototype, 'session').mockImplementation(function (this: any, id) {
    this.sessions.clear();
    return session.call(this, id);
  });
  const shop = await openShop([...Array(20).fill(callsTool('a')), says('Done.')], { tools: [recorder().tool('a')] });
  const read = vi.spyOn(SqliteJournal.prototype, 'read');
  await Promise.all(['x', 'y', 'z'].map((id) => shop.ask('Go', id)));
  // Each run has 62 events, and the request that waits for it reads them once.
  expect(read.mock.settledResults.flatMap(({ value }) => value.events).length).toBeLessThan(3 * 70);
});

test('a session is let go once its last holder has released it', async () => {
  const store = { read: async () => ({ events: [], more: false }) };
  const cache = new JournalCache(store as any, {} as any, {} as any, { journals: 1, bytes: 100 });
  const [first, second] = [cache.hold('a'), cache.hold('a')];
  const journal = await cache.session('a');
  first();
  await cache.session('b');
  expect(await cache.session('a')).toBe(journal);
  second();
  await cache.session('b');
  expect(await cache.session('a')).not.toBe(journal);
});
