import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createClient } from 'countersign-cdk';
import Sqlite from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { seal } from '../../lib/core/journal/chain.js';
import { project } from './harness.js';

const [AUDITOR, CFO] = ['audit@example.com', 'cfo@example.com'];

const agent = (max, model) => `
import { defineAgent, defineTool, OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, says, scriptedModel } from 'countersign-cdk/testing';
import { z } from 'zod';

console.log('loaded');
const pay = defineTool({
  name: 'pay',
  description: 'Pay.',
  parameters: z.object({ dollars: z.number() }),
  requireConfirmation: ({ dollars }) => dollars > 900 && { deny: '=1+1\\u001b[2J' },
  budgets: [
    { name: 'day', max: ${max}, amount: ({ dollars }) => dollars, over: { approvers: 'finance' } },
    { name: 'hard', max: 500, amount: ({ dollars }) => dollars },
  ],
  execute() {
    throw new OutcomeUnknownError('The bank did not answer');
  },
});
const scripted = scriptedModel([...[999, 600, 150].map((dollars) => callsTool('pay', { dollars })), says('.')]);
export default defineAgent({ name: 'support', model: ${model}, tools: [pay] });
`;

test('an auditor exports the log, resolves a call, replays, and finds a rewritten journal', async () => {
  const folder = project({ 'agent.ts': agent(100, 'scripted'), 'changed.ts': agent(200, "'openai:gpt-6.1-terra'") });
  const people = ['--approver', `finance=${CFO}`, '--auditor', AUDITOR];
  const { url } = await folder.dev(['agent.ts', ...people, '--log-keep-days', '30']);
  const as = (user, ...args) => folder.run([...args, '--url', url, '--user', user]);
  const run = await createClient({ url }).run('Pay', { sessionId: 's' });
  const sentence = 'OVER BUDGET day: spent 0, asked 150, limit 100 in all';
  expect((await as(CFO, 'pending')).stdout).toContain(sentence);
  await createClient({ url, user: CFO }).decide(run, [{ approved: true }]);
  await createClient({ url }).wait(run);

  expect(await as(CFO, 'log', '--format', 'csv')).toMatchObject({ code: 1, stdout: '' });
  const { id } = JSON.parse((await as(AUDITOR, 'log', '--unresolved', '--decided-by', CFO, '--json')).stdout);
  expect((await as(AUDITOR, 'resolve', id, '--note', 'Neither')).code).toBe(2);
  const resolved = await as(AUDITOR, 'resolve', id, '--no-effect', '--note', 'Asked the bank');
  expect(resolved.stdout).toContain(`Resolved: ${AUDITOR} found that it had no effect`);
  const csv = (await as(AUDITOR, 'log', '--session', 's', '--format', 'csv')).stdout;
  expect(csv).toMatch(/^\uFEFFid,at,.*"'=1\+1<U\+001B>\[2J".*"false","Asked the bank"/s);

  expect(JSON.parse((await as(AUDITOR, 'replay', 'changed.ts', '--json')).stdout)).toEqual({
    calls: 3,
    changed: [{ id, name: 'pay', was: 'ask', now: 'free' }],
  });
  const replayed = await as(AUDITOR, 'replay', 'changed.ts', '--since', '2020-01-01');
  expect(replayed.stdout).toContain(`pay: was asked, now let through (1)\n  ${id}  {"dollars":150}`);

  const trail = await as(AUDITOR, 'audit', 's', '--verify');
  for (const text of [
    'denied by the budget hard',
    sentence,
    'Amounts: 150 of day (limit 100, excess approved)',
    'had no effect; gave back 150 of day',
    'Every hash that the log holds for this chain matches (3)',
  ]) {
    expect(trail.stdout).toContain(text);
  }

  const events: any[] = await createClient({ url }).events('s');
  const database = new Sqlite(join(folder.root, '.countersign/countersign.db'));
  let head: any = { seq: 0, hash: null };
  for (const { v, seq, at, nonce, prev, hash, ...draft } of events) {
    head = seal(draft, head, Date.parse(at));
    database.prepare("UPDATE events SET body = ? WHERE session = 's' AND seq = ?").run([JSON.stringify(head), seq]);
  }
  database.close();
  expect(await as(AUDITOR, 'audit', 's', '--verify')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Verification FAILED: event \d+ does not have the hash that the log holds/),
  });
});

test('an endless export reports progress, and stops when its reader has had enough', async () => {
  const row = { id: '1', at: '2030-01-01T00:00:00.000Z', args: { text: 'x'.repeat(500) } };
  const server = createServer((_, response) => {
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ calls: Array(1000).fill(row), next_cursor: 'more' }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { port } = server.address() as any;
  const { child, prints, ended } = project().start(['log', '--format', 'jsonl', '--url', `http://127.0.0.1:${port}`]);
  await prints(/Exported \d+ rows, up to 2030/);
  child.stdout.destroy();
  expect((await ended).code).toBe(0);
});
