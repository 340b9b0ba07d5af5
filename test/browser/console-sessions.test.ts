import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineAgent } from 'countersign-cdk';
import { callsTool, callsTools, says, scriptedModel } from 'countersign-cdk/testing';
import type { Locator, Page } from 'playwright-core';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { FINANCE, HOSTILE } from '../page/support.js';
import { CFO, openShop, recorder } from '../support/shop.js';
import { DESKTOP } from './chromium.js';
import { approveEdit, expectAccessible, open, press, sees } from './support.js';

/* The console over time: many sessions and mails, restarts, and a server or a folder that is not there. */

const PAY = [callsTool('pay', { dollars: 40 }), says('All done')];

async function served(replies, pay: object = {}, agent: object = {}) {
  const { tool, ran } = recorder();
  const title = ({ dollars }: any) => `Pay $${dollars}`;
  const definition = { tools: [tool('pay', { requireConfirmation: FINANCE, title, ...pay })], ...agent };
  const shop = await openShop(replies, definition, { port: 0 });
  const port = Number(new URL(shop.local.url).port);
  return {
    shop,
    ran,
    visit: (query = '') => open(`${shop.local.url}/${query}`, { viewport: DESKTOP }),
    restart: (change: object = {}) => shop.restart({ ...definition, ...change }, { port }),
  };
}

async function say(page: Page, text: string) {
  await page.getByLabel('Message to the agent').fill(text);
  await press(page, 'Send');
}

const listed = (page: Page, text: string) => page.getByRole('navigation').getByRole('link', { name: text });
const inTimeline = (page: Page, text: string | RegExp) => page.locator('#timeline').getByText(text).first().waitFor();
const gone = (page: Page, text: string) => page.getByText(text).first().waitFor({ state: 'detached' });

async function expectInView(page: Page, part: Locator) {
  const box = (await part.boundingBox())!;
  expect(box.y).toBeGreaterThanOrEqual(0);
  expect(box.y + box.height).toBeLessThanOrEqual(page.viewportSize()!.height);
}

test('a paused session is found again after New session, Back, a reload and a restart', async () => {
  const { shop, visit, restart } = await served(PAY);
  const page = await visit();
  await say(page, 'Pay the plumber');
  await page.getByRole('heading', { name: 'Pay $40' }).waitFor();
  const address = page.url();
  expect(address).toBe(`${shop.local.url}/?session=${await page.locator('#session').innerText()}`);
  await press(page, 'New session');
  await sees(page, 'Try an approval');
  await page.goBack();
  await inTimeline(page, 'Pay the plumber');
  await press(page, `Switch to ${CFO} to decide`);
  await page.reload();
  await page.getByRole('button', { name: 'Deny' }).waitFor();
  await page.goBack();
  await inTimeline(page, 'Pay the plumber');
  await page.close();

  await restart();
  const again = await visit();
  await listed(again, 'Pay the plumber').getByText('Waiting').click();
  await inTimeline(again, 'Waiting for 1 approval');
  expect([again.url(), await again.title()]).toEqual([address, 'Pay the plumber · Countersign']);
  await again.goto(`${address}&user=maya`);
  await sees(again, 'maya has no session with this id');
});

test('the list pages, keeps gate runs apart, shows text as text, and drops a deleted session', async () => {
  const { shop, visit } = await served([says('Hello')]);
  for (let n = 0; n < 22; n += 1) {
    shop.clock.advance(60);
    await shop.ask(n === 21 ? HOSTILE.script : `Question ${n} of many`, `s${n}`);
  }
  await shop.http('POST', '/agent/gates', { name: 'deploy', title: 'Deploy v2', ...FINANCE });
  const page = await visit('?session=s20');
  await press(page, 'Show older');
  await listed(page, 'Question 0 of').waitFor();
  expect(await page.locator('#sessions .title').first().innerText()).toBe(HOSTILE.script);
  expect(await listed(page, 'Deploy v2').count()).toBe(0);

  await shop.client.deleteSession('s20');
  await sees(page, 'local has no session with this id');
  await gone(page, 'Question 20 of');
  await page.getByLabel('Kind of session').selectOption('Gate runs');
  await listed(page, 'Deploy v2').click();
  await inTimeline(page, 'Waiting for 1 approval');
});

test('the console says when the server is gone or stalls, and follows it when it is back with another model', async () => {
  const { shop, visit, restart } = await served(PAY, { requireConfirmation: true });
  await shop.ask();
  const page = await visit('?session=s');
  await inTimeline(page, 'Pay $40');
  await sees(page, 'Scripted model');
  await shop.local.close();
  await press(page, 'Approve');
  await sees(page, 'The server does not answer');
  await restart({ model: { ...scriptedModel(PAY), id: 'real-model' } });
  await sees(page, 'real-model');
  await sees(page, 'Your last action may not have reached it');
  expect(await page.getByText(/Scripted model|does not answer/).count()).toBe(0);

  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route('**/console/info', (route) => released.then(() => route.continue()));
  await sees(page, 'slow to answer');
  release();
  await gone(page, 'slow to answer');
});

test('a transfer shows as done only if it happened', async () => {
  const { tool } = recorder();
  const pass = tool('pass', {
    execute({ to }: any, ctx) {
      ctx.actions.transferToAgent = to;
    },
  });
  const tools = [pass, tool('pay', { requireConfirmation: FINANCE })];
  const subAgents = ['billing', 'legal'].map((name) => defineAgent({ name, description: name, tools }));
  const to = (name: string) => callsTool('pass', { to: name });
  const replies = [to('nobody'), callsTools(to('legal'), to('billing')), callsTools(to('root'), callsTool('pay', {}))];
  const { shop, visit } = await served(replies, {}, { tools, subAgents });
  await shop.ask();
  const page = await visit('?session=s');
  await inTimeline(page, 'Will transfer to root');
  await press(page, 'Cancel run');
  await inTimeline(page, 'The run was cancelled');
  expect(await page.locator('p.step', { hasText: /transfer/i }).allInnerTexts()).toEqual([
    expect.stringContaining('There is no agent "nobody"'),
    'Did not transfer to legal: a later call asked for a transfer too',
    'Transferred to billing',
    'Did not transfer to root: the run ended first',
  ]);
  expect(await page.locator('.step .badge').first().innerText()).toBe('ran, with a problem');
});

test('switching user brings the request into view, past a long session and a full inbox', async () => {
  const { shop, visit } = await served([({ messages }: any) => (messages[0].text === 'Pay' ? PAY[0] : says('Hello'))]);
  await shop.ask('Line\n'.repeat(20), 'own', CFO);
  for (let n = 0; n < 21; n += 1) await shop.http('POST', '/agent/gates', { name: `gate_${n}`, ...FINANCE });
  shop.clock.advance(1);
  await shop.ask('Pay');
  const page = await visit(`?user=${CFO}&session=own`);
  await inTimeline(page, 'Hello');
  await expectInView(page, page.getByRole('button', { name: 'Deny' }).first());
  await page.goto(`${shop.local.url}/?session=s`);
  await press(page, `Switch to ${CFO} to decide`);
  await inTimeline(page, 'Hello');
  await expectInView(page, page.getByRole('article').filter({ hasText: 'Pay $40' }));
});

test('many mails leave State and Files in sight, each says what its link is good for, and one signs in', async () => {
  const { shop, visit } = await served(PAY, { execute: (_, ctx) => ctx.state.set('user:plan', 'gold') });
  const runs: any[] = [];
  for (const prompt of ['Pay the plumber', 'Pay the rent', 'Pay for the broken window', 'Pay the printer', 'Pay Kim']) {
    shop.clock.advance(600);
    runs.push(await shop.ask(prompt, `s${runs.length}`));
  }
  await shop.decide(CFO, runs[0], true);
  for (const run of runs.slice(1, 3)) await shop.client.cancel(run);
  await shop.client.deleteSession('s1');
  const page = await visit();
  await page.locator('#state').getByText('gold').waitFor();
  expect(await page.locator('.mail .badge').allInnerTexts()).toEqual([
    ...Array(4).fill('Waiting'),
    ...['Nothing to decide', 'Link no longer works', 'Nothing to decide'].flatMap((badge) => [badge, badge]),
  ]);
  expect(await page.getByRole('link', { name: 'Open the approval page' }).count()).toBe(4);
  for (const panel of ['#state', '#files']) await expectInView(page, page.locator(panel));
  await listed(page, 'Pay Kim').click();
  await inTimeline(page, 'Mailed');
  await expectAccessible(page, 'console-sessions');

  const follow = async (name: string) =>
    (await Promise.all([page.context().waitForEvent('page'), page.getByRole('link', { name }).click()]))[0];
  const inbox = await follow('Open the inbox');
  await inbox.getByLabel('Work email').fill(CFO);
  await inbox.getByLabel('Work email').press('Enter');
  await page.bringToFront();
  const link = await follow('Sign in to the inbox');
  await link.waitForURL(/\/inbox\/sign-in\/link\//);
  shop.clock.advance(3600);
  await page.bringToFront();
  await gone(page, 'Sign in to the inbox');
});

test('a refused file does not stop the others, and every version downloads', async () => {
  const page = await (await served([])).visit();
  const file = (name: string, text: string) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
  await page.locator('#file').setInputFiles([file('a.txt', 'one'), file('x'.repeat(2000), ''), file('a.txt', 'two')]);
  await page.getByRole('alert').getByText('x was not uploaded').waitFor();
  await page.getByText('1 earlier version').click();
  const texts: string[] = [];
  for (const button of await page.getByRole('button', { name: 'Download' }).all()) {
    const [download] = await Promise.all([page.waitForEvent('download'), button.click()]);
    texts.push(readFileSync(await download.path(), 'utf8'));
  }
  expect(texts).toEqual(['two', 'one']);
});

test('an edit in progress outlives the deciding of another card', async () => {
  const calls = callsTools(callsTool('pay', { dollars: 1 }), callsTool('pay', { dollars: 2 }));
  const { shop, visit, ran } = await served([calls, says('All done')], {
    requireConfirmation: { allowEdit: true },
    parameters: z.object({ dollars: z.number() }),
  });
  await shop.ask();
  const page = await visit('?session=s');
  const [first, second] = [page.getByRole('article').first(), page.getByRole('article').last()];
  await second.getByRole('link', { name: 'Edit' }).click();
  await second.getByLabel('dollars').fill('7');
  await first.getByRole('button', { name: 'Deny' }).click();
  await first.getByText('It will not go ahead').waitFor();
  await approveEdit(page);
  await inTimeline(page, 'All done');
  expect(ran).toEqual([['pay', { dollars: 7 }]]);
});

test('an outbox that is missing or cannot be read leaves the rest working', async () => {
  const { shop, visit } = await served([says('Hello'), says('Still here')]);
  const outbox = join(shop.data, 'outbox');
  rmSync(outbox, { recursive: true });
  const page = await visit();
  await say(page, 'Hi');
  await inTimeline(page, 'Hello');
  writeFileSync(outbox, 'not a folder');
  await sees(page, 'The outbox cannot be read');
  await say(page, 'Hi again');
  await inTimeline(page, 'Still here');
  expect(await page.locator('#problem').innerText()).toBe('');
});
