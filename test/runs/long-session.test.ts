import { expect, onTestFinished, test, vi } from 'vitest';
import { applyToSession, emptySession } from '../../lib/core/journal/session.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { openShop, recorder } from '../support/shop.js';
import { sizeOf, smallWindow } from '../support/small-window.js';

const TURNS = 2_000;
const STRETCH = 400;

/** The size of everything that a folded session holds for its prompts. */
const heldBytes = ({ history, earlierCalls, trim }) => JSON.stringify([history, [...earlierCalls], trim]).length;

test.each([
  ['one refund', (turn: number) => turn === 1],
  ['a refund in every other turn', (turn: number) => turn % 2 === 1],
])('a session of 2,000 turns with %s knows the first, at a flat cost', { timeout: 240_000 }, async (_, isRefund) => {
  let eventsRead = 0;
  const { read } = SqliteJournal.prototype;
  const spy = vi.spyOn(SqliteJournal.prototype, 'read').mockImplementation(async function (this: any, ...query) {
    const page = await read.apply(this, query);
    eventsRead += page.events.length;
    return page;
  });
  onTestFinished(() => spy.mockRestore());
  const window = smallWindow(6_000);
  const refund = recorder().tool('refund', { execute: ({ order }) => `Paid for ${order}` });
  const shop = await openShop([], { model: window.model, tools: [refund] }, { log: () => {} });

  const stretches: Record<string, number>[] = [];
  for (let turn = 1; turn <= TURNS; turn++) {
    const prompt = isRefund(turn) ? `do refund {"order":"A${turn}"}` : `Turn ${turn} ${'x'.repeat(100)}`;
    expect((await shop.ask(prompt)).output).toBe('ok');
    if (turn % STRETCH > 0) continue;
    expect(JSON.stringify(window.replies.at(-1)!.messages)).toContain('done: \\"Paid for A1\\"');
    const answered = [...window.replies.splice(0), ...window.summaries.splice(0)];
    const promptBytes = answered.reduce((sum, request) => sum + sizeOf(request), 0);
    stretches.push({ requests: answered.length + window.overflows, promptBytes, eventsRead });
    [window.overflows, eventsRead] = [0, 0];
  }

  // The first stretch begins with an empty context, so the second is the measure.
  const [early, late] = [stretches[1]!, stretches.at(-1)!];
  for (const [what, count] of Object.entries(late)) expect(count, what).toBeLessThanOrEqual(1.1 * early[what]!);
  expect(late.requests).toBeLessThan(1.3 * STRETCH * (isRefund(3) ? 1.5 : 1));

  const events = await shop.events();
  const fold = (share: number) => events.slice(0, events.length * share).reduce(applyToSession, emptySession('s'));
  expect(heldBytes(fold(1))).toBeLessThan(heldBytes(fold(0.6)) + 2 * window.bytes);
});
