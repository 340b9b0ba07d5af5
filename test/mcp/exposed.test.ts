import { OutcomeUnknownError } from 'countersign-cdk';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { project } from '../cli/harness.js';
import { standIn } from '../client/stand-in.js';
import { CFO, openShop, recorder, until } from '../support/shop.js';
import { connect, mcpCommand, NEW, OLD, openRequest, textOf } from './peers.js';

async function openStack() {
  const { tool, ran } = recorder();
  const requireConfirmation = { approvers: 'finance', allowEdit: true };
  const tools = [
    tool('refund', { parameters: z.object({ dollars: z.number() }), requireConfirmation }),
    tool('look', { readOnly: true, execute: () => ({ total: 620 }) }),
    tool('wire', { execute: () => Promise.reject(new OutcomeUnknownError('The line dropped')) }),
    tool('secret'),
  ];
  const shop = await openShop([], { model: undefined, tools, expose: ['refund', 'look', 'wire'] }, { port: 0 });
  const decide = async (decision) => shop.decide(CFO, await openRequest(shop, CFO), decision);
  return { shop, ran, decide, url: shop.local.url };
}

const WAYS = { '/agent/mcp': (url) => `${url}/agent/mcp`, 'the bridge': (url) => mcpCommand(url) };

describe.each(Object.entries(WAYS))('through %s', (_, targetOf) => {
  test.each([OLD, NEW])(
    'a %s client lists the exposed tools, and is told each way that a call ends',
    async (revision) => {
      const { shop, ran, decide, url } = await openStack();
      const { client, call } = await connect(revision, targetOf(url));
      expect((await client.listTools()).tools).toMatchObject([
        { name: 'refund', inputSchema: { type: 'object', required: ['dollars'] } },
        { name: 'look', annotations: { readOnlyHint: true } },
        { name: 'wire' },
      ]);
      expect([textOf(await call('look')), textOf(await call('look'))]).toEqual(['{"total":620}', '{"total":620}']);
      await expect(call('secret')).rejects.toMatchObject({ code: -32602 });
      expect(textOf(await call('refund', { dollars: 'all' }))).toMatch(/^refund failed: .*dollars/s);
      expect(textOf(await call('wire'))).toMatch(/^The outcome of wire is unknown: .*The line dropped/);

      const [denied] = await Promise.all([call('refund', { dollars: 9 }), decide({ approved: false, reason: 'No' })]);
      expect([denied.isError, textOf(denied)]).toEqual([true, expect.stringMatching(/^refund was denied.*No/)]);
      const [edited] = await Promise.all([
        call('refund', { dollars: 9 }),
        decide({ approved: true, args: { dollars: 4 } }),
      ]);
      expect(edited.isError).toBeFalsy();
      expect(textOf(edited)).toBe('A person edited the arguments. These replaced yours: {"dollars":4}\nrefund done');
      expect(ran).toEqual([
        ['look', {}],
        ['look', {}],
        ['wire', {}],
        ['refund', { dollars: 4 }],
      ]);

      // The client gives up, and the approved call runs with nobody there to get its result.
      const giveUp = new AbortController();
      const abandoned = call('refund', { dollars: 7 }, { signal: giveUp.signal });
      const request = await openRequest(shop, CFO);
      giveUp.abort();
      await expect(abandoned).rejects.toThrow();
      await client.listTools(undefined, { cacheMode: 'bypass' });
      await decide(true);
      await shop.end(request.run_id);
      expect(textOf(await call('refund', { dollars: 7 }))).toBe('refund done');
      expect(ran.slice(4)).toEqual([['refund', { dollars: 7 }]]);
    },
  );

  test('a client that takes tasks gets one, which it can follow or cancel', async () => {
    const { shop, ran, decide, url } = await openStack();
    const { tasks } = await connect(NEW, targetOf(url), { withTasks: true });
    const start = async () =>
      ((await tasks.callTool({ name: 'refund', arguments: { dollars: 5 } })) as any).task.taskId;
    const withdrawn = await start();
    await tasks.cancel(withdrawn);
    expect((await tasks.get(withdrawn)).status).toBe('cancelled');

    const taskId = await start();
    expect(await tasks.get(taskId)).toMatchObject({
      status: 'working',
      statusMessage: 'refund is waiting for approval',
    });
    await decide(true);
    expect(textOf(((await tasks.waitFor(taskId, { pollIntervalMs: 50 })) as any).result)).toBe('refund done');
    expect(ran).toHaveLength(1);
    expect((await tasks.get(await start())).status).toBe('working');
    const others = await shop.local.clientFor('bob').call('look');
    await expect(tasks.get(`1:${others.run_id}:look`)).rejects.toThrow(/not found/);
  });
});

test('past its hold the bridge says that the call will run, with progress and no link, and the repeat joins', async () => {
  const { shop, ran, url } = await openStack();
  const { call } = await connect(OLD, mcpCommand(url, '--hold', '2'));
  const progress: any[] = [];
  const interim = await call('refund', { dollars: 5 }, { onprogress: (each) => progress.push(each.message) });
  expect([interim.isError, progress]).toEqual([true, ['refund is waiting for approval']]);
  expect(textOf(interim)).toMatch(/has not run yet.*will run as soon as it is approved.*same arguments/);
  expect(textOf(interim)).not.toMatch(/http|approvals\//);
  await shop.byLink(CFO, 'approve');
  await until(() => expect(ran).toHaveLength(1));
  expect(textOf(await call('refund', { dollars: 5 }))).toBe('refund done');
  expect([ran.length, await shop.mailedTo()]).toEqual([1, expect.objectContaining({ length: 2 })]);
});

test('the bridge leaves as long between polls as the API asks', async () => {
  const pending = { run_id: 'run_1_s', status: 'pending_approval' };
  const complete = { ...pending, status: 'complete', output: { status: 'ok', value: 'Paid' } };
  const askedAt: number[] = [];
  const api = await standIn(({ method }) => {
    const polls = method === 'GET' ? askedAt.push(performance.now()) : askedAt.length;
    return polls < 2 ? { headers: { 'retry-after': '2' }, body: pending } : { body: complete };
  });
  const { call } = await connect(OLD, mcpCommand(api.url));
  expect(textOf(await call('refund'))).toBe('Paid');
  expect(askedAt[1]! - askedAt[0]!).toBeGreaterThan(1_900);
});

test('the bridge refuses a number that it would round, and ends with its input', async () => {
  const { url } = await openStack();
  const input =
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"look","arguments":{"n":0.12345678901234567891}}}\n';
  const { code, stdout } = await project().run(['mcp', '--url', url], { input });
  expect([code, JSON.parse(stdout).error.message]).toEqual([0, expect.stringMatching(/too many digits/)]);
});

test('/agent/mcp answers in one JSON body, and refuses what it cannot serve', async () => {
  const { shop, ran } = await openStack();
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const post = (body, more = {}) => shop.http('POST', '/agent/mcp', body, { ...headers, ...more });
  const look = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'look' } };
  const refusals = [
    await post(look, { origin: 'https://shop.example.com' }),
    await post(look, { 'content-type': 'text/plain' }),
    await post([look]),
    await post('{'),
    await post({ ...look, padding: 'x'.repeat(2 ** 21) }),
    await post({ ...look, method: 'subscriptions/listen' }),
    await shop.http('GET', '/agent/mcp'),
    await shop.http('DELETE', '/agent/mcp'),
    await post({ ...look, id: undefined }),
  ];
  expect(refusals.map(({ status }) => status)).toEqual([403, 415, 400, 400, 413, 404, 405, 405, 202]);
  expect(ran).toEqual([]);
  expect((await post(look)).body).toMatchObject({ id: 1, result: { content: [{ text: '{"total":620}' }] } });
});
