import { setImmediate } from 'node:timers/promises';
import { callsTool, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, test } from 'vitest';
import { ApproverDirectory } from '../../lib/core/agent/people.js';
import { SlackApp } from '../../lib/slack/app.js';
import { syncMessages } from '../../lib/slack/sync.js';
import { JournalCache } from '../../lib/workflow/store/journal-cache.js';
import { APPROVERS, CFO, CONTROLLER, openShop, recorder } from '../support/shop.js';
import { actionsOf, BOT_TOKEN, shown, startSlack } from '../support/slack-stub.js';
import { CHANNELS, FINANCE } from './support.js';

/** Deliveries as AWS makes them: from separate processes, at once, and as often and in whatever order the test likes. */
async function openRelay(timeoutMs?: number) {
  const slack = await startSlack();
  onTestFinished(slack.close);
  const pay = recorder().tool('pay', { requireConfirmation: { ...FINANCE, quorum: 2 } });
  const shop = await openShop([callsTool('pay'), says('Done')], { tools: [pay] });
  const rows = new Map<string, string>();
  const records = {
    put: (_, key, value) => setImmediate().then(() => void rows.set(key, value)),
    remove: (_, key) => setImmediate().then(() => void rows.delete(key)),
    list: () => setImmediate().then(() => [...rows].map(([key, value]) => ({ key, value }))),
  };
  const store: any = {
    read: async (_, from) => ({ events: (await shop.events()).filter(({ seq }) => seq >= from), more: false }),
    lastSeq: async () => (await shop.events()).length,
  };
  const app = new SlackApp({ botToken: async () => BOT_TOKEN, channels: CHANNELS, apiUrl: slack.apiUrl, timeoutMs });
  const telemetry = { recorded() {}, problem() {} };
  const deliver = (event: any) => {
    const { clock } = shop;
    const links = { baseUrl: () => shop.local.url, keys: async () => [] };
    const journals = new JournalCache(store, clock, telemetry);
    const directory = new ApproverDirectory(APPROVERS);
    return syncMessages({ records, clock, telemetry, links, journals, directory }, app, 's', event);
  };
  const run = await shop.ask();
  const requested = (await shop.events()).find(({ type }) => type === 'approval_requested');
  return { slack, shop, rows, run, requested, deliver };
}

test('repeats and late deliveries post once, end without buttons, and leave no record', async () => {
  const { slack, shop, rows, run, requested, deliver } = await openRelay();
  await Promise.all(Array(5).fill(requested).map(deliver));
  expect([slack.calls.length, rows.size]).toEqual([1, 1]);

  await shop.decide(CFO, run, true);
  await Promise.all((await shop.events()).reverse().map(deliver));
  expect(slack.count('chat.update')).toBe(1);

  await shop.decide(CONTROLLER, run, true);
  await shop.end(run);
  for (const event of (await shop.events()).reverse()) await deliver(event);
  expect(slack.calls.map(({ method }) => method)).toEqual(['chat.postMessage', 'chat.update', 'chat.update']);
  expect([actionsOf(slack.messages[0]), rows.size]).toEqual([[], 0]);
});

test('an update that is sent again shows the call as it is by then', async () => {
  const { slack, shop, run, requested, deliver } = await openRelay();
  await deliver(requested);
  await shop.decide(CFO, run, true);
  slack.hooks.before = async () => {
    slack.hooks.before = () => undefined;
    await shop.decide(CONTROLLER, run, false);
    return { status: 503 };
  };
  await deliver(requested);
  expect(shown(slack.messages[0])).toMatch(/^Denied/);
});

test('the lock of a process that died is taken over', async () => {
  const { slack, rows, requested, deliver } = await openRelay();
  rows.set('lock/dead', String(Date.now() + 100));
  await deliver(requested);
  expect([slack.messages.length, rows.has('lock/dead')]).toEqual([1, false]);
});

test('a post that got no answer is not sent again, and its record goes with the call', async () => {
  const { slack, shop, rows, run, requested, deliver } = await openRelay(300);
  slack.hooks.before = () => 'hang';
  await expect(deliver(requested)).rejects.toThrow('may have been posted');
  await deliver(requested);
  await shop.client.cancel(run);
  await deliver((await shop.events()).at(-1));
  expect(slack.calls.length).toBeLessThanOrEqual(1);
  expect(rows.size).toBe(0);
});
