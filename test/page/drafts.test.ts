import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { CFO, CONTROLLER } from '../support/shop.js';
import { EDITABLE, paused } from './support.js';

const THREE = [{ dollars: 1 }, { dollars: 2 }, { dollars: 3 }];
const title = ({ dollars }: any) => `Refund $${dollars}`;

/** The page's form, from the fields of each call's card. */
const cards = (ids: string[], ...fields: Record<string, string>[]) =>
  ids.flatMap((id, index) =>
    Object.entries({ call: id, ...fields[index] }).map(([name, value]) => [`${id}/${name}`, value]),
  );

test('"Deny all" gives each call the reason on its own card, and the one for all', async () => {
  const { shop, run, ids, submit } = await paused(THREE);
  const all = [...ids.map((id) => ['call', id]), ['reason', 'No budget'], ['decision', 'deny']];
  const { text } = await submit([...cards(ids, { reason: 'Too old' }, { reason: '' }, { reason: 'Fraud' }), ...all]);
  expect(text).toContain('You denied calls 1, 2, and 3.');
  await shop.end(run);
  expect(shop.told().map(({ reason }) => reason)).toEqual(['Too old\nNo budget', 'No budget', 'Fraud\nNo budget']);
});

test('deciding one card keeps the reason and the edit on the others, and the notice names that card', async () => {
  const { ids, submit } = await paused(THREE, { requireConfirmation: EDITABLE, title });
  const form = cards(ids, { reason: 'SECRET DRAFT' }, { decision: 'deny' }, { editor: 'fields', 'arg.0': '33,5' });
  const { address, markup, text } = await submit(form);
  expect(text).toContain('Your decision is recorded. You denied call 2 of 3: Refund $2. 2 more calls below');
  expect(markup).not.toContain('callout good');
  expect(markup).toMatch(/SECRET DRAFT<\/textarea>.*value="33,5"/s);
  expect(Buffer.from(address.slice(3), 'base64url').includes('SECRET')).toBe(false);
});

test("a draft's reason outlives another person's edit of its call", async () => {
  const { shop, run, ids, submit } = await paused([{ dollars: 9 }], {
    requireConfirmation: { ...EDITABLE, quorum: 2 },
  });
  await shop.decide(CONTROLLER, run, { approved: true, args: { dollars: 8 } });
  const { status, markup } = await submit({ call: ids[0], decision: 'approve', reason: 'Checked twice' });
  expect([status, markup]).toEqual([409, expect.stringContaining('Checked twice</textarea>')]);
});

test('the address after a vote says the same however the request goes on, and says nothing to anyone else', async () => {
  const { shop, run, ids, submit, visit } = await paused([{}], { requireConfirmation: { ...EDITABLE, quorum: 2 } });
  const { address } = await submit({ call: ids[0], decision: 'approve' });
  await shop.http('POST', `/agent/runs/${run.run_id}/cancel`);
  expect((await visit({}, CFO, address)).text).toMatch(/Your decision is recorded.*Cancelled/);
  for (const page of [
    await visit({}, CONTROLLER, address),
    await visit({}, CFO, `${address.slice(0, -4)}AAAA`),
    await visit({}, CFO, '?s=x'),
  ]) {
    expect([page.status, page.text.includes('recorded')]).toEqual([410, false]);
  }
});

test('going back to a refusal or a review, once the vote is in, shows the vote', async () => {
  const { ids, submit, confirm, visit } = await paused([{ dollars: 9 }], { requireConfirmation: EDITABLE });
  const refused = await submit({ call: ids[0], decision: 'edit', 'arg.0': 'x' });
  const review = await submit({ call: ids[0], decision: 'edit', 'arg.0': '8' });
  expect([refused.status, review.text]).toEqual([400, expect.stringContaining('Review your changes')]);
  await confirm({ call: ids[0], 'arg.0': '8' });
  for (const { address } of [refused, review]) {
    const { status, text } = await visit({}, CFO, address);
    expect([status, text.includes('Approved by'), /not(hing was)? recorded/.test(text)]).toEqual([200, true, false]);
  }
});

test('drafts that are too long for an address come back in the reply itself', async () => {
  const { shop, ids, linkOf } = await paused(THREE);
  const reason = randomBytes(2_900).toString('base64');
  const body = new URLSearchParams(cards(ids, { reason }, { decision: 'approve' }));
  const reply = await shop.local.fetch(await linkOf(), { method: 'POST', body, redirect: 'manual' });
  expect([reply.status, await reply.text()]).toEqual([200, expect.stringContaining(reason)]);
});

test('a plain post is redirected once its decision is stored, and gets a refusal at once', async () => {
  const { shop, linkOf } = await paused([{}]);
  const send = async (body: string) =>
    (await shop.local.fetch(await linkOf(), { method: 'POST', body, redirect: 'manual' })).status;
  expect([await send('decision=approve'), await send('decision=deny')]).toEqual([303, 409]);
});

test('a form that presses two buttons decides nothing', async () => {
  const { shop, ids, submit } = await paused(THREE);
  const before = await shop.events();
  expect((await submit(cards(ids, { decision: 'approve' }, { decision: 'deny' }))).status).toBe(400);
  expect(await shop.events()).toEqual(before);
});
