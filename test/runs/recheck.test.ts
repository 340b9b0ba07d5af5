import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { describe, expect, test } from 'vitest';
import { CFO, CONTROLLER, COUNSEL, openShop, recorder } from '../support/shop.js';

const FINANCE = { approvers: 'finance' };

async function paused(options, script = [callsTool('pay', { order: 'A17' }), says('Done.')]) {
  const { tool, ran } = recorder();
  const shop = await openShop(script, { tools: [tool('pay', { requireConfirmation: FINANCE, ...options })] });
  return { shop, ran, tool, run: await shop.ask() };
}

describe('facts', () => {
  test('are stored with the request in format 2, and the call runs if they still hold', async () => {
    const { shop, ran, run } = await paused({ facts: ({ order }) => ({ Order: order, Total: 620, Paid: true }) });
    expect(run.tools[0].facts).toEqual({ Order: 'A17', Total: 620, Paid: true });
    await shop.restart();
    expect(await shop.decide(CFO, run, true)).toMatchObject({ status: 'complete' });
    expect(ran).toHaveLength(1);
    expect((await shop.events()).filter(({ v }) => v !== 1)).toMatchObject([{ type: 'approval_requested', v: 2 }]);
  });

  test('that moved send the call back to people, with a whole new deadline', async () => {
    let total = 240;
    const { shop, ran, run } = await paused({
      requireConfirmation: { ...FINANCE, timeoutSeconds: 100, hint: 'Look' },
      facts: () => ({ Total: total }),
      preview: () => `Pay ${total}`,
    });
    total = 24_000;
    shop.clock.advance(60);
    const again = await shop.decide(CFO, run, true);
    expect(again.request_id).not.toBe(run.request_id);
    expect(again.expires_at).toBe('2030-01-01T00:02:40.000Z');
    expect(again.tools).toMatchObject([
      { facts: { Total: 24_000 }, previous_facts: { Total: 240 }, asked_again: 'facts', preview: 'Pay 24000' },
    ]);
    expect(again.tools).toMatchObject([{ hint: 'Look', votes: [] }]);
    expect(await shop.mailedTo()).toEqual([CFO, CONTROLLER, CFO, CONTROLLER]);
    // The first approval, sent once more, says nothing about the new facts.
    expect(await shop.decide(CFO, run, true)).toMatchObject({ request_id: again.request_id });
    expect(ran).toEqual([]);
    await shop.restart();
    expect(await shop.decide(CONTROLLER, again, true)).toMatchObject({ status: 'complete' });
    expect(ran).toHaveLength(1);
    const [first] = (await shop.client.getRequest(run.request_id)).tools;
    expect([first!.asked_again_in, first!.result]).toEqual([again.request_id, undefined]);
    expect((await shop.client.getRequest(again.request_id)).tools).toMatchObject([{ result: 'ok' }]);
  });

  test('that never stand still deny the call after three askings', async () => {
    let reads = 0;
    const { shop, ran, run } = await paused({ facts: () => ({ Reads: ++reads }) });
    const third = await shop.decide(CFO, await shop.decide(CFO, run, true), true);
    expect(third.status).toBe('pending_approval');
    expect(await shop.decide(CFO, third, true)).toMatchObject({ status: 'complete' });
    expect(ran).toEqual([]);
    expect(shop.told()).toMatchObject([{ status: 'denied', reason: expect.stringContaining('approved 3 times') }]);
  });

  test.each([
    ['throw', () => Promise.reject(new Error('password hunter2')), /hunter2/],
    ['are not returned', () => undefined, /returned undefined/],
    ['hold an object', () => ({ Order: { id: 1 } }), /fact "Order" is/],
    ['hold NaN', () => ({ Total: Number.NaN }), /is NaN/],
    ['are too long', () => ({ Text: 'x'.repeat(20_000) }), /the limit is 16384/],
  ])('that %s stop the call before anyone is asked', async (_, facts, detail) => {
    const { shop, ran, run } = await paused({ facts });
    expect([run.status, ran, await shop.mailedTo()]).toEqual(['complete', [], []]);
    expect(shop.told()).toEqual([
      { status: 'error', error: "The facts of pay could not be read; the operator's log says why" },
    ]);
    expect(shop.logs.find(({ level }) => level).error).toMatch(detail);
  });

  test('that cannot be read again stop an approved call', async () => {
    let reads = 0;
    const { shop, ran, run } = await paused({ facts: () => (++reads > 1 ? Promise.reject(new Error('down')) : {}) });
    await shop.decide(CFO, run, true);
    expect([ran, shop.told()[0].status]).toEqual([[], 'error']);
  });

  test('are not compared for a request that was stored without any', async () => {
    const { shop, ran, run, tool } = await paused({});
    await shop.restart({ tools: [tool('pay', { requireConfirmation: FINANCE, facts: () => ({ Total: 1 }) })] });
    expect(await shop.decide(CFO, run, true)).toMatchObject({ status: 'complete' });
    expect(ran).toHaveLength(1);
  });

  test('keep an edit when they move, and the model is still told of it', async () => {
    let total = 1;
    const gate = { ...FINANCE, allowEdit: true, quorum: 2 };
    const { shop, ran, run } = await paused({ requireConfirmation: gate, facts: () => ({ Total: total }) });
    const edited = await shop.decide(CFO, run, { approved: true, args: { order: 'A18' } });
    total = 2;
    const again = await shop.decide(CONTROLLER, run, { id: edited.tools[0].id, approved: true });
    await shop.decide(CFO, again, true);
    await shop.decide(CONTROLLER, again, true);
    expect(ran).toEqual([['pay', { order: 'A18' }]]);
    expect(shop.told()).toMatchObject([{ edited_arguments: { order: 'A18' } }]);
  });

  describe('of a batch', () => {
    const spend = ({ dollars }, ctx) => {
      const before = ctx.state.get('spent') ?? 0;
      ctx.state.set('spent', before + dollars);
      return { Spent: before };
    };
    const batch = () =>
      paused({ facts: spend, execute: spend, preview: (_, ctx) => `After ${ctx.state.get('spent') ?? 0}` }, [
        callsTools(...[1, 10, 100].map((dollars) => callsTool('pay', { dollars }))),
        says('Done.'),
      ]);

    test('see what the earlier calls would do, so that approving all asks once', async () => {
      const { shop, run } = await batch();
      expect(run.tools.map(({ facts, preview }) => `${facts.Spent}, ${preview}`)).toEqual([
        '0, After 0',
        '1, After 1',
        '11, After 11',
      ]);
      expect((await shop.client.getSession('s')).state).toEqual({});
      expect(await shop.decide(CFO, run, true, true, true)).toMatchObject({ status: 'complete' });
      expect((await shop.client.getSession('s')).state).toEqual({ spent: 111 });
    });

    test('ask again about a call that rested on a denied one', async () => {
      const { shop, run, ran } = await batch();
      const again = await shop.decide(CFO, run, true, false, true);
      expect(again.tools).toMatchObject([
        { args: { dollars: 100 }, facts: { Spent: 1 }, previous_facts: { Spent: 11 } },
      ]);
      expect(ran).toHaveLength(1);
    });
  });
});

describe('a gate function that is asked again', () => {
  async function answering(second, first: object = FINANCE) {
    let asked = 0;
    const opened = await paused({ requireConfirmation: () => (++asked === 1 ? first : second()) });
    return { ...opened, asked: () => asked };
  }

  test('holds a total across the calls of one reply', async () => {
    const { shop, ran, run } = await paused(
      {
        requireConfirmation: ({ dollars }, ctx) =>
          (ctx.state.get('paid') ?? 0) + dollars > 1000 ? { deny: 'Over the total' } : FINANCE,
        execute: ({ dollars }, ctx) => ctx.state.set('paid', (ctx.state.get('paid') ?? 0) + dollars),
      },
      [callsTools(...[1, 2, 3].map(() => callsTool('pay', { dollars: 800 }))), says('Done.')],
    );
    await shop.decide(CFO, run, true, true, true);
    expect(ran).toEqual([['pay', { dollars: 800 }]]);
    const refused = { status: 'denied', reason: 'Over the total' };
    expect(shop.told()).toEqual([null, refused, refused]);
  });

  test.each([
    ['a denial', { deny: 'The price is now 24,000' }],
    ['a group that does not exist', { approvers: 'directros' }],
  ])('stops the call with %s', async (_, answer) => {
    const { shop, ran, run } = await answering(() => answer);
    expect(await shop.decide(CFO, run, true)).toMatchObject({ status: 'complete' });
    expect(ran).toEqual([]);
    expect((await shop.client.getRequest(run.request_id)).tools).toMatchObject([{ result: 'denied' }]);
  });

  test.each([
    ['another group', { approvers: 'legal' }, [COUNSEL]],
    ['a larger quorum', { approvers: 'finance', quorum: 2 }, [CFO, CONTROLLER]],
  ])('asks again for %s', async (_, terms, voters) => {
    const { shop, ran, run } = await answering(() => terms);
    await shop.decide(CFO, run, true);
    const again: any = await shop.client.getRun(run);
    expect(again.tools).toMatchObject([{ ...terms, asked_again: 'gate', votes: [] }]);
    for (const voter of voters) {
      expect(ran).toEqual([]);
      await shop.decide(voter, again, true);
    }
    expect(ran).toHaveLength(1);
  });

  test.each([
    ['false', () => false],
    ['an approval', () => ({ approve: 'Fine' })],
    ['nonsense', () => 7],
    ['a throw', () => Promise.reject(new Error('down'))],
    ['another hint', () => ({ ...FINANCE, hint: 'New' })],
  ])('leaves the decision standing with %s', async (_, second) => {
    const { shop, ran, run, asked } = await answering(second);
    expect(await shop.decide(CFO, run, true)).toMatchObject({ status: 'complete' });
    expect([asked(), ran.length]).toEqual([2, 1]);
  });

  test('cannot lower the quorum of a call whose facts moved', async () => {
    let reads = 0;
    const { shop, run } = await paused({
      requireConfirmation: () => ({ ...FINANCE, quorum: reads === 0 ? 2 : 1 }),
      facts: () => ({ Reads: ++reads }),
    });
    await shop.decide(CFO, run, true);
    expect((await shop.decide(CONTROLLER, run, true)).tools).toMatchObject([{ quorum: 2, asked_again: 'facts' }]);
  });

  test('is not asked about a call that people denied', async () => {
    const { shop, ran, run, asked } = await answering(() => false);
    await shop.decide(CFO, run, false);
    expect([asked(), ran]).toEqual([1, []]);
  });
});

test('a fixed gate that a deploy tightened leaves the decision standing', async () => {
  const { shop, ran, run, tool } = await paused({});
  await shop.restart({ tools: [tool('pay', { requireConfirmation: { deny: 'Never' } })] });
  await shop.decide(CFO, run, true);
  expect(ran).toHaveLength(1);
});
