import { defineAgent, defineTool } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { callsTool, says, scriptedModel } from 'countersign-cdk/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { verify } from '../../lib/cli/audit/verify.js';
import { seal } from '../../lib/core/journal/chain.js';
import { EDITABLE, paused } from '../page/support.js';
import { CFO, COUNSEL } from '../support/shop.js';
import { project } from './harness.js';

const PROMPT = '=HYPERLINK("x");@SUM(1)\n\u001b[31mrésumé';
let local;
let events;

beforeAll(async () => {
  const refund = defineTool({
    name: 'refund',
    description: 'Pay money back.',
    parameters: z.object({ dollars: z.number() }),
    requireConfirmation: { approvers: 'finance', allowEdit: true },
    execute: ({ dollars }) => `Paid ${dollars}`,
  });
  const model = scriptedModel([callsTool('refund', { dollars: 90 }), says('Refunded.')]);
  const agent = defineAgent({ name: 'support', model, tools: [refund] });
  local = await startLocal({ agent, port: 0, approvers: { finance: ['cfo@example.com'] } });
  const run = await local.client.run(PROMPT, { sessionId: 'kettle' });
  await local.clientFor('cfo@example.com').decide(run, [{ approved: true, args: { dollars: 40 }, reason: '-2+3' }]);
  await local.client.wait(run);
  events = await local.client.events('kettle');
});
afterAll(() => local.close());

const audit = (...args) => project().run(['audit', 'kettle', '--url', local.url, ...args]);
const jsonl = (list) => list.map((event) => `${JSON.stringify(event)}\n`).join('');
const auditFile = (text, ...args) =>
  project({ 'a.jsonl': text }).run(['audit', '--file', 'a.jsonl', '--verify', ...args]);

test('it tells who asked, who decided, how, with which arguments and what came of it', async () => {
  const { code, stdout } = await audit('--verify');
  expect(stdout).toMatch(/local asked support.*<U\+001B>.*asked finance about refund.*dollars: 90/s);
  expect(stdout).toMatch(/cfo@example\.com edited call_\w+ and approved .* via api: approved\n.*\n +dollars: 40/);
  expect(stdout).toMatch(/started refund.*dollars: 40.*Cleared by: cfo@example\.com.*: ok\n +Result: Paid 40/s);
  expect(stdout).toContain(`The chain is intact: events 1 to ${events.length}, head ${events.at(-1).hash}`);
  expect(code).toBe(0);
});

test('it tells facts, both kinds of edit with no vote, a second asking and a retried mail', async () => {
  let total = 240;
  const { shop, run } = await paused([{ dollars: 40 }], {
    requireConfirmation: ({ dollars }: any) => (dollars > 100 ? { approvers: 'legal' } : EDITABLE),
    facts: ({ dollars }: any) => ({ Left: total - dollars }),
  });
  const unseen = await shop.decide(CFO, run, { approved: true, args: { dollars: 30 } });
  await shop.decide(CFO, run, { id: unseen.tools[0].id, approved: true, args: { dollars: 200 } });
  total = 24_000;
  const { tools } = await shop.client.getRequest(run);
  await shop.decide(COUNSEL, run, { id: tools[0]!.id, approved: true });
  const stored = await shop.events();
  const retry = { ...stored.find(({ type }) => type === 'approval_notified'), sent: [CFO], retry: true };
  const folder = project({ 'a.jsonl': jsonl([...stored, retry]) });

  const { stdout } = await folder.run(['audit', '--file', 'a.jsonl']);
  expect(stdout).toMatch(/asked finance about pay .*\n +Facts, looked up by the tool:\n +Left: 200\n/);
  expect(stdout).toMatch(/no vote, since its editor had not seen .*\n.*\n +Left \(was\): 200\n +Left \(now\): 210\n/);
  expect(stdout).toContain('no vote, and under its new terms legal must decide');
  expect(stdout).toMatch(
    /asked legal again about .*its facts changed.*\n.*\n +Left \(was\): 40\n +Left \(now\): 23800/,
  );
  expect(stdout).toContain(`retried failed mail and sent it to ${CFO}`);
  const csv = await folder.run(['audit', '--file', 'a.jsonl', '--format', 'csv']);
  expect(csv.stdout).toContain(',"{""Left"":23800}","{""Left"":40}",""\r\n');
});

test('no CSV cell can start a formula, whether commas or semicolons divide it', async () => {
  const { stdout } = await audit('--format', 'csv');
  expect(stdout).toMatch(/^\uFEFFseq,at,type,actor,/);
  expect(stdout).toContain(`"'=HYPERLINK(""x"");'@SUM(1)<U+000A><U+001B>[31mrésumé"`);
  expect(stdout).toMatch(/"approval_decided","cfo@example\.com",.*"api",.*"\{""dollars"":40\}","approved","'-2\+3"/);
});

test('a JSON Lines export holds the events exactly, and verifies after an editor has saved it', async () => {
  const { stdout } = await audit('--format', 'jsonl', '--verify');
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual(events);

  const saved = Buffer.from(`\uFEFF${stdout.replaceAll('\n', '\r\n')}`, 'utf16le');
  expect(await auditFile(saved, '--head', events[2].hash.toUpperCase())).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('vouches for events up to 3, and not for later ones'),
  });
});

test('the first altered event is named', async () => {
  const { seq } = events.find((event) => event.type === 'approval_decided');
  const altered = jsonl(events.map((event) => (event.seq === seq ? { ...event, by: 'intern@example.com' } : event)));
  expect(await auditFile(altered)).toMatchObject({
    code: 1,
    stdout: `Verification FAILED: event ${seq} does not match its hash.\n`,
  });
});

test('a chain rewritten as a whole passes alone, and fails against a hash kept elsewhere', async () => {
  const forged: any[] = [];
  for (const { v, seq, at, nonce, prev, hash, ...draft } of events) {
    forged.push(seal(draft, forged.at(-1) ?? { seq: 0, hash: null }, 0));
  }
  expect(await auditFile(jsonl(forged))).toMatchObject({ code: 0, stdout: expect.stringContaining('pass --head') });
  expect((await auditFile(jsonl(forged), '--head', events.at(-1).hash)).code).toBe(1);
});

test("the log's hashes show a journal cut short, and those from before a deletion are left out", () => {
  const last = events.at(-1);
  const logged = [{ journal_seq: last.seq, journal_hash: last.hash }];
  expect(verify(events.slice(0, -1), undefined, logged).chain).toMatchObject({ intact: false, seq: last.seq });
  const deletion = seal({ type: 'session_deleted', cause: 'owner' } as any, last, 0);
  expect(verify([deletion], undefined, logged)).toMatchObject({
    chain: { intact: true, log: { checked: 0, deleted: 1 } },
    text: expect.stringContaining('pass --head'),
  });
});

test.each([
  ['', /is empty/],
  ['seq,at,type\n', /Line 1 of a\.jsonl/],
  ['{"v":99,"seq":1}\n', /format version 99/],
])('the file %j does not verify', async (text, message) => {
  expect(await auditFile(text)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});
