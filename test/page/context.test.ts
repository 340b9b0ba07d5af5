import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test, vi } from 'vitest';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { CFO, CONTROLLER, COUNSEL, openShop, recorder, until } from '../support/shop.js';
import { signIn } from '../support/sign-in.js';
import { EDITABLE, FINANCE, HOSTILE, mailbox, paused } from './support.js';

const title = ({ dollars }: any) => `Refund $${dollars}`;
const SHOWING = { ...FINANCE, showConversation: true };

/** A session of `turns` answered questions and two uploads, paused on a call of `pay` for each of `calls`. */
async function talked(pay: object, calls: object[] = [{ dollars: 40 }], turns = 1) {
  const { tool, ran } = recorder();
  const earlier = Array.from({ length: turns }, (_, n) => [callsTool('look'), says(`Answer ${n}`)]).flat();
  const asks = { ...callsTools(...calls.map((args) => callsTool('pay', args))), text: 'The photo shows a dent.' };
  const look = tool('look', {
    execute: async (_args, ctx) => {
      await ctx.saveArtifact('receipt.html', 'TOOL RESULT', 'text/plain');
      return 'TOOL RESULT';
    },
  });
  const shop = await openShop([...earlier, asks, says('Done'), says('LATER')], { tools: [look, tool('pay', pay)] });
  await shop.http('PUT', '/agent/sessions/s/artifacts/receipt.html', HOSTILE.script, { 'content-type': 'text/html' });
  for (let n = 0; n < turns; n++) await shop.ask(`Question ${n}`);
  const run = await shop.ask('yes please');
  const as = (user: string, path = '') =>
    shop.http('GET', `/agent/approvals/${run.request_id}${path}`, undefined, { 'x-countersign-user': user });
  return { shop, run, ran, as, ...mailbox(shop) };
}

test('the title heads the page and the mail, and the facts come before what the model says', async () => {
  const { shop, visit } = await talked({ requireConfirmation: FINANCE, title, facts: () => ({ Total: 620 }) });
  const { text, markup } = await visit();
  expect(markup).toContain('<title>Your approval is needed: Refund $40 · Countersign</title>');
  expect(text).toMatch(/Refund \$40.*Tool pay.*Total620.*Arguments.*The model's own explanation.*a dent.*Approve/);
  const [mail] = await shop.local.outbox();
  expect(mail!.subject).toBe('Approval needed: Refund $40');
  expect(mail!.text).toMatch(/Call: Refund \$40\nName: pay.*Total: 620.*model's own explanation.*\n {2}\| The photo/s);
});

test("mail about a tool with sensitive arguments has none of the model's explanation", async () => {
  const { shop, visit } = await talked({ requireConfirmation: FINANCE, title, sensitive: ['dollars'] });
  const [mail] = await shop.local.outbox();
  expect(mail!.subject + mail!.text).not.toMatch(/dent|\$40/);
  expect((await visit()).text).toContain('a dent');
});

test('the review of an edit is headed by the title that the edit makes', async () => {
  const { ids, post } = await paused([{ dollars: 40 }], { requireConfirmation: EDITABLE, title });
  const { text } = await post({ decision: 'edit', call: ids[0], 'arg.0': '30' });
  expect([text.includes('Refund $30'), text.includes('Refund $40')]).toEqual([true, false]);
});

test('the page and the mail of a call run and of a gate run speak of no agent and no prompt', async () => {
  const shop = await openShop([], { tools: [recorder().tool('pay', { requireConfirmation: FINANCE })], expose: true });
  const { visit } = mailbox(shop);
  for (const [path, body, wording] of [
    ['/agent/calls', { name: 'pay', args: {} }, /asked to use a tool/],
    ['/agent/gates', { name: 'deploy', title: 'Ship 1.2', approvers: 'finance' }, /go(ing)? ahead.*Ship 1\.2/s],
  ] as const) {
    const { request_id } = (await shop.http('POST', path, body)).body;
    await until(async () => expect((await visit()).text).toContain(request_id));
    for (const text of [(await visit()).text, (await shop.local.outbox()).findLast(({ to }) => to === CFO)!.text]) {
      expect(text).toMatch(wording);
      expect(text).not.toMatch(/agent|prompt/i);
    }
  }
});

test('without showConversation, neither the turns nor the uploads can be had', async () => {
  const { as, visit } = await talked({ requireConfirmation: FINANCE });
  expect((await visit()).text).not.toMatch(/Question 0|receipt/);
  expect((await as(CFO)).body.conversation).toBeUndefined();
  expect([(await as(CFO, '/uploads/0')).status, (await visit({}, CFO, '?upload=0')).status]).toEqual([404, 404]);
});

test('showConversation gives the turns up to the request and the uploads, and nothing of a tool', async () => {
  const { shop, run, as, visit } = await talked({ requireConfirmation: SHOWING });
  await shop.decide(CFO, run, true);
  await shop.http('PUT', '/agent/sessions/s/artifacts/later.txt', 'LATER');
  await shop.ask('LATER');

  expect((await as(CFO)).body.conversation).toEqual({
    turns: [
      { role: 'user', text: 'Question 0' },
      { role: 'assistant', text: 'Answer 0' },
      { role: 'user', text: 'yes please' },
      { role: 'assistant', text: 'The photo shows a dent.' },
    ],
    earlier_turns: 0,
    uploads: [{ index: 0, name: 'receipt.html', mime_type: 'text/html', size: HOSTILE.script.length }],
    earlier_uploads: 0,
  });
  const { text } = await visit();
  expect(text).toMatch(/Question 0.*The model Answer 0.*receipt\.html/);
  expect(text).not.toMatch(/TOOL RESULT|LATER/);
  expect((await shop.local.outbox())[0]!.text).not.toContain('Question 0');

  const [byApi, byLink] = [await as(CFO, '/uploads/0'), await visit({}, CFO, '?upload=0')];
  expect([String(byApi.bytes), byLink.markup]).toEqual([HOSTILE.script, HOSTILE.script]);
  for (const { headers } of [byApi, byLink]) {
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-disposition': expect.stringMatching(/^attachment; filename="receipt.html"/),
      'content-security-policy': expect.stringMatching(/^sandbox/),
      'x-content-type-options': 'nosniff',
    });
  }
  const downloaded = await shop.local.clientFor(CFO).downloadRequestUpload(run.request_id, 0);
  expect(Buffer.from(downloaded.bytes)).toEqual(byApi.bytes);
  for (const index of ['1', '-1', 'length', '0.0']) expect((await as(CFO, `/uploads/${index}`)).status).toBe(404);
  expect((await as(COUNSEL, '/uploads/0')).status).toBe(404);
});

test("one group's showConversation shows nothing to another group in the same request", async () => {
  const gate = ({ to }: any) => ({ approvers: to, showConversation: to === 'legal' });
  const { as } = await talked({ requireConfirmation: gate }, [{ to: 'finance' }, { to: 'legal' }]);
  expect((await as(COUNSEL)).body.conversation.turns).toHaveLength(4);
  expect((await as(CFO)).body.conversation).toBeUndefined();
  expect((await as(CFO, '/uploads/0')).status).toBe(404);
});

test('an edit that moves a call to a gate with showConversation shows it to that group alone', async () => {
  const gate = ({ dollars }: any) => (dollars > 100 ? { approvers: 'legal', showConversation: true } : EDITABLE);
  const { shop, run, as } = await talked({ requireConfirmation: gate });
  await shop.decide(CFO, run, { approved: true, args: { dollars: 400 } });
  expect((await as(CFO)).body.conversation).toBeUndefined();
  await shop.decide(COUNSEL, run, { id: (await as(COUNSEL)).body.tools[0].id, approved: true });
  await shop.http('PUT', '/agent/sessions/s/artifacts/later.txt', 'LATER');
  await shop.ask('LATER');
  const { conversation } = (await as(COUNSEL)).body;
  expect([conversation.turns.length, conversation.uploads.length]).toEqual([4, 1]);
});

test('a long conversation is cut to its end, and is read without the events before the request', async () => {
  const { shop, run, as } = await talked({ requireConfirmation: SHOWING }, undefined, 10);
  const { seq } = (await shop.events()).find(({ type }) => type === 'approval_requested');
  await shop.restart();
  await shop.client.getRun(run);
  const read = vi.spyOn(SqliteJournal.prototype, 'read');
  const { conversation } = (await as(CFO)).body;
  expect([conversation.turns.length, conversation.earlier_turns, conversation.turns[0].text]).toEqual([
    12,
    10,
    'Question 5',
  ]);
  expect(Math.min(...read.mock.calls.map(([, from]) => from))).toBeGreaterThanOrEqual(seq);
  read.mockRestore();
});

const LOCKED = { ...EDITABLE, requireSignIn: true, showConversation: true, hint: 'HINT' };

test('with requireSignIn the mail says so, and its link shows only the title and the way to sign in', async () => {
  const pay = { requireConfirmation: LOCKED, title, facts: () => ({ Payee: 'FACT' }) };
  const { shop, run, ran, as, visit, post } = await talked(pay, [{ dollars: 40, memo: 'MEMO' }]);
  const [mail] = await shop.local.outbox();
  expect(mail!.text).toMatch(/^Your approval is needed. You need to sign in/);
  expect(mail!.text).not.toContain('decides in your name');

  const call = run.tools[0].id;
  const pages = [
    await visit(),
    await visit({}, CFO, `?edit=${call}`),
    await post({ decision: 'approve' }),
    await post({ decision: 'deny', call }),
    await post({ decision: 'edit', call, 'arg.0': 'x' }),
  ];
  expect(pages.map(({ status }) => status)).toEqual([200, 200, 403, 403, 403]);
  for (const { markup } of pages) {
    expect(markup).toContain(`href="/inbox/requests/${run.request_id}"`);
    expect(markup).toContain('Refund $40');
    expect(markup).not.toMatch(/<form|<button|MEMO|FACT|HINT|dollars|a dent|yes please|Question|receipt/);
  }
  expect((await visit({}, CFO, '?upload=0')).status).toBe(404);
  expect((await as(CFO, '/uploads/0')).status).toBe(200);
  expect(ran).toEqual([['look', {}]]);
});

test('once signed in, the approver has the whole call, the conversation and the uploads, and decides', async () => {
  const { shop, run, ran } = await talked({ requireConfirmation: LOCKED });
  const path = `/inbox/requests/${run.request_id}`;
  const [cfo, counsel] = [await signIn(shop, CFO), await signIn(shop, COUNSEL)];
  expect((await cfo.get(path)).text).toMatch(/HINT.*Question 0.*href="\?upload=0"/s);
  expect((await cfo.get(`${path}?upload=0`)).text).toBe(HOSTILE.script);
  expect((await counsel.get(`${path}?upload=0`)).status).toBe(404);
  expect((await cfo.post(path, { csrf: cfo.csrf, call: run.tools[0].id, decision: 'approve' })).status).toBe(303);
  await shop.end(run);
  expect(ran.at(-1)).toEqual(['pay', { dollars: 40 }]);
});

test('a link shows no title that its mail did not have: neither a sensitive one, nor one from a later edit', async () => {
  const masked = await paused([{ dollars: 4321 }], { requireConfirmation: LOCKED, title, sensitive: ['dollars'] });
  expect((await masked.visit()).text).not.toContain('4321');
  const { shop, run, linkOf } = await paused([{ dollars: 40 }], {
    requireConfirmation: { ...LOCKED, quorum: 2 },
    title,
  });
  const link = await linkOf();
  await shop.decide(CONTROLLER, run, { approved: true, args: { dollars: 4321 }, reason: 'REASON' });
  expect(await (await shop.local.fetch(link)).text()).not.toMatch(/4321|REASON/);
});

test('in a mixed request a link decides the calls that need no sign-in, and tells nothing of the others', async () => {
  const gate = ({ dollars }: any) => (dollars > 100 ? LOCKED : SHOWING);
  const { shop, run, ran, visit, post } = await talked({ requireConfirmation: gate }, [
    { dollars: 4321 },
    { dollars: 40 },
  ]);
  const { text } = await visit();
  expect(text).toMatch(/dollars40 .*Approve.*Sign in to continue/);
  expect(text).not.toMatch(/4321|a dent|Question/);
  await post({ decision: 'approve' });
  await shop.decide(CFO, run, { id: run.tools[0].id, approved: false });
  await shop.end(run);
  expect(ran.filter(([name]) => name === 'pay')).toEqual([['pay', { dollars: 40 }]]);
});

test('an edit by link that makes a call need a sign-in is no vote, and one that lifts it keeps the past hidden', async () => {
  const gate = ({ dollars }: any) => ({ ...(dollars > 100 ? LOCKED : EDITABLE), quorum: 2 });
  const { shop, run, ids, visit, confirm } = await paused([{ dollars: 40 }], { requireConfirmation: gate });
  expect((await confirm({ call: ids[0], 'arg.0': '400' })).text).toMatch(/not a vote.*signing in.*Sign in to continue/);
  const [{ id }] = (await shop.client.getRequest(run)).tools as any;
  await shop.decide(CONTROLLER, run, { id, approved: true, args: { dollars: 30 } });
  expect((await visit()).text).toMatch(/dollars30 .*The earlier arguments need a sign-in/);
});
