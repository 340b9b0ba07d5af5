import { readFileSync } from 'node:fs';
import type { Agent, Model } from 'countersign-cdk';
import { callsTool, type ScriptedReply, says } from 'countersign-cdk/testing';
import { expect, test, vi } from 'vitest';
import coding from '../../examples/coding-agent/agent.js';
import emergency from '../../examples/emergency-hand-off/agent.js';
import financial from '../../examples/financial-escalation/agent.js';
import logAnalysis from '../../examples/log-analysis/agent.js';
import refund from '../../examples/refund/agent.js';
import scripted from '../../examples/refund/scripted.js';
import { CFO, CONTROLLER, openShop } from '../support/shop.js';

/** The example as written, with a script in place of its model. */
const open = ({ model: _, ...agent }: Agent, ...script: ScriptedReply[]) => openShop(script, agent);

test.each([
  [{ approved: true }, 'I have refunded $40 for order A17.'],
  [{ approved: true, args: { order: 'A17', dollars: 25 } }, 'I have refunded $25 for order A17.'],
  [{ approved: false, reason: 'Out of warranty' }, 'I could not make the refund: Out of warranty'],
])('the refund example runs with no key on its stand-in model: %j', async (decision, output) => {
  vi.stubEnv('OPENAI_API_KEY', '');
  const shop = await openShop([], refund, { fallbackModel: scripted as Model });
  const run = await shop.ask('Please refund order a17');
  expect(run.tools).toMatchObject([{ name: 'refund', preview: 'Electric kettle: refund $40 of the $40 paid.' }]);
  await shop.decide(CFO, run, decision);
  expect((await shop.end(run)).output).toBe(output);
  expect((await shop.ask('And order Z9')).output).toMatch(/no order Z9/);
});

test('a transfer needs its owner, and a large one goes to the supervisor and two people', async () => {
  const large = { to: 'ACME', dollars: 50_000 };
  const shop = await open(
    financial,
    ...[callsTool('transfer_money', { to: 'ACME', dollars: 200 }), says('Sent.')],
    ...[callsTool('transfer_money', large), callsTool('release_transfer', large), says('Released.')],
  );
  expect(await shop.decide('local', await shop.ask(), true)).toMatchObject({ agent: 'teller', output: 'Sent.' });

  const escalated = await shop.decide('local', await shop.ask(), true);
  expect(escalated).toMatchObject({ agent: 'supervisor', tools: [{ name: 'release_transfer', quorum: 2 }] });
  expect(shop.requests.at(-1)!.instruction).toContain(JSON.stringify(large));
  await shop.decide(CFO, escalated, true);
  expect((await shop.client.getSession('s')).state).toEqual({ 'user:sent_dollars': 200 });
  await shop.decide(CONTROLLER, escalated, true);
  expect((await shop.client.getSession('s')).state).toEqual({ 'user:sent_dollars': 50_200 });
});

test('level 9 stays with triage, and level 10 is handed to the emergency agent', async () => {
  const assess = (level: number) => callsTool('assess', { level, summary: 'Database down' });
  const shop = await open(
    emergency,
    assess(9),
    says('Watch it.'),
    assess(10),
    callsTool('page_on_call', { message: 'Wake up' }),
  );
  expect(await shop.ask()).toMatchObject({ agent: 'triage' });
  expect(await shop.ask()).toMatchObject({ agent: 'emergency', output: { paged: true, message: 'Wake up' } });
  expect(shop.requests.at(-1)!.instruction).toContain('{"level":10,"summary":"Database down"}');
});

test('an uploaded log is analysed, and the report can be downloaded', async () => {
  const shop = await open(logAnalysis, callsTool('analyse_log', { name: 'checkout.log' }), says('The gateway.'));
  const content = readFileSync(new URL('../../examples/log-analysis/checkout.log', import.meta.url));
  await shop.client.run('What went wrong?', { sessionId: 's', files: [{ name: 'checkout.log', content }] });
  const report = await shop.client.downloadArtifact('s', shop.told()[0].report);
  expect(JSON.parse(Buffer.from(report.bytes).toString())).toEqual([
    { message: 'payment gateway timed out', count: 2 },
    { message: 'card declined by café terminal', count: 1 },
  ]);
});

test('the coding agent pauses to write and to run, and its rule denies rm without asking', async () => {
  const shop = await open(
    coding,
    callsTool('write_file', { path: 'hello.py', content: 'print("hello", "world")\n' }),
    callsTool('execute', { command: 'python3 hello.py' }),
    callsTool('execute', { command: 'rm hello.py' }),
    says('Done.'),
  );
  const asked: string[] = [];
  const run = await shop.client.runToEnd(
    'Create a script that prints hello world and run it',
    (call) => asked.push(call.name) > 0,
  );
  expect(asked).toEqual(['write_file', 'execute']);
  expect(shop.told().slice(1)).toEqual([
    expect.stringContaining('hello world'),
    { status: 'denied', reason: 'Destructive command not allowed' },
  ]);
  expect(await shop.client.listFiles(run.session_id)).toMatchObject([{ path: 'hello.py' }]);
});
