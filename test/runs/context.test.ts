import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, COUNSEL, openShop, recorder, until } from '../support/shop.js';

const FINANCE = { approvers: 'finance' };

test('a title follows an edit, and the log gets the one that the masked arguments make', async () => {
  const pay = recorder().tool('pay', {
    parameters: z.object({ iban: z.string(), dollars: z.number(), on: z.coerce.date() }),
    title: ({ iban, dollars, on }) => `Pay $${dollars} to ${iban} in ${on.getUTCFullYear()}`,
    sensitive: ['iban'],
    requireConfirmation: { ...FINANCE, quorum: 2, allowEdit: true },
  });
  const args = { iban: 'DE-SECRET', dollars: 5, on: '2031-01-01T00:00:00.000Z' };
  const shop = await openShop([callsTool('pay', args)], { tools: [pay] }, { auditors: [COUNSEL] });
  const run = await shop.ask();
  expect(run.tools[0].title).toBe('Pay $5 to DE-SECRET in 2031');
  expect((await shop.local.clientFor(CFO).getRequest(run)).tools[0].schema).toMatchObject({
    required: ['iban', 'dollars', 'on'],
  });
  const edited = await shop.decide(CFO, run, { approved: true, args: { ...args, dollars: 4 } });
  expect(edited.tools[0].title).toBe('Pay $4 to DE-SECRET in 2031');
  await until(async () => {
    const { calls } = await shop.local.clientFor(COUNSEL).logPage();
    expect(calls[0].title).toMatch(/^Pay \$4 to (?!DE-SECRET).+ in 2031$/);
  });
});

test.each([
  () => {
    throw new Error('Broken');
  },
  () => Promise.reject(new Error('Broken')),
  () => 5,
])('a title that fails is left out, and people are still asked', async (title: any) => {
  const shop = await openShop([callsTool('pay')], {
    tools: [recorder().tool('pay', { title, requireConfirmation: FINANCE })],
  });
  const { tools } = await shop.ask();
  expect([tools[0].name, tools[0].title]).toEqual(['pay', undefined]);
  expect(JSON.stringify(shop.logs)).toContain('The title of a tool failed');
});

test("a request carries the model's own explanation", async () => {
  const reply = { ...callsTool('pay'), text: 'The parcel was lost.' };
  const shop = await openShop([reply], { tools: [recorder().tool('pay', { requireConfirmation: FINANCE })] });
  expect((await shop.client.getRequest(await shop.ask())).explanation).toBe('The parcel was lost.');
});

test('with requireSignIn a mailed link decides nothing, and the API still does', async () => {
  const { tool, ran } = recorder();
  const pay = tool('pay', { requireConfirmation: { ...FINANCE, requireSignIn: true } });
  const shop = await openShop([callsTool('pay'), says('Done')], { tools: [pay] });
  const run = await shop.ask();
  for (const decision of ['approve', 'deny']) await shop.byLink(CFO, decision);
  expect(await shop.client.getRun(run)).toMatchObject({ tools: [{ votes: [], require_sign_in: true }] });
  expect((await shop.events()).find(({ type }) => type === 'approval_requested').v).toBe(2);
  await shop.decide(CFO, run, true);
  await shop.end(run);
  expect(ran).toHaveLength(1);
});

test('an "always allow" given by link does not serve a call that requires signing in', async () => {
  const requireConfirmation = ({ large }) => ({ ...FINANCE, allowRemember: true, requireSignIn: Boolean(large) });
  const script = [callsTool('pay'), callsTool('pay', { n: 2 }), callsTool('pay', { large: true })];
  const { tool, ran } = recorder();
  const shop = await openShop(script, { tools: [tool('pay', { requireConfirmation })] });
  const run = await shop.ask();
  const { link } = (await shop.local.outbox()).find(({ to }) => to === CFO)!;
  await shop.local.fetch(link, {
    method: 'POST',
    body: new URLSearchParams({ decision: 'remember', call: run.tools[0].id }),
  });
  await until(async () => expect(await shop.client.getRun(run)).toMatchObject({ tools: [{ args: { large: true } }] }));
  expect(ran).toHaveLength(2);
});
