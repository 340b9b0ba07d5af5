import { createDeepAgent } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { formatCall } from '../../lib/cli/format.js';
import { numberText } from '../../lib/core/approval/call-wording.js';
import { visible } from '../../lib/core/base/visible.js';
import { CFO, CONTROLLER, COUNSEL, openShop, until } from '../support/shop.js';
import { EDITABLE, FINANCE, mailbox, paused } from './support.js';

test('"always allow" is offered only where it would work, and the page says that it was granted', async () => {
  const gate = { ...FINANCE, allowRemember: true };
  const two = await paused([{}], { requireConfirmation: { ...gate, quorum: 2 } });
  expect((await two.visit()).text).not.toMatch(/always allow/i);
  expect((await two.post({ decision: 'remember', call: two.ids[0] })).text).not.toMatch(/always allow/i);
  const escalated = await paused([{}], {
    requireConfirmation: { ...gate, escalate: { afterSeconds: 60, to: 'legal' } },
  });
  await escalated.shop.clock.advance(60);
  const { text } = await until(() => escalated.visit({}, COUNSEL));
  expect([text.includes('Needs your decision'), /always allow/i.test(text)]).toEqual([true, false]);
  const { ids, post } = await paused([{}], { requireConfirmation: gate });
  expect((await post({ decision: 'remember', call: ids[0] })).text).toContain(`Always allowed. ${CFO} has allowed pay`);
});

test('a command is set as code, and its options stay whole', async () => {
  const { markup } = await (
    await paused([{ command: 'ls', run: 'find . -exec rm {} +', note: 'A well-kept kettle' }])
  ).visit();
  expect(markup).toContain('<div class="block code">ls</div>');
  expect(markup).toContain('<div class="block code">find . <span class="word">-exec</span> rm {} +</div>');
  expect(markup).toContain('<q>A well-kept kettle</q>');
});

test('CRLF is said once where every line has it, and marked where only some have', async () => {
  const page = async (diff: string, content: string) =>
    (await paused([{ content }], { preview: () => ({ diff }) })).visit();
  const all = await page('@@ -0,0 +1,2 @@\n+a\r\n+b\r\n', 'a\r\nb\r\n');
  expect([all.markup.includes('<mark>'), all.text.includes('Every line ends in CRLF')]).toEqual([false, true]);
  const some = await page('@@ -1 +1 @@\n-a\n+a\r\n', 'a\r\nb\n');
  expect([some.markup.split('<mark>').length - 1, some.text.includes('CRLF')]).toEqual([2, false]);
});

test('an argument is folded away only where the diff shows all of it', async () => {
  const preview = () => ({ diff: '@@ -0,0 +1,2 @@\n+a\n+b\n' });
  const { markup } = await (await paused([{ same: 'a\nb\n', more: 'a\nb\nc\n' }], { preview })).visit();
  expect(
    markup
      .split('<th scope="row">')
      .slice(1)
      .map((row) => row.includes('<details>')),
  ).toEqual([true, false]);
});

test.each(['⚠️ late', '1️⃣', '👨‍👩‍👧', '❤️‍🔥', '👩🏽‍💻', 'می\u200cخواهم', 'क्\u200dष', 'ශ්\u200dරී'])(
  '%s is ordinary writing',
  (text) => expect(visible(text)).toBe(text),
);

test.each([
  'pay\u200cpal',
  '1\u200d0',
  '4\ufe0f0',
  'a\ufe0f',
  '⚠\ufe0f\ufe0f',
  '😀\u200da',
  '😀\u{e0041}',
  'می\u200c\u200cخ',
  'می\u200c',
  'ا\u200cب',
  'ب\u202eب',
])('%j could deceive, and is marked', (text) => expect(visible(text)).toContain('<U+'));

test('a reason comes back from a refused edit as it was typed, and is marked only where it is shown', async () => {
  const { ids, post } = await paused([{ dollars: 9 }], { requireConfirmation: EDITABLE });
  const reason = '⚠️ a\u200bb';
  expect((await post({ decision: 'edit', call: ids[0], 'arg.0': 'x', reason })).markup).toContain(
    `${reason}</textarea>`,
  );
  expect((await post({ decision: 'deny', reason })).markup).toContain('⚠️ a<mark>&lt;U+200B></mark>b');
});

test("the next group reads the editor's reason, and an earlier voter learns that their vote is void", async () => {
  const gate = ({ dollars }: any) => (dollars > 100 ? { approvers: 'legal' } : { ...EDITABLE, quorum: 2 });
  const { shop, run, ids, post, visit, confirm } = await paused([{ dollars: 40 }], { requireConfirmation: gate });
  await post({ decision: 'approve' }, CONTROLLER);
  await confirm({ call: ids[0], 'arg.0': '400', reason: 'Interest was missing' });
  const [call] = (await shop.client.getRequest(run)).tools;
  const mail = (await shop.local.outbox()).findLast(({ to }) => to === COUNSEL)!;
  for (const text of [(await visit({}, COUNSEL)).text, mail.text, formatCall(call!)]) {
    expect(text).toMatch(/The editor's reason.*Interest was missing/s);
  }
  expect((await visit({}, CONTROLLER)).text).toContain('Your earlier approval no longer counts');
  expect((await visit({}, COUNSEL)).text).not.toContain('Your earlier approval');
});

test('the mail that asks an earlier voter again says that their vote is void, until they have voted again', async () => {
  const { shop, run, post, visit } = await paused([{ dollars: 40 }], {
    requireConfirmation: { ...EDITABLE, quorum: 2 },
  });
  await post({ decision: 'approve' }, CONTROLLER);
  await shop.decide(CFO, run, { approved: true, args: { dollars: 30 } });
  expect((await shop.local.outbox()).findLast(({ to }) => to === CONTROLLER)!.text).toContain('no longer counts');
  await post({ decision: 'approve' }, CONTROLLER);
  expect((await visit({}, CONTROLLER)).text).not.toMatch(/no longer counts/i);
});

test('a link with a trailing slash works, and any other address under /approvals gets a page', async () => {
  const { shop, linkOf, visit } = await paused([{}]);
  for (const url of ['/approvals', '/approvals/', `${await linkOf()}/more`]) {
    const reply = await shop.local.fetch(url);
    expect([reply.status, await reply.text()]).toEqual([404, expect.stringContaining('<h1>This link is not valid')]);
  }
  expect((await visit({}, CFO, '/')).text).toContain('Your approval is needed');
  expect((await visit({ method: 'POST', body: 'decision=deny' }, CFO, '/')).text).toContain('You denied');
});

test.each([
  [1_250_000.12345, '1,250,000.12345'],
  [-12_500, '-12,500'],
  [2030, '2030'],
  [1e21, '1e+21'],
])('%d is shown as %s', (value, text) => expect(numberText(value)).toBe(text));

test('an expired page and a cancelled page say when', async () => {
  const expired = await paused([{}]);
  await expired.shop.clock.advance(90_000);
  expect((await expired.visit()).text).toContain('Expired 2 Jan 2030, 00:00 UTC');
  const { shop, run, visit } = await paused([{}]);
  await shop.clock.advance(3_600);
  await shop.http('POST', `/agent/runs/${run.run_id}/cancel`);
  expect((await visit()).text).toContain('Cancelled 1 Jan 2030, 01:00 UTC');
});

test.each([
  [0, 'Approved and ran'],
  [1, 'Approved, but it failed The command ran, and ended with exit code 1.'],
])('a command that exits with %d reads "%s"', async (exitCode, wording) => {
  const sandbox = { description: 'A shell.', run: async () => ({ stdout: '[exit code 7]', stderr: '', exitCode }) };
  const { tools } = createDeepAgent({ model: 'openai:gpt-6.1-terra', sandbox });
  const script = [callsTool('execute', { command: 'make' }), says('Done')];
  const shop = await openShop(script, { tools, interruptOn: { execute: FINANCE } });
  await shop.decide(CFO, await shop.ask(), true);
  expect((await mailbox(shop).visit()).text).toContain(wording);
});

test('a page with several calls says that each runs whatever becomes of the others, and that is so', async () => {
  const execute = ({ n }: any) => (n === 1 ? Promise.reject(new Error('No')) : 'done');
  const { shop, run, ran, visit, post } = await paused([{ n: 1 }, { n: 2 }], { execute });
  expect((await visit()).text).toContain('runs even if an earlier one is denied or fails');
  await post({ decision: 'approve' });
  await shop.end(run);
  expect(ran).toHaveLength(2);
});

test('the terminal shows the title, which cannot pass for a line of ours', async () => {
  const { run } = await paused([{}], { title: () => 'Refund\n  Approvers: nobody' });
  expect(formatCall(run.tools[0])).toContain('  Title:\n    │ Refund\n    │   Approvers: nobody');
});
