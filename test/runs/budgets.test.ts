import { defineAgent, defineTool } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { callsTool, callsTools, says, scriptedModel } from 'countersign-cdk/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { APPROVERS, CFO, CONTROLLER, COUNSEL, openShop, recorder, until } from '../support/shop.js';

const DAILY = { name: 'refunds', max: 500, windowSeconds: 86_400, amount: ({ dollars }) => dollars };
const FINANCE = { approvers: 'finance' };

/** A shop whose prompts are the amounts to pay, such as "99 99". */
async function paying(budget = {}, options = {}) {
  const { tool, ran } = recorder();
  const reply = ({ messages }) => {
    const last = messages.at(-1);
    if (last.role !== 'user') return says('Done.');
    return callsTools(...last.text.split(' ').map((text) => callsTool('pay', { dollars: Number(text) })));
  };
  const model = { id: 'payer', generate: (request) => scriptedModel([reply]).generate({ ...request, replyCount: 0 }) };
  const shop = await openShop([], { model, tools: [tool('pay', { budgets: [{ ...DAILY, ...budget }], ...options })] });
  let sessions = 0;
  return {
    shop,
    pay: (amounts, user = 'local') => shop.ask(String(amounts), `s${++sessions}`, user),
    paid: () => ran.map(([, args]) => args.dollars),
  };
}

describe('a hard limit', () => {
  test('lets exactly what fits through when forty sessions race, and deleting them frees nothing', async () => {
    const { shop, pay, paid } = await paying();
    const runs = await Promise.all(Array.from({ length: 40 }, () => pay(99)));
    expect(paid()).toEqual(Array(5).fill(99));
    for (const { session_id } of runs) await shop.client.deleteSession(session_id);
    await shop.restart();
    await pay('6 5');
    await pay(5);
    expect(paid().slice(5)).toEqual([5]);
  });

  test('denies as a policy, and names the budget', async () => {
    const { shop, pay } = await paying();
    await pay(501);
    expect((await shop.events('s1')).find(({ type }) => type === 'call_finished')).toMatchObject({
      status: 'denied',
      denied_by: 'policy',
      budget: 'refunds',
      reason: 'pay would pass the limit of the budget "refunds"',
    });
  });

  test('counts an amount for its window and a good minute more', async () => {
    const { shop, pay, paid } = await paying();
    await pay(300);
    shop.clock.advance(3_600);
    await pay(200);
    shop.clock.advance(86_400 - 3_600 + 64);
    await pay(1);
    shop.clock.advance(1);
    await pay(301);
    await pay(300);
    expect(paid()).toEqual([300, 200, 300]);
  });

  test('adds decimals exactly, and never resets with no window', async () => {
    const { shop, pay, paid } = await paying({ max: 0.3, windowSeconds: undefined });
    await pay('0.1 0.2');
    shop.clock.advance(1e9);
    await pay('0.000001');
    expect(paid()).toEqual([0.1, 0.2]);
  });

  test('keeps a total for each key, and stores no key', async () => {
    const { shop, pay, paid } = await paying({ per: (_, ctx) => `KEY-${ctx.userId}` });
    for (const user of ['a', 'b', 'a']) await pay(400, user);
    expect(paid()).toEqual([400, 400]);
    expect(JSON.stringify(await shop.events('s1', 'a'))).not.toContain('KEY-');
  });

  test('is a rate limit with no amount, and is shared by name', async () => {
    const { tool, names } = recorder();
    const budgets = [{ name: 'mail', max: 2 }];
    const script = [callsTool('a'), callsTool('b'), callsTool('a'), says('.')];
    await (await openShop(script, { tools: [tool('a', { budgets }), tool('b', { budgets })] })).ask();
    expect(names()).toEqual(['a', 'b']);
  });

  test.each([
    { amount: () => -1 },
    { amount: () => Number.NaN },
    { amount: () => '5' },
    { amount: () => Promise.reject(new Error('down')) },
    { per: () => undefined },
  ])('denies a call that it cannot measure (%#)', async (budget) => {
    const { shop, pay, paid } = await paying(budget);
    await pay(1);
    expect(paid()).toEqual([]);
    expect(shop.logs.filter(({ level }) => level)).toMatchObject([{ metric: 'HooksFailed' }]);
  });

  test('mails nobody about a call that it would deny, and holds nothing for a pending one', async () => {
    const { shop, pay, paid } = await paying({}, { requireConfirmation: { ...FINANCE, allowEdit: true } });
    expect([(await pay(501)).status, await shop.mailedTo()]).toEqual(['complete', []]);
    const [first, second] = [await pay(400), await pay(400)];
    expect(second.tools[0].budgets).toEqual([
      { name: 'refunds', spent: 0, asked: 400, max: 500, window_seconds: 86_400 },
    ]);
    expect((await shop.decide(CFO, first, { approved: true, args: { dollars: 600 } })).code).toBe(403);
    await shop.decide(CFO, second, true);
    await shop.decide(CFO, first, true);
    expect(paid()).toEqual([400]);
  });

  test('gets back the amount of a call that threw, and of one that another budget refused', async () => {
    const execute = ({ dollars }) => (dollars === 499 ? Promise.reject(new Error('Declined')) : 'ok');
    const budgets = [DAILY, { name: 'large', max: 0, amount: ({ dollars }) => Number(dollars === 498) }];
    const { pay, paid } = await paying({}, { execute, budgets });
    for (const dollars of [499, 498, 500, 1]) await pay(dollars);
    expect(paid()).toEqual([499, 500]);
  });

  test('charges a call that starts again after a crash once', async () => {
    let starts = 0;
    const execute = () => (++starts === 1 ? new Promise(() => {}) : 'ok');
    const { shop, pay, paid } = await paying({}, { idempotent: true, execute });
    const { body } = await shop.http('POST', '/agent/run?wait=0', { prompt: '300' });
    await until(() => expect(starts).toBe(1));
    await shop.restart(undefined, {}, 600);
    await shop.end(body);
    await pay('200 1');
    expect(paid()).toEqual([300, 300, 200]);
  });
});

describe('a limit with over', () => {
  test('asks about the excess alone, and an approved excess counts', async () => {
    const { shop, pay, paid } = await paying({ over: FINANCE });
    const run = await pay('450 100');
    expect(run.tools).toMatchObject([{ approvers: 'finance', budgets: [{ spent: 450, asked: 100, excess: true }] }]);
    expect((await shop.local.outbox())[0]!.text).toContain(
      'OVER BUDGET refunds: spent 450, asked 100, limit 500 per day',
    );
    await shop.decide(CFO, run, true);
    expect(paid()).toEqual([450, 100]);
    expect((await pay(1)).tools).toMatchObject([{ budgets: [{ spent: 550, excess: true }] }]);
  });

  test('shares one request with a gate of the same group, on the stricter terms of both', async () => {
    const { shop, pay, paid } = await paying(
      { over: { ...FINANCE, quorum: 2 } },
      { requireConfirmation: () => FINANCE },
    );
    const run = await pay(600);
    expect(await shop.decide(CFO, run, true)).toMatchObject({ request_id: run.request_id });
    expect(await shop.decide(CONTROLLER, run, true)).toMatchObject({ status: 'complete' });
    expect(paid()).toEqual([600]);
  });

  test("asks another group after the gate's, and needs both", async () => {
    let decidedBy;
    const execute = (_, ctx) => ({ decidedBy } = ctx.approval);
    const { shop, pay } = await paying(
      { over: { approvers: 'legal' } },
      { requireConfirmation: () => FINANCE, execute },
    );
    const run = await pay(600);
    expect(run.tools[0].budgets[0].excess).toBeUndefined();
    await shop.decide(CFO, run, true);
    const again: any = await shop.client.getRun(run);
    expect(again.tools).toMatchObject([{ approvers: 'legal', asked_again: 'budget', budgets: [{ excess: true }] }]);
    await shop.decide(COUNSEL, again, true);
    expect(decidedBy).toEqual([CFO, COUNSEL]);
  });

  test('does not take an approval that showed no excess for one', async () => {
    const { shop, pay, paid } = await paying({ over: FINANCE }, { requireConfirmation: FINANCE });
    const [first, second] = [await pay(400), await pay(400)];
    await shop.decide(CFO, first, true);
    expect((await shop.decide(CFO, second, true)).tools).toMatchObject([{ budgets: [{ spent: 400, excess: true }] }]);
    expect(paid()).toEqual([400]);
  });

  test('asks again after an edit', async () => {
    const { shop, pay, paid } = await paying({ over: { ...FINANCE, allowEdit: true } });
    const again = await shop.decide(CFO, await pay(600), { approved: true, args: { dollars: 9000 } });
    expect([again.tools[0].budgets, paid()]).toMatchObject([[{ asked: 9000, excess: true }], []]);
  });

  test('does not stand in for a gate that fails when the call is about to run', async () => {
    let isDown = false;
    const requireConfirmation = () => (isDown ? Promise.reject(new Error('down')) : false);
    const { shop, pay, paid } = await paying({ over: FINANCE }, { requireConfirmation });
    const run = await pay(600);
    isDown = true;
    expect([(await shop.decide(CFO, run, true)).status, paid()]).toEqual(['complete', []]);
  });

  test.each([FINANCE, { deny: 'No' }])(
    'does not ask about a call that a smaller amount would have had skipped (%#)',
    async (gate) => {
      const { tool, names } = recorder();
      const tools = [
        tool('sign', { requireConfirmation: gate }),
        tool('pay', { budgets: [{ ...DAILY, over: FINANCE }] }),
      ];
      const shop = await openShop([callsTools(callsTool('sign'), callsTool('pay', { dollars: 600 })), says('.')], {
        tools,
      });
      const run = await shop.ask();
      if (gate === FINANCE) await shop.decide(CFO, run, false);
      expect([names(), shop.told()]).toMatchObject([[], [{ status: 'denied' }, { status: 'skipped' }]]);
    },
  );

  test('shows with each excess what the calls before it have spent', async () => {
    const { shop, pay } = await paying({ over: FINANCE });
    expect((await shop.decide(CFO, await pay('600 700'), true)).tools).toMatchObject([
      { budgets: [{ spent: 600, asked: 700 }] },
    ]);
  });

  test('is granted neither by a policy nor by a remembered approval', async () => {
    const policy = await paying({ over: FINANCE }, { requireConfirmation: { approve: 'Fine' } });
    expect((await policy.pay(600)).status).toBe('pending_approval');
    const gate = { ...FINANCE, allowRemember: true };
    const { shop, pay, paid } = await paying({ over: gate }, { requireConfirmation: () => gate });
    await shop.decide(CFO, await pay(1), { approved: true, remember: true });
    const run = await shop.ask('600', 's1');
    expect(run.tools).toMatchObject([{ budgets: [{ excess: true }] }]);
    await shop.decide(CFO, run, true);
    expect([(await shop.ask('601', 's1')).status, paid()]).toEqual(['pending_approval', [1, 600]]);
  });
});

describe('a bad definition stops the start', () => {
  const toolWith = (name, options) =>
    defineTool({
      name,
      description: '',
      parameters: z.object({ payee: z.object({ iban: z.string() }) }),
      execute() {},
      ...options,
    });
  const start = async (...options) => {
    const tools = options.map((each, index) => toolWith(`t${index}`, each));
    await (
      await startLocal({ agent: defineAgent({ name: 'a', model: scriptedModel([]), tools }), approvers: APPROVERS })
    ).close();
  };

  test.each([
    [
      /max 500.* in tool "t0", but max 900.*define it once/,
      { budgets: [DAILY] },
      { budgets: [{ ...DAILY, max: 900 }] },
    ],
    [/no per in tool "t0", but .* a per/, { budgets: [DAILY] }, { budgets: [{ ...DAILY, per: () => '' }] }],
    [/lists the budget "refunds" twice/, { budgets: [DAILY, DAILY] }, {}],
    [/has the option "window"/, { budgets: [{ name: 'a', max: 1, window: 60 }] }, {}],
    [/sets max to -1/, { budgets: [{ name: 'a', max: -1 }] }, {}],
    [/over asks nobody/, { budgets: [{ ...DAILY, over: { approve: 'Fine' } }] }, {}],
    [/budget "refunds".* group "directros"/, { budgets: [{ ...DAILY, over: { approvers: 'directros' } }] }, {}],
    [/"payee.ibna" as sensitive.*expected one of iban/, { sensitive: ['payee.ibna'] }, {}],
    [/"payee.iban.x" as sensitive/, { sensitive: ['payee.iban.x'] }, {}],
  ])('%s', async (message, first, second) => {
    await expect(start(first, second)).rejects.toThrow(message);
  });
});

test.each([
  [/windowSeconds 86400.* in tool "own", but .*windowSeconds 1 /, { budgets: [{ ...DAILY, windowSeconds: 1 }] }],
  [/"ibna" as sensitive/, { parameters: z.object({ iban: z.string() }), sensitive: ['ibna'] }],
])('a bad definition in a toolset fails the run: %s', async (message, options) => {
  const { tool } = recorder();
  const tools = [tool('own', { budgets: [DAILY] }), { name: 'set', load: async () => [tool('loaded', options)] }];
  const { body } = await (await openShop([says('.')], { tools })).http('POST', '/agent/run', { prompt: 'Go' });
  expect(body.error).toEqual({ code: 'tools_unavailable', message: expect.stringMatching(message) });
});
