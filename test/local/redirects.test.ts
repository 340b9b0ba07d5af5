import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { openShop, recorder, until } from '../support/shop.js';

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
