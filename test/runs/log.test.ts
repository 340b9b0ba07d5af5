import { OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { CFO, COUNSEL, openShop, recorder, until } from '../support/shop.js';
import { startReceiver } from '../support/webhook-receiver.js';

const AUDITOR = 'audit@example.com';
const FINANCE = { approvers: 'finance' };
const gate = ({ dollars }) =>
  dollars > 1000 ? { deny: 'Too much' } : dollars >= 100 && { ...FINANCE, allowEdit: true };
const pay = (dollars) => callsTool('pay', { dollars });

async function audited(script, toolOptions = {}, options = {}) {
  const { tool, ran } = recorder();
  const tools = [tool('pay', { requireConfirmation: gate, ...toolOptions }), tool('look')];
  const shop = await openShop(script, { tools }, { auditors: [AUDITOR], ...options });
  const rows = async (query = {}): Promise<any[]> => (await shop.local.clientFor(AUDITOR).logPage(query)).calls.slice();
  const resolve = (user, { id }, took_effect, note = 'Asked the bank') =>
    shop.http('POST', `/agent/log/${id}/resolve`, { took_effect, note }, { 'x-countersign-user': user });
  return { shop, ran, rows, resolve };
}

describe('the log', () => {
  const script = [callsTool('look'), pay(50), pay(5000), pay(900), says('.')];

  test('has a row for each call of a gated tool and each gate run, with the hash of its latest event', async () => {
    const { shop, rows } = await audited(script);
    const run = await shop.ask();
    expect((await rows()).at(-1)).toMatchObject({ status: 'pending', request_id: run.request_id, decided_by: [] });
    await shop.decide(CFO, run, { approved: true, args: { dollars: 400 } });
    shop.clock.advance(1);
    await shop.decide(COUNSEL, await shop.client.openGate({ name: 'deploy', approvers: 'legal' }), false);
    const all = await rows();
    expect(all).toMatchObject([
      {
        name: 'pay',
        args: { dollars: 50 },
        gate: 'free',
        status: 'ok',
        decided_by: [],
        requester: 'local',
        run_id: run.run_id,
      },
      { args: { dollars: 5000 }, gate: 'deny', status: 'denied', reason: 'Too much' },
      { args: { dollars: 400 }, input: { dollars: 900 }, gate: 'ask', status: 'ok', decided_by: [CFO], edited_by: CFO },
      { kind: 'gate', name: 'deploy', status: 'denied', decided_by: [COUNSEL] },
    ]);
    const trail = await shop.events('s', AUDITOR);
    expect(all[2].journal_hash).toBe(trail.findLast(({ type }) => type === 'call_finished').hash);
  });

  test('keeps the calls of one long session in order, page by page, and filters them', async () => {
    const amounts = Array.from({ length: 12 }, (_, index) => index + 1);
    const { shop, rows } = await audited([callsTools(...amounts.map(pay)), ...amounts.map(pay), pay(100), says('.')]);
    await shop.decide(CFO, await shop.ask(), true);
    const seen: any[] = [];
    for (let cursor: any = ''; cursor !== null; ) {
      const page = await shop.local.clientFor(AUDITOR).logPage({ cursor, limit: 7 });
      seen.push(...page.calls.map(({ args }) => args.dollars));
      cursor = page.next_cursor;
    }
    expect(seen).toEqual([...amounts, ...amounts, 100]);
    const count = async (query) => (await rows(query)).length;
    expect(await count({ decidedBy: 'CFO@example.com', tool: 'pay', status: 'ok' })).toBe(1);
    expect([await count({ since: '2030-01-01' }), await count({ until: '2030-01-01' })]).toEqual([25, 0]);
    expect([await count({ tool: 'look' }), await count({ sessionId: 's' })]).toEqual([0, 25]);
    await expect(rows({ since: '01/02/2030' })).rejects.toThrow(/expected a date such as/);
    await expect(rows({ decided_by: CFO })).rejects.toThrow(/no filter "decided_by"/);
  });

  test('is for auditors alone, who cannot decide', async () => {
    const { shop } = await audited([pay(900)]);
    const run = await shop.ask();
    for (const user of ['local', CFO])
      await expect(shop.local.clientFor(user).logPage()).rejects.toMatchObject({ status: 403 });
    await expect(shop.events('s', CFO)).rejects.toMatchObject({ status: 404 });
    expect((await shop.decide(AUDITOR, run, true)).code).toBe(404);
  });

  test('outlives a deleted session, for logKeepDays', async () => {
    const { shop, rows } = await audited([pay(50), says('.')], {}, { logKeepDays: 30 });
    await shop.ask();
    await shop.client.deleteSession('s');
    await shop.restart(undefined, {}, 29 * 86_400);
    expect(await rows()).toMatchObject([{ status: 'ok', args: { dollars: 50 } }]);
    shop.clock.advance(2 * 86_400);
    expect(await rows()).toEqual([]);
  });

  test('takes in the sessions from before there were auditors', async () => {
    const { shop, rows } = await audited(script, {}, { auditors: [] });
    await shop.decide(CFO, await shop.ask(), true);
    await expect(rows()).rejects.toThrow(/set auditors/);
    await shop.restart(undefined, { auditors: [AUDITOR] });
    expect((await rows()).map(({ status }) => status)).toEqual(['ok', 'denied', 'ok']);
  });
});

describe('an unknown outcome', () => {
  const budgets = [{ name: 'refunds', max: 500, amount: ({ dollars }) => dollars }];
  const lost = () => Promise.reject(new OutcomeUnknownError('The line dropped'));
  const script = [pay(400), says('.'), pay(401), says('.')];

  async function unknown(options = {}) {
    const opened = await audited(script, { budgets, execute: lost }, options);
    await opened.shop.decide(CFO, await opened.shop.ask(), true);
    const [row] = await opened.rows({ unresolved: true });
    return { ...opened, row, fitsAgain: async () => (await opened.shop.ask()).status === 'pending_approval' };
  }

  test('is announced and mailed to its approver, who can resolve it as without effect, once', async () => {
    const receiver = await startReceiver();
    onTestFinished(() => receiver.close());
    const { shop, row, rows, resolve, fitsAgain } = await unknown({ webhooks: [receiver.url] });
    await until(async () =>
      expect((await shop.local.outbox()).slice(2)).toMatchObject([
        { to: CFO, subject: 'Outcome unknown: pay', text: expect.stringContaining(`countersign resolve ${row.id}`) },
      ]),
    );
    expect([(await resolve(COUNSEL, row, false)).status, (await resolve(CFO, row, false, ' ')).status]).toEqual([
      404, 400,
    ]);
    expect(await resolve(CFO, row, false)).toMatchObject({
      status: 200,
      body: { resolution: { by: CFO, took_effect: false } },
    });
    expect([(await resolve(CFO, row, false)).status, (await resolve(AUDITOR, row, true)).status]).toEqual([200, 409]);
    expect((await shop.events()).filter(({ type }) => type === 'outcome_resolved')).toMatchObject([
      { note: 'Asked the bank' },
    ]);
    expect([await rows({ unresolved: true }), await fitsAgain()]).toEqual([[], true]);
    const types = () =>
      receiver.deliveries.map(({ body }) => JSON.parse(body).type).filter((type) => type.startsWith('call.'));
    await until(() => expect(types()).toEqual(['call.unknown', 'call.resolved']));
  });

  test('keeps its amount when it took effect, and its requester cannot say that it had none', async () => {
    const { row, resolve, fitsAgain } = await unknown({
      auditors: [AUDITOR, { email: 'me@example.com', principals: ['local'] }],
    });
    expect([(await resolve('local', row, false)).status, (await resolve(AUDITOR, row, true)).status]).toEqual([
      403, 200,
    ]);
    expect(await fitsAgain()).toBe(false);
  });

  test('can be resolved after its session is deleted', async () => {
    const { shop, row, rows, resolve, fitsAgain } = await unknown();
    await shop.client.deleteSession('s');
    expect((await resolve(AUDITOR, row, false)).status).toBe(200);
    expect([(await rows())[0].resolution.by, await fitsAgain()]).toEqual([AUDITOR, true]);
  });

  test('is not freed by the timeout of a call whose run was cancelled', async () => {
    let isRunning = false;
    const execute = () => new Promise(() => (isRunning = true));
    const { shop, rows, resolve } = await audited(script, { budgets, execute, timeoutSeconds: 5 });
    const run = await shop.ask();
    const decided = shop.decide(CFO, run, true);
    await until(() => expect(isRunning).toBe(true));
    await shop.client.cancel(run.run_id);
    await decided;
    shop.clock.advance(5);
    await until(async () => expect(await rows()).toMatchObject([{ late_status: 'unknown' }]));
    expect((await resolve(CFO, (await rows())[0], false)).body.error.code).toBe('may_be_running');
  });

  test.each([true, false])(
    'is not freed while the tool may run, and a late success counts (resolved first: %s)',
    async (isFirst) => {
      let finish;
      const execute = () => new Promise((resolve) => (finish = resolve));
      const { shop, rows, resolve } = await audited(script, { budgets, execute, timeoutSeconds: 5 });
      const run = await shop.ask();
      const decided = shop.decide(CFO, run, true);
      await until(() => expect(finish).toBeDefined());
      shop.clock.advance(5);
      await decided;
      const [row] = await rows();
      expect((await resolve(CFO, row, false)).body.error.code).toBe('may_be_running');
      shop.clock.advance(60);
      if (isFirst) expect((await resolve(CFO, row, false)).status).toBe(200);
      finish();
      await until(async () => expect(await rows()).toMatchObject([{ late_status: 'ok' }]));
      if (!isFirst) expect((await resolve(CFO, row, false)).body.error.code).toBe('succeeded_late');
      expect((await shop.ask()).status).toBe('complete');
    },
  );
});

test('a failure after approval is mailed to those who approved, and cannot be resolved', async () => {
  const { shop, rows, resolve } = await audited([pay(400), says('.')], {
    execute: () => Promise.reject(new Error('Declined')),
  });
  await shop.decide(CFO, await shop.ask(), true);
  await until(async () =>
    expect((await shop.local.outbox()).slice(2)).toMatchObject([
      { to: CFO, text: expect.stringContaining('| Declined') },
    ]),
  );
  expect((await resolve(CFO, (await rows())[0], false)).body.error.code).toBe('not_unknown');
});

test('a sensitive value reaches the deciders and the trail, and no other output', async () => {
  const MARKER = 'DE89MARKER0532013000';
  const receiver = await startReceiver();
  onTestFinished(() => receiver.close());
  const payee = z.object({ iban: z.string(), name: z.string() });
  const call = (dollars, more = {}) =>
    callsTool('pay', { dollars, payees: [{ iban: MARKER, name: 'Shop' }], memo: `To ${MARKER}`, ...more });
  const script = [call(5000), call('ten', { ibna: MARKER }), call(1), call(2), call(400), call(500), says('.')];
  const { shop, rows, resolve } = await audited(
    script,
    {
      parameters: z.object({ dollars: z.number(), payees: z.array(payee), memo: z.string() }),
      sensitive: ['payees.iban'],
      budgets: [{ name: 'payee', max: 10_000, per: ({ payees }) => payees[0].iban }],
      requireConfirmation({ dollars }) {
        if (dollars === 1) throw new Error(MARKER);
        return dollars > 1000
          ? { deny: MARKER }
          : dollars >= 100 && { ...FINANCE, hint: MARKER, remindAfterSeconds: 60 };
      },
      facts: () => ({ Account: MARKER }),
      preview: () => MARKER,
      execute: ({ dollars }) => Promise.reject(dollars === 400 ? new Error(MARKER) : new OutcomeUnknownError(MARKER)),
    },
    { webhooks: [receiver.url], slack: `${receiver.url}/slack` },
  );
  const run = await shop.ask(`Pay ${MARKER}`);
  const [mail] = await shop.local.outbox();
  expect(String((await shop.http('GET', mail!.link)).bytes)).toContain(MARKER);
  expect(JSON.stringify([await shop.local.clientFor(CFO).approvals()])).toContain(MARKER);
  const second = await shop.decide(CFO, run, { approved: true, reason: MARKER });
  shop.clock.advance(60);
  await until(async () => expect((await shop.local.outbox()).at(-1)!.subject).toMatch(/^Reminder/));
  await shop.decide(CFO, second, true);
  await resolve(CFO, (await rows()).at(-1), true, `The bank credited ${MARKER}`);
  await until(() =>
    expect(receiver.deliveries.filter(({ body }) => /call.resolved|outcome resolved/.test(body))).toHaveLength(2),
  );
  expect((await rows()).at(-1).args).toEqual({
    dollars: 500,
    payees: [{ iban: '[masked]', name: 'Shop' }],
    memo: '[masked]',
  });
  const outputs = { mail: await shop.local.outbox(), posts: receiver.deliveries, lines: shop.logs, log: await rows() };
  for (const [name, output] of Object.entries(outputs))
    expect([name, JSON.stringify(output).includes('MARKER')]).toEqual([name, false]);
  expect([outputs.log.length, JSON.stringify(await shop.events('s', AUDITOR)).includes(MARKER)]).toEqual([6, true]);
});

test('a sensitive value stays masked in a memo after an edit has replaced it', async () => {
  const memo = 'To DE89MARKER';
  const { shop, rows } = await audited([callsTool('pay', { dollars: 600, iban: 'DE89MARKER', memo }), says('.')], {
    sensitive: ['iban'],
    budgets: [{ name: 'calls', max: 0, over: { approvers: 'legal' } }],
  });
  await shop.decide(CFO, await shop.ask(), { approved: true, args: { dollars: 600, iban: 'FR76OTHER', memo } });
  await until(async () => expect(await shop.mailedTo()).toContain(COUNSEL));
  expect(await rows()).toMatchObject([{ args: { dollars: 600, iban: '[masked]', memo: '[masked]' } }]);
  expect(JSON.stringify([await shop.local.outbox(), await rows()])).not.toContain('MARKER');
});

test('a sensitive value under a misspelt key, which the schema drops, is masked', async () => {
  const call = (dollars) => callsTool('pay', { dollars, payees: [{ IBAN: 'DE89MARKER', name: 'Shop' }] });
  const payee = z.object({ name: z.string(), iban: z.string().optional() });
  const { shop, rows } = await audited([call(5), call(5000), call(500)], {
    parameters: z.object({ dollars: z.number(), payees: z.array(payee) }),
    sensitive: ['payees.iban'],
  });
  await shop.ask();
  expect((await rows()).map(({ status, input, args }) => [status, (input ?? args).payees])).toEqual(
    ['ok', 'denied', 'pending'].map((status) => [status, [{ IBAN: '[masked]', name: 'Shop' }]]),
  );
});
