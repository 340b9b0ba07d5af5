import { readFileSync } from 'node:fs';
import { defineAgent } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import refundAgent from '../../examples/refund/agent.js';
import scripted from '../../examples/refund/scripted.js';
import { FINANCE, HOSTILE, mailbox } from '../page/support.js';
import { CFO, CONTROLLER, openShop, recorder } from '../support/shop.js';
import { expectAccessible, expectInert, open, press, sees } from './support.js';

const SERVED = { port: 0 };

async function say(page: Page, text: string) {
  await page.getByLabel('Message to the agent').fill(text);
  await press(page, 'Send');
}

async function refundDesk() {
  const shop = await openShop([], { ...refundAgent, model: scripted }, SERVED);
  return open(shop.local.url);
}

test('the first run: ask, switch to the approver, lower the refund, switch back and read the answer', async () => {
  const page = await refundDesk();
  await sees(page, 'Try an approval');
  await expectAccessible(page, 'console-empty');
  await say(page, 'Refund order A17');
  await press(page, `Switch to ${CFO} to decide`);

  await page.getByRole('link', { name: 'Edit' }).click();
  await page.getByLabel('dollars').fill('-1');
  await press(page, 'Approve with these changes');
  await page.getByRole('alert').filter({ hasText: 'dollars' }).waitFor();
  expect(await page.getByLabel('dollars').inputValue()).toBe('-1');
  await expectAccessible(page, 'console-inbox');
  await page.getByLabel('dollars').fill('25');
  await press(page, 'Approve with these changes');
  await sees(page, 'Approved and ran');

  await press(page, 'Switch back to local to see the answer');
  await sees(page, 'I have refunded $25 for order A17.');
  await page.reload();
  await sees(page, 'I have refunded $25 for order A17.');
});

test("the outbox's link decides, a run can be cancelled, and a new session starts empty", async () => {
  const page = await refundDesk();
  await say(page, 'Refund order A17');
  const [tab] = await Promise.all([
    page.context().waitForEvent('page'),
    page.getByRole('link', { name: 'Open the approval page' }).first().click(),
  ]);
  await tab.getByLabel('Reason').fill('No receipt');
  await press(tab, 'Deny');
  await sees(page, 'I could not make the refund: No receipt');

  await say(page, 'Refund order B42');
  await sees(page, 'Waiting for 1 approval');
  await press(page, 'Cancel run');
  await sees(page, 'The run was cancelled');
  await press(page, 'New session');
  await sees(page, 'Try an approval');
});

test('an upload, state, an artifact and a transfer show, and hostile text stays text', async () => {
  const { tool, ran } = recorder();
  const inspect = tool('inspect', {
    requireConfirmation: true,
    async execute(_, ctx) {
      ctx.state.set('verdict', HOSTILE.script);
      await ctx.saveArtifact('report.html', HOSTILE.script, 'text/html');
      ctx.actions.transferToAgent = 'supervisor';
      return HOSTILE.script;
    },
  });
  const subAgents = [defineAgent({ name: 'supervisor', description: 'Takes over.' })];
  const shop = await openShop(
    [callsTool('inspect', HOSTILE), says(HOSTILE.link)],
    { tools: [inspect], subAgents },
    SERVED,
  );
  const page = await open(shop.local.url);
  await page.getByLabel('Acting as').fill('Zoë');
  await press(page, 'Switch');
  await page
    .locator('#file')
    .setInputFiles({ name: 'café #1.log', mimeType: 'text/plain', buffer: Buffer.from('é\r\n') });
  await sees(page, 'Uploaded café #1.log');
  const sessionId = await page.locator('#session').innerText();
  expect(await shop.events(sessionId, 'Zoë')).toMatchObject([{ type: 'artifact_saved' }]);
  await say(page, HOSTILE.script);
  await press(page, 'Approve');

  for (const text of ['Transferred to supervisor', 'Set state verdict', 'Saved report.html']) await sees(page, text);
  await page.locator('.theirs').getByText(HOSTILE.link).waitFor();
  await page.locator('#state').getByText(HOSTILE.script).waitFor();
  expect(ran).toEqual([['inspect', HOSTILE]]);
  await expectInert(page, '#timeline', HOSTILE);
  await expectAccessible(page, 'console-timeline');

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.locator('.file', { hasText: 'café' }).getByRole('button').click(),
  ]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toEqual(['café #1.log', 'é\r\n']);
});

test("another person's vote does not wipe a reason being typed", async () => {
  const shop = await openShop([], {}, SERVED);
  const { body: run } = await shop.http('POST', '/agent/gates', { name: 'deploy', ...FINANCE, quorum: 2 });
  const page = await open(shop.local.url);
  await page.locator('#users').getByText(CFO).click();
  await page.getByLabel('Reason').fill('Not on a');
  await mailbox(shop).post({ decision: 'approve' }, CONTROLLER);
  await sees(page, '1 so far');
  await page.keyboard.type(' Friday');
  await press(page, 'Deny');
  expect((await shop.end(run)).output).toMatchObject({ approved: false, reason: 'Not on a Friday' });
});
