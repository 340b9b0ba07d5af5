import { readFileSync } from 'node:fs';
import { defineAgent } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import type { Locator, Page } from 'playwright-core';
import { expect, test } from 'vitest';
import * as z from 'zod';
import refundAgent from '../../examples/refund/agent.js';
import scripted from '../../examples/refund/scripted.js';
import { FINANCE, HOSTILE, mailbox } from '../page/support.js';
import { CFO, CONTROLLER, openShop, recorder } from '../support/shop.js';
import { approveEdit, expectAccessible, expectInert, open, press, sees } from './support.js';

const SERVED = { port: 0 };

async function say(page: Page, text: string) {
  await page.getByLabel('Message to the agent').fill(text);
  await press(page, 'Send');
}

/** A console in which the user has asked, and the model makes these replies. */
async function paying(replies, pay: object = {}, options: object = {}) {
  const { tool, ran } = recorder();
  const tools = [tool('pay', { requireConfirmation: true, ...pay })];
  const shop = await openShop([...replies, says('All done')], { tools }, { ...SERVED, ...options });
  const page = await open(shop.local.url, { viewport: { width: 1440, height: 900 } });
  await say(page, 'Pay');
  return { shop, page, paid: () => ran.map(([, args]) => args) };
}

async function refundConsole() {
  const shop = await openShop([], { ...refundAgent, model: scripted }, SERVED);
  return open(shop.local.url);
}

test('the first run: ask, switch to the approver, lower the refund, switch back and read the answer', async () => {
  const page = await refundConsole();
  await sees(page, 'Try an approval');
  await expectAccessible(page, 'console-empty');
  await say(page, 'Refund order A17');
  await press(page, `Switch to ${CFO} to decide`);

  await page.getByRole('link', { name: 'Edit' }).click();
  await page.getByLabel('dollars').fill('-1');
  await press(page, 'Review changes');
  await page.locator('.field', { hasText: 'dollars' }).locator('[aria-invalid]:focus').waitFor();
  expect(await page.getByLabel('dollars').inputValue()).toBe('-1');
  await expectAccessible(page, 'console-inbox');
  await page.getByLabel('dollars').fill('25');
  await approveEdit(page);
  await sees(page, 'Approved and ran');

  await press(page, 'Switch back to local to see the answer');
  await sees(page, 'I have refunded $25 for order A17.');
  await page.reload();
  await sees(page, 'I have refunded $25 for order A17.');
});

test("the outbox's link decides, a run can be cancelled, and a new session starts empty", async () => {
  const page = await refundConsole();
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

test('an edit is reviewed, and one that is stored with no vote is shown and confirmed', async () => {
  let total = 240;
  const { page, paid } = await paying([callsTool('pay', { order: 'A17', amount: 90 })], {
    facts: () => ({ Total: total }),
    requireConfirmation: { allowEdit: true },
    parameters: z.object({ order: z.string(), amount: z.number().transform((dollars) => dollars * 100) }),
  });
  await page.getByRole('link', { name: 'Edit' }).click();
  await page.getByLabel('amount').fill('123456789012345.678');
  await press(page, 'Review changes');
  await sees(page, 'keep exactly');
  await page.getByLabel('order').fill('A18\n');
  await page.getByLabel('amount').fill('4000');
  await page.getByLabel('Reason').fill('Agreed by phone');
  await press(page, 'Review changes');
  await sees(page, /Was\s+9000\b/);
  total = 24_000;
  await press(page, 'Approve with these changes');

  await sees(page, 'not approved yet');
  await sees(page, '400,000');
  expect([paid(), await page.getByLabel('Reason').inputValue()]).toEqual([[], 'Agreed by phone']);
  await press(page, 'Approve');
  await sees(page, 'All done');
  expect(paid()).toEqual([{ order: 'A18', amount: 400_000 }]);
});

test('the review of an edit shows its new preview and facts, so one confirmation is enough', async () => {
  const { page, paid } = await paying([callsTool('pay', { dollars: 40, note: '\nfirst', rush: true })], {
    requireConfirmation: { allowEdit: true },
    preview: ({ dollars }: any) => `Refund $${dollars}`,
    facts: ({ dollars }: any) => ({ Left: 100 - dollars }),
  });
  await page.getByLabel('Reason').fill('Half is ours');
  await page.getByRole('link', { name: 'Edit' }).press('Enter');
  expect(await page.locator('h2:focus').innerText()).toContain('pay');
  await page.getByLabel('dollars').fill('25');
  await press(page, 'Review changes');
  await sees(page, 'Refund $25');
  expect(await page.getByRole('group', { name: 'Facts' }).innerText()).toMatch(/Was\s+60\s+Now\s+75/s);
  await expectAccessible(page, 'console-review');

  await press(page, 'Back to editing');
  expect(await page.getByLabel('dollars').inputValue()).toBe('25');
  await approveEdit(page);
  await sees(page, 'All done');
  await sees(page, 'Half is ours');
  expect(paid()).toEqual([{ dollars: 25, note: '\nfirst', rush: true }]);
});

test("another person's vote leaves an edit in progress as it was typed", async () => {
  const { shop, page } = await paying([callsTool('pay', { dollars: 40, rush: false })], {
    requireConfirmation: { ...FINANCE, allowEdit: true, quorum: 2 },
  });
  await press(page, `Switch to ${CFO} to decide`);
  await page.getByRole('link', { name: 'Edit' }).click();
  await page.getByLabel('rush').selectOption('true');
  await page.getByLabel('dollars').fill('2');
  await mailbox(shop).post({ decision: 'approve' }, CONTROLLER);
  // The console shows what it read before it asks again, so after the second answer it has shown the vote.
  for (const _ of [1, 2]) await page.waitForResponse(/\/agent\/approvals\/req_/);
  await page.keyboard.type('5');
  await press(page, 'Review changes');
  await sees(page, 'void the approvals so far');
  expect(await page.getByRole('table').first().innerText()).toMatch(/Now\s+25 .*Now\s+true/s);
});

test('a call that is asked again shows Was and Now', async () => {
  let total = 240;
  const { page, paid } = await paying([callsTool('pay', {})], {
    facts: () => ({ Total: total, Note: HOSTILE.script }),
  });
  await page.getByRole('group', { name: 'Facts' }).getByText(HOSTILE.script).waitFor();
  total = 24_000;
  await press(page, 'Approve');
  await sees(page, 'Approved, then asked again');
  await sees(page, 'its facts changed');
  expect(await page.getByRole('group', { name: 'Facts' }).last().innerText()).toMatch(/Was\s+240\s+Now\s+24,000/s);
  expect(paid()).toEqual([]);
});

test('the requester sees whom the mail did not reach', async () => {
  function onMail({ to }) {
    if (to === CONTROLLER) throw new Error('Mailbox full');
  }
  const { page } = await paying([callsTool('pay', {})], { requireConfirmation: FINANCE }, { onMail });
  await sees(page, `The mail could not be sent to ${CONTROLLER}`);
  expect(await page.getByRole('article').innerText()).not.toContain(`sent to ${CFO}`);
});

/** Stops the tab's own time, by which a card stands. The card that `act` brings is then new however slow the machine. */
async function clickAtOnce(page: Page, act: () => Promise<void>, card: Locator) {
  await page.evaluate('{ const at = performance.now(); performance.now = () => at; }');
  await act();
  const button = card.getByRole('button', { name: 'Approve', exact: true });
  await button.hover({ force: true });
  await page.mouse.down();
  await page.mouse.up();
  await button.press('Enter');
  await page.evaluate('delete performance.now');
}

async function deny(card: Locator) {
  await card.getByRole('button', { name: 'Deny' }).click();
  await card.getByText('It will not go ahead').waitFor();
}

const [FIRST, SECOND] = [callsTool('pay', { to: 'first' }), callsTool('pay', { to: 'second' })];
const cardOf = (page: Page, text: string) => page.getByRole('article').filter({ hasText: text });

test.each([
  ['has just appeared', [FIRST, SECOND]],
  ['has just moved', [callsTools(FIRST, SECOND)]],
])('a click on a card that %s does not count', async (_, replies) => {
  const { page, paid } = await paying(replies);
  const approve = cardOf(page, 'first').getByRole('button', { name: 'Approve', exact: true });
  await approve.click({ trial: true });
  // At the page's end, the browser would scroll by as much as the first card shrinks, and the second would not move.
  await page.evaluate('scrollTo(0, 0)');
  async function approveFirst() {
    await approve.click();
    await cardOf(page, 'first').getByText('Approved by').waitFor();
  }
  await clickAtOnce(page, approveFirst, cardOf(page, 'second'));
  await deny(cardOf(page, 'second'));
  await sees(page, 'All done');
  expect(paid()).toEqual([{ to: 'first' }]);
});

test('neither a click just after switching user nor the second half of a slow double click counts', async () => {
  const { page, paid } = await paying([FIRST], { requireConfirmation: FINANCE });
  const card = cardOf(page, 'first');
  await clickAtOnce(page, () => press(page, `Switch to ${CFO} to decide`), card);

  await card.getByRole('button', { name: 'Approve', exact: true }).click({ trial: true });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await deny(card);
  expect(paid()).toEqual([]);
});
