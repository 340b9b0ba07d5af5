import { OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, CONTROLLER, COUNSEL, openShop, recorder, until } from '../support/shop.js';
import { EDITABLE, FINANCE, mailbox, paused, reviewedIn } from './support.js';

test('a mail scanner decides nothing, the approver does, and the used link shows the outcome', async () => {
  const { shop, run, ran, visit, post } = await paused([{ dollars: 40 }]);
  for (const method of ['HEAD', 'GET', 'GET']) {
    expect((await visit({ method }, CFO, '?decision=approve')).status).toBe(200);
  }
  expect((await visit()).text).toMatch(/local asked the agent root:Pay it.*dollars40 number.*24 hours left/);
  expect(ran).toEqual([]);

  expect(await post({ decision: 'approve' })).toMatchObject({ status: 200, text: expect.stringContaining('recorded') });
  await shop.end(run);
  const events = await shop.events();
  expect((await post({ decision: 'approve' })).status).toBe(200);
  expect(await post({ decision: 'deny' })).toMatchObject({ status: 409, text: expect.stringContaining('stands') });

  const used = await visit();
  expect(used).toMatchObject({ status: 200, text: expect.stringContaining('Approved and ran') });
  expect(used.markup).not.toContain('<form');
  expect(await shop.events()).toEqual(events);
  expect(ran).toEqual([['pay', { dollars: 40 }]]);
});

test('a page, and a refusal too, cannot be framed, cached or indexed, and loads nothing', async () => {
  const { shop, visit, post, linkOf } = await paused([{}]);
  const tampered = await shop.local.fetch(`${await linkOf()}x`, { method: 'POST', body: 'decision=approve' });
  expect(tampered.status).toBe(404);
  expect(await tampered.text()).toContain('This link is not valid');
  for (const { headers } of [await visit(), await post(''), tampered]) {
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-type': 'text/html; charset=utf-8',
      'cache-control': 'no-store',
      'referrer-policy': 'same-origin',
      'x-robots-tag': 'noindex, nofollow',
      'content-security-policy': expect.stringMatching(
        /^default-src 'none'; style-src 'sha256-\S+'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'$/,
      ),
    });
  }
});

test('a form that does not say one clear thing changes nothing', async () => {
  const { shop, ids, visit } = await paused([{}]);
  const before = await shop.events();
  for (const [body, status, explanation] of [
    ['', 400, 'decision is missing'],
    ['decision=yes', 400, 'expected approve or deny'],
    ['decision=approve&decision=deny', 400, 'expected one value'],
    ['decision=edit', 400, 'expected one'],
    ['decision=deny&reason=caf%E9', 400, 'not valid utf-8'],
    [Buffer.from('decision=deny&reason=café', 'latin1'), 400, 'not valid utf-8'],
    [`decision=remember&call=${ids[0]}`, 403, 'allowRemember'],
    [`decision=edit&call=${ids[0]}&args={"a":1}`, 403, 'allowEdit'],
    ['decision=approve&call=call_9_9', 404, 'no call'],
    [`decision=deny&reason=${'x'.repeat(4_001)}`, 413, 'the limit is 4000'],
    [`decision=approve&x=${'x'.repeat(3_000_000)}`, 413, 'the limit is'],
  ] as const) {
    expect(await visit({ method: 'POST', body })).toMatchObject({ status, text: expect.stringContaining(explanation) });
  }
  expect(await shop.events()).toEqual(before);
});

test('a multipart denial gives the model its reason as typed', async () => {
  const { shop, run, ran, visit } = await paused([{}]);
  const body = new FormData();
  body.set('decision', 'deny');
  body.set('reason', 'Trop élevé\n100% + more');
  expect((await visit({ method: 'POST', body })).text).toContain(`Denied by ${CFO}`);
  await shop.end(run);
  expect(shop.told()).toMatchObject([{ reason: 'Trop élevé\n100% + more' }]);
  expect(ran).toEqual([]);
});

test("each link shows and decides its holder's calls alone", async () => {
  const { shop, run, ran, ids, visit, post } = await paused([{ to: 'finance' }, { to: 'legal' }], {
    requireConfirmation: ({ to }: any) => ({ approvers: to }),
  });
  expect((await visit()).text).not.toContain('legal');
  expect((await post({ decision: 'approve', call: ids[1] })).status).toBe(403);
  expect((await post({ decision: 'approve' })).text).toContain('once the rest of the request is decided');
  await post({ decision: 'deny' }, COUNSEL);
  await shop.end(run);
  expect(ran).toEqual([['pay', { to: 'finance' }]]);
});

test('a form without ids decides what is left, and can be sent again', async () => {
  const { shop, run, ran, ids, post } = await paused([{ n: 1 }, { n: 2 }]);
  await post({ decision: 'deny', call: ids[0] }, CONTROLLER);
  expect((await post({ decision: 'approve' })).status).toBe(200);
  expect((await post({ decision: 'approve' })).status).toBe(200);
  await shop.end(run);
  expect(ran).toEqual([['pay', { n: 2 }]]);
});

test('an edit voids a stale page, and the next approver sees what changed', async () => {
  const { shop, run, ran, ids, post } = await paused([{ dollars: 90 }], {
    requireConfirmation: { ...EDITABLE, quorum: 2 },
  });
  const typed = { call: ids[0], 'arg.0': '40' };
  const review = await post({ ...typed, decision: 'edit' });
  const edit = { ...typed, decision: 'confirm', reviewed: reviewedIn(review.markup) };
  expect((await post(edit)).text).toContain('Waiting for 1 more approval');
  expect((await post(edit)).status).toBe(200);

  const stale = await post({ decision: 'approve', call: ids[0] }, CONTROLLER);
  expect(stale.status).toBe(409);
  expect(stale.text).toMatch(/Edited by cfo@example.com.*Was 90 number.*Now 40 number.*1 so far/);

  await post({ decision: 'approve', call: /name="call" value="(\w+)"/.exec(stale.markup)![1]! }, CONTROLLER);
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 40 }]]);
});

test('an edit starts from what the model wrote, so a transform is not applied twice', async () => {
  const { shop, run, ran, ids, confirm } = await paused([{ dollars: 4, note: 'a' }], {
    requireConfirmation: EDITABLE,
    parameters: z.object({ dollars: z.number().transform((dollars) => dollars * 100), note: z.string() }),
  });
  await confirm({ call: ids[0], 'arg.0': '4', 'arg.1': 'b' });
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 400, note: 'b' }]]);
});

test('"always allow" lets the next call of the session through', async () => {
  const { tool, ran } = recorder();
  const shop = await openShop([callsTool('pay', { n: 1 }), callsTool('pay', { n: 2 }), says('Done')], {
    tools: [tool('pay', { requireConfirmation: { ...FINANCE, allowRemember: true } })],
  });
  const run = await shop.ask();
  const { visit, post } = mailbox(shop);
  expect((await visit()).text).toContain('always allow pay in this session');
  await post({ decision: 'remember', call: run.tools[0].id });
  await shop.end(run);
  expect(ran).toHaveLength(2);
});

test.each([
  ['Approved, but it failed', new Error('secret detail')],
  ['Approved, outcome unknown', new OutcomeUnknownError('secret detail')],
])('the page says "%s" and not what the tool said', async (title, error) => {
  const { shop, run, visit, post } = await paused([{}], { execute: () => Promise.reject(error) });
  await post({ decision: 'approve' });
  await shop.end(run);
  const { text } = await visit();
  expect(text).toContain(title);
  expect(text).not.toContain('secret detail');
});

test.each(['Expired', 'Cancelled'])('%s: the link is gone and says why', async (title) => {
  const { shop, run, ran, visit, post } = await paused([{}]);
  if (title === 'Expired') await shop.clock.advance(86_400);
  else await shop.http('POST', `/agent/runs/${run.run_id}/cancel`);
  for (const page of [await visit(), await post({ decision: 'approve' })]) {
    expect(page).toMatchObject({ status: 410, markup: expect.stringContaining(`<h1>${title}</h1>`) });
    expect(page.markup).not.toContain('<form');
  }
  expect(ran).toEqual([]);
});

test('someone removed from the group sees nothing of the request', async () => {
  const { shop, visit } = await paused([{ account: 'DE89' }]);
  await shop.restart(undefined, { approvers: { finance: [CONTROLLER] } });
  const page = await visit();
  expect(page).toMatchObject({ status: 403, text: expect.stringContaining('no longer an approver') });
  expect(page.text).not.toContain('DE89');
});

test('a gate with no model speaks of no agent, and does not claim that anything ran', async () => {
  const shop = await openShop([]);
  await shop.http('POST', '/agent/gates', { name: 'deploy', args: { version: '1.2' }, approvers: 'finance' });
  const { visit, post } = mailbox(shop);
  const { text } = await until(visit);
  expect(text).toContain('local asked for approval before going ahead');
  expect(text).not.toContain('agent');
  expect((await post({ decision: 'approve' })).markup).toContain('<h1>Approved</h1>');
});

test('someone who agrees with what another has settled is not told that their vote was recorded', async () => {
  const { post } = await paused([{ dollars: 90 }]);
  await post({ decision: 'deny' });
  expect((await post({ decision: 'deny' })).text).toContain('Your decision is recorded.');
  const second = await post({ decision: 'deny' }, CONTROLLER);
  expect(second).toMatchObject({ status: 200, text: expect.stringContaining('Someone else had already decided') });
  expect(second.text).not.toContain('Your decision is recorded.');
});
