import { expect, test } from 'vitest';
import { CFO, CONTROLLER, call, converse, eventually, type Stage } from './stage.js';

/** What runs is what was seen, also when the world moves during the pause. */
export function recheckScenarios(stage: Stage) {
  /** Pauses on a purchase at $240. `setPrice` changes the price from another session of the same user. */
  async function pausedPurchase() {
    const chat = converse(stage, [call('buy')]);
    const setPrice = (price: number) => converse(stage, [call('set', { 'user:price': price })], chat.user).ask();
    await setPrice(240);
    const run = await chat.ask();
    expect(run.tools).toMatchObject([{ facts: { Price: 240 } }]);
    await eventually(async () => expect(await chat.mailedTo()).toEqual([CFO, CONTROLLER]));
    return { chat, run, setPrice };
  }

  test('facts moved during the pause, so people are asked again and the call runs once', async () => {
    const { chat, run, setPrice } = await pausedPurchase();
    await setPrice(900);
    const again = await chat.decide(CFO, run, true);
    expect(again.request_id).not.toBe(run.request_id);
    expect(again.tools).toMatchObject([
      { asked_again: 'facts', previous_facts: { Price: 240 }, facts: { Price: 900 }, votes: [] },
    ]);
    await eventually(async () => expect(await chat.mailedTo()).toEqual([CFO, CFO, CONTROLLER, CONTROLLER]));
    // The first approval, sent once more, says nothing about the new price.
    expect(await chat.decide(CFO, run, true)).toMatchObject({ request_id: again.request_id });
    expect(chat.ran()).toEqual([]);

    expect(await chat.decide(CONTROLLER, again, true)).toMatchObject({ status: 'complete' });
    expect(chat.effects()).toMatchObject([{ name: 'buy', by: [CONTROLLER] }]);
  });

  test('a gate function that now denies stops an approved call', async () => {
    const { chat, run, setPrice } = await pausedPurchase();
    await setPrice(24_000);
    expect(await chat.decide(CFO, run, true)).toMatchObject({ status: 'complete' });
    expect(chat.told()).toMatchObject([{ status: 'denied', reason: expect.stringContaining('Too expensive') }]);
    expect(chat.ran()).toEqual([]);
  });

  test('an edit that the schema transforms is stored with no vote, and then confirmed', async () => {
    const chat = converse(stage, [call('pay_cents', { amount: 90 })]);
    const run = await chat.ask();
    expect(run.tools).toMatchObject([{ args: { amount: 9_000 } }]);
    const edited = await chat.decide(CFO, run, { approved: true, args: { amount: 4_000 } });
    expect(edited).toMatchObject({
      status: 'pending_approval',
      tools: [{ args: { amount: 400_000 }, edited_by: CFO, votes: [] }],
    });
    expect(chat.ran()).toEqual([]);

    expect(await chat.decide(CFO, run, { id: edited.tools[0].id, approved: true })).toMatchObject({
      status: 'complete',
    });
    expect(chat.effects()).toMatchObject([{ args: { amount: 400_000 }, by: [CFO] }]);
  });
}
