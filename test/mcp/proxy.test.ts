import { join } from 'node:path';
import { CreateMessageRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, test } from 'vitest';
import { project } from '../cli/harness.js';
import { CFO, COUNSEL, openShop, until } from '../support/shop.js';
import { BANK, connect, EVERYTHING, FILESYSTEM, mcpCommand, NEW, OLD, openRequest, textOf } from './peers.js';

async function openStack(gates: any = { unused: true }) {
  const options = { port: 0, approvers: { default: [CFO] }, auditors: [COUNSEL] };
  const shop = await openShop([], { model: undefined, gates }, options);
  const folder = project();
  return {
    shop,
    bank: [...BANK, join(folder.root, 'effects')],
    effects: () => folder.read('effects').split('\n').slice(0, -1),
    proxied: (server, ...flags) => mcpCommand(shop.local.url, ...flags, '--', ...server),
    decide: async (decision: any = true) => shop.decide(CFO, await openRequest(shop, CFO), decision),
    logs: (...statuses) =>
      until(async () => {
        const { calls } = await shop.local.clientFor(COUNSEL).logPage();
        expect(calls.map(({ status }) => status).sort()).toEqual(statuses.sort());
      }),
  };
}

const memo = { action: 'accept', content: { memo: 'rent' } };
const givesMemo = {
  capabilities: { elicitation: { form: {} } },
  prepare: (client) => client.setRequestHandler('elicitation/create', () => memo),
};

test("a desktop agent's write_file waits for a mailed link, and then runs once", async () => {
  const folder = project({ 'read.txt': 'free' });
  const dev = await folder.dev(['--approver', 'default=you@example.com']);
  const command = mcpCommand(dev.url, '--hold', '1', '--allow', 'read_text_file', '--', ...FILESYSTEM, folder.root);
  const { client, call } = await connect(OLD, command);
  await client.listTools();
  expect(textOf(await call('read_text_file', { path: join(folder.root, 'read.txt') }))).toBe('free');
  const write = async () => textOf(await call('write_file', { path: join(folder.root, 'note.txt'), content: 'hello' }));

  expect(await write()).toMatch(/^write_file has not run yet/);
  expect(await write()).not.toMatch(/http|approvals\//);
  const [, link] = await dev.prints(/Mail to you@example.com: .*write_file.*\n {2}(\S+)/);
  expect(dev.seen.stdout.match(/Mail to/g)).toHaveLength(1);
  expect(await (await fetch(link!)).text()).toMatch(/secure-filesystem-server/);
  await fetch(link!, { method: 'POST', body: new URLSearchParams({ decision: 'approve' }) });
  await dev.prints(/call_cleared/);
  expect(folder.read('note.txt')).toBe('');

  expect(await write()).toMatch(/^Successfully wrote/);
  expect(folder.read('note.txt')).toBe('hello');
  folder.write({ 'note.txt': 'changed since' });
  expect(await write()).toMatch(/^write_file has not run yet/);
  expect(folder.read('note.txt')).toBe('changed since');
});

test.each([OLD, NEW])('a %s client is told each way that a gated call ends', async (revision) => {
  const { shop, bank, effects, proxied, decide, logs } = await openStack();
  const { client, call } = await connect(revision, proxied(bank));
  const decided = async (name, args, decision?) => textOf((await Promise.all([call(name, args), decide(decision)]))[0]);

  expect(await decided('pay', { n: 1 }, { approved: false, reason: 'No' })).toMatch(/^pay was denied.*No/);
  expect(await decided('pay', { n: 1 }, { approved: true, args: { n: 2 } })).toBe(
    'A person edited the arguments. These replaced yours: {"n":2}\npaid',
  );
  expect(await decided('decline', {})).toBe('Card declined');
  const waiting = new Set();
  const twice = [1, 2].map((each) => call('pay', { n: 3 }, { onprogress: () => waiting.add(each) }));
  await until(() => expect(waiting.size).toBe(2));
  await decide();
  expect((await Promise.all(twice)).map(textOf)).toEqual(['paid', 'paid']);

  // The client gives up before the approval, so nothing runs until it calls again.
  const giveUp = new AbortController();
  const progress: any[] = [];
  const onprogress = ({ message }) => progress.push(message);
  const abandoned = call('pay', { n: 4 }, { signal: giveUp.signal, onprogress });
  await until(() => expect(progress[0]).toBe('pay is waiting for approval'));
  const request = await openRequest(shop, CFO);
  giveUp.abort();
  await expect(abandoned).rejects.toThrow();
  await client.listTools();
  await decide();
  await decided('decline', {}, false);
  expect((await shop.client.getRun(request.run_id)) as any).toHaveProperty('claim_by');
  expect(textOf(await call('pay', { n: 4 }))).toBe('paid');

  expect(effects()).toEqual(['pay {"n":2}', 'decline {}', 'pay {"n":3}', 'pay {"n":4}']);
  await logs('denied', 'ok', 'error', 'ok', 'denied', 'ok');
});

test('a call that is cancelled at work, or whose server dies, has an unknown outcome, and its repeat needs a person', async () => {
  const { shop, bank, effects, proxied, logs } = await openStack({ '*': false });
  const { call } = await connect(OLD, proxied(bank));
  const giveUp = new AbortController();
  const hanging = call('hang', {}, { signal: giveUp.signal });
  await until(() => expect(effects()).toEqual(['hang {}']));
  giveUp.abort();
  await expect(hanging).rejects.toThrow();
  expect(textOf(await call('hang'))).toMatch(/^The outcome of hang is unknown/);
  expect(textOf(await call('crash'))).toMatch(/^The outcome of crash is unknown: The server stopped/);
  await logs('unknown', 'unknown');

  const restarted = await connect(OLD, proxied(bank, '--hold', '0'));
  await until(async () => expect(textOf(await restarted.call('crash'))).toMatch(/has not run yet/));
  expect((await openRequest(shop, CFO)).tools[0].warning).toMatch(/outcome is unknown/);
  expect(effects()).toEqual(['hang {}', 'stopped {}', 'crash {}']);
});

test("a relay's timeout is an unknown outcome, and a rule's approvers are told which server is called", async () => {
  const { shop, bank, effects, proxied, logs } = await openStack({ pay: true, '*': false });
  const { call } = await connect(OLD, proxied(bank, '--hold', '0'));
  for (const code of [-32001, -32602]) await expect(call('relay', { code })).rejects.toThrow(/From afar/);
  await logs('unknown', 'error');
  for (const [name, args] of [
    ['relay', { code: -32001 }],
    ['pay', {}],
  ] as const) {
    expect(textOf(await call(name, args))).toMatch(/has not run yet/);
  }
  expect(effects()).toHaveLength(2);
  const asked = (await shop.local.clientFor(CFO).approvals()).map(({ tools }) => tools[0]?.preview);
  expect(asked).toEqual(Array(2).fill('A call to the MCP server "bank"'));
});

test("one approval covers a call's rounds of input, and no other call", async () => {
  const { bank, effects, proxied, decide, logs } = await openStack();
  const { client, call } = await connect(NEW, proxied(bank), givesMemo);
  const [result] = await Promise.all([call('ask', { n: 1 }), decide({ approved: true, args: { n: 2 } })]);
  expect(textOf(result)).toMatch(/memo rent$/);
  expect(effects()).toEqual(['ask {"n":2}', 'ask {"n":2}']);
  await logs('ok');

  const send = (params) =>
    client.callTool({ name: 'ask', arguments: { n: 5 }, ...params }, { allowInputRequired: true });
  const [{ requestState }] = await Promise.all([send({}), decide()]);
  const round = { requestState, inputResponses: { memo } };
  const refused = async (params) => textOf((await Promise.all([send(params), decide(false)]))[0]);
  expect(await refused({ ...round, arguments: { n: 500 } })).toMatch(/was denied/);
  expect(textOf(await send(round))).toBe('memo rent');
  expect(await refused(round)).toMatch(/was denied/);
  expect(effects().slice(2)).toEqual(['ask {"n":5}', 'ask {"n":5}']);
  await logs('ok', 'ok', 'denied', 'denied');
});

test('a task runs only while it is polled, and cancelling it withdraws the request', async () => {
  const { shop, bank, effects, proxied, decide } = await openStack();
  const { tasks } = await connect(NEW, proxied(bank), { withTasks: true });
  const start = async () => ((await tasks.callTool({ name: 'pay', arguments: {} })) as any).task.taskId;
  const withdrawn = await start();
  const first = await openRequest(shop, CFO);
  await tasks.cancel(withdrawn);
  expect([(await tasks.get(withdrawn)).status, (await shop.end(first.run_id)).status]).toEqual([
    'cancelled',
    'cancelled',
  ]);

  const taskId = await start();
  const { run_id } = await openRequest(shop, CFO);
  await decide();
  expect([await shop.end(run_id), effects()]).toEqual([expect.objectContaining({ claim_by: expect.any(String) }), []]);
  expect(textOf(((await tasks.waitFor(taskId, { pollIntervalMs: 50 })) as any).result)).toBe('paid');
  expect(effects()).toEqual(['pay {}']);
});

test("a server's own task, with its input, is followed to the end before a result is reported", async () => {
  const { bank, proxied, logs } = await openStack({ '*': false });
  const { tasks } = await connect(NEW, proxied([...bank, 'with tasks']), { ...givesMemo, withTasks: true });
  const { taskId } = ((await tasks.callTool({ name: 'later', arguments: {} })) as any).task;
  const onUpdate = async ({ status }) => {
    if (status !== 'input_required') return;
    await logs('running');
    await tasks.update(taskId, { memo } as any);
  };
  expect(textOf(((await tasks.waitFor(taskId, { pollIntervalMs: 50, onUpdate })) as any).result)).toBe('later rent');
  await logs('ok');
});

test('server-everything works as it does alone, with its requests, progress and tasks, and gets no token', async () => {
  const { proxied, decide, logs } = await openStack({ 'simulate-research-query': true, '*': false });
  const sampled = { model: 'm', role: 'assistant', content: { type: 'text', text: 'a sampled line' } };
  const options = {
    capabilities: { sampling: {} },
    env: { COUNTERSIGN_TOKEN: 'secret.token', KEPT: 'kept' },
    prepare: (client) => client.setRequestHandler(CreateMessageRequestSchema, () => sampled),
  };
  const [direct, { client, call }] = await Promise.all([
    connect(OLD, EVERYTHING, options),
    connect(OLD, proxied(EVERYTHING, '--allow', 'get-env'), options),
  ]);
  const survey = async (each) => [
    each.getServerCapabilities(),
    await each.listPrompts(),
    await each.listResources(),
    await each.listTools(),
    await each.callTool({ name: 'get-tiny-image', arguments: {} }),
  ];
  expect(await survey(client)).toEqual(await survey(direct.client));
  const env = JSON.parse(textOf(await call('get-env')));
  expect([env.KEPT, env.COUNTERSIGN_TOKEN]).toEqual(['kept', undefined]);
  expect(textOf(await call('trigger-sampling-request', { prompt: 'Hi' }))).toMatch(/a sampled line/);
  const progress: number[] = [];
  await call(
    'trigger-long-running-operation',
    { duration: 0.4, steps: 2 },
    { onprogress: (each) => progress.push(each.progress) },
  );
  expect(progress).toContain(1);

  const messages: any[] = [];
  const research = { name: 'simulate-research-query', arguments: { topic: 'gates' } };
  for await (const message of client.experimental.tasks.callToolStream(research)) {
    messages.push(message);
    if (message.type === 'taskCreated') await decide();
  }
  expect(textOf(messages.at(-1).result)).toMatch(/Research Report: gates/);
  await logs('ok', 'ok', 'ok', 'ok');
});

test('a call does not run where the stack cannot be reached, or has nobody to ask', async () => {
  const { shop, bank, effects, proxied } = await openStack();
  const { call } = await connect(OLD, proxied(bank));
  await shop.restart(undefined, { approvers: {}, port: Number(new URL(shop.local.url!).port) });
  expect(textOf(await call('pay'))).toMatch(/^pay was denied/);
  await shop.local.close();
  expect(textOf(await call('pay'))).toMatch(/^pay did not run: .*No answer from/);
  expect(effects()).toEqual([]);
});
