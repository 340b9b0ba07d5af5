import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { CFO, CONTROLLER, openShop, recorder, until } from '../support/shop.js';
import { visitor } from '../support/sign-in.js';

test.each([
  ['follow', 200],
  ['manual', 303],
] as const)('with redirect "%s", a decision that is posted through local.fetch reads %i', async (redirect, status) => {
  const pay = recorder().tool('pay', { requireConfirmation: { approvers: 'finance' } });
  const shop = await openShop([callsTool('pay'), says('Done')], { tools: [pay] });
  await shop.ask();
  const link = await until(async () => (await shop.local.outbox())[0]!.link);
  const body = new URLSearchParams({ decision: 'approve' });
  expect((await shop.local.fetch(link, { method: 'POST', body, redirect })).status).toBe(status);
});

test('following redirects, local.fetch signs in, signs in as someone else, and signs out', async () => {
  const { local } = await openShop([]);
  const browser = visitor((url, init) => local.fetch(url, { ...init, redirect: 'follow' }));
  let page = '';
  for (const email of [CFO, CONTROLLER]) {
    await browser.post('/inbox/sign-in', { email });
    expect((await browser.post((await local.outbox()).at(-1)!.link)).text).toContain(email);
    page = (await browser.get('/inbox')).text;
    expect(page).toContain(email);
  }
  const [, csrf = ''] = /name="csrf" value="([^"]+)"/.exec(page)!;
  expect((await browser.post('/inbox/sign-out', { csrf })).text).toContain('Work email');
  expect([...browser.cookies.keys()].join()).not.toContain('session');
});
