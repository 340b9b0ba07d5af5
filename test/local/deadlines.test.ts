import { callsTool, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, test } from 'vitest';
import { CFO, COUNSEL, openShop, recorder, until } from '../support/shop.js';

const CROWD = 70;
const sessions = Array.from({ length: CROWD }, (_, n) => `slow-${n}`);

/** The prompt names the tool to call. After `slow`, the model or the next tool hangs until it is let go. */
async function crowdedShop(hangs: 'model' | 'tool') {
  const held = { count: 0, letGo: () => {} };
  const released = new Promise<void>((resolve) => (held.letGo = resolve));
  const hang = () => {
    held.count += 1;
    return released;
  };
  const { tool, names } = recorder();
  const model = {
    id: 'slow',
    async generate({ messages }) {
      if (messages.length === 1) return { text: '', calls: [{ name: messages[0].text, arguments: '{}' }] };
      if (messages[0].text === 'slow' && messages.length === 3) {
        if (hangs === 'tool') return { text: '', calls: [{ name: 'wait', arguments: '{}' }] };
        await hang();
      }
      return { text: 'Done.', calls: [] };
    },
  };
  const wait = tool('wait', { execute: hang, timeoutSeconds: 800 });
  const gate = {
    approvers: 'finance',
    timeoutSeconds: 300,
    remindAfterSeconds: 100,
    escalate: { to: 'legal', afterSeconds: 200 },
  };
  const tools = [
    tool('slow', { requireConfirmation: { timeoutSeconds: 10 } }),
    tool('pay', { requireConfirmation: gate }),
    wait,
  ];
  const shop = await openShop([], { model, tools });
  onTestFinished(held.letGo);
  const crowd = await Promise.all(sessions.map((id) => shop.ask('slow', id)));
  return { shop, crowd, held, names };
}

test.each(['model', 'tool'] as const)('a slow %s in many runs delays no deadline or decision', async (hangs) => {
  const { shop, crowd, held, names } = await crowdedShop(hangs);
  await shop.ask('pay', 'ignored');
  const approved = await shop.ask('pay', 'approved');
  const reaches = (type: string, id = 'ignored') =>
    until(async () => expect((await shop.events(id)).map((event) => event.type)).toContain(type));

  shop.clock.advance(10);
  for (const id of sessions) await reaches('approval_expired', id);
  await until(() => expect(held.count).toBeGreaterThanOrEqual(64));

  shop.clock.advance(90);
  expect(await shop.decide(CFO, approved, true)).toMatchObject({ status: 'complete' });
  expect(names()).toContain('pay');
  await reaches('approval_reminded');
  shop.clock.advance(100);
  await reaches('approval_escalated');
  expect(await shop.mailedTo()).toContain(COUNSEL);
  shop.clock.advance(100);
  await reaches('approval_expired');

  // Runs that came due together do not all reach the provider at once, and each has its turn in the end.
  expect(held.count).toBe(64);
  held.letGo();
  for (const run of crowd) expect(await shop.end(run)).toMatchObject({ output: 'Done.' });
});

test('after a restart, approved calls all start, however slow the others are', async () => {
  let letGo = () => {};
  const released = new Promise<void>((resolve) => (letGo = resolve));
  const { tool, ran } = recorder();
  const shop = await openShop([callsTool('pay'), says('Done.')], {
    tools: [tool('pay', { requireConfirmation: true, execute: () => released })],
  });
  onTestFinished(letGo);
  const runs = await Promise.all(sessions.map((id) => shop.ask('Go', id)));
  // Steps start in later turns of the event loop, so the restart comes before any of them.
  await Promise.all(
    runs.map((run) => shop.http('POST', `/agent/approve/${run.request_id}?wait=0`, [{ approved: true }])),
  );
  expect(ran).toEqual([]);
  await shop.restart();
  await until(() => expect(ran).toHaveLength(CROWD));
});
