import { readFileSync } from 'node:fs';
import type { BrowserContextOptions, Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { AUDITOR, CFO, CONTROLLER, fillCompany } from '../inbox/company.js';
import { company } from '../inbox/support.js';
import { HOSTILE } from '../page/support.js';
import { until } from '../support/shop.js';
import { DESKTOP } from './chromium.js';
import { signInWith } from './sign-in.js';
import { approveEdit, expectAccessible, open, press, sees } from './support.js';

type Company = Awaited<ReturnType<typeof company>>;

async function signedIn({ local }: Company, email: string, options: BrowserContextOptions = {}) {
  const page = await open(`${local.url}/inbox`, { viewport: DESKTOP, ...options });
  await signInWith(page, local, email);
  return page;
}

const AS_CFO = { headers: { 'x-countersign-user': CFO } };

const card = (page: Page, name: string) => page.getByRole('article', { name });
const order = (page: Page) => page.locator('article h2').allInnerTexts();
/** Makes the page ask for news now, as coming back to its tab does. */
const comeBack = (page: Page) => page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');

test('an approver decides in place, by pointer and by keyboard, edits, and resolves an outcome', async () => {
  const shop = await company({ port: 0 });
  await fillCompany(shop, 1);
  await shop.refund(HOSTILE.file, 30, HOSTILE.script);
  shop.ran.length = 0;
  const page = await signedIn(shop, CFO, { timezoneId: 'Asia/Tokyo', locale: 'en-GB' });
  expect(await card(page, 'INV-20418').locator('.due time').innerText()).toBe('2 Mar 2030, 23:00 GMT+9');
  expect(await card(page, 'invoice<U+202E>fdp.exe').innerText()).toContain(HOSTILE.script);
  await page.evaluate('window.isSamePage = true');

  await card(page, 'B4207').getByLabel('Reason').fill('Leaks are covered');
  await card(page, 'B4207').getByRole('button', { name: 'Approve' }).click();
  await card(page, 'B4207').getByText('You approved it').waitFor();

  // The focus is on the decided call, which then is passed over. Enter on a checkbox decides nothing.
  for (const key of ['j', 'k', 'j', 'x', 'j', 'Tab', 'Space', 'Enter']) await page.keyboard.press(key);
  await sees(page, '2 selected');
  await expectAccessible(page, 'inbox-waiting');
  await page.keyboard.press('b');
  await page.keyboard.type('No box of ours');
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await until(async () => expect(await page.getByText('You denied it.').count()).toBe(2));
  expect(await page.evaluate('[window.isSamePage, document.activeElement.matches("article")]')).toEqual([true, true]);

  await card(page, 'INV-20418').getByRole('link', { name: 'Edit' }).click();
  await page.getByLabel('dollars').fill('12000');
  await approveEdit(page);
  await sees(page, 'Your decision is recorded');
  await expectAccessible(page, 'inbox-request');

  await page.getByRole('link', { name: 'Decided' }).click();
  await sees(page, 'Leaks are covered');
  expect(await page.getByText('No box of ours').count()).toBe(2);
  await expectAccessible(page, 'inbox-history');
  await page.getByRole('link', { name: 'Resolve it' }).click();
  await page.getByLabel('How you found out').fill('It is on the statement');
  await expectAccessible(page, 'inbox-unknown');
  await press(page, 'Took effect');
  await sees(page, 'Nothing to resolve');
  expect(shop.ran).toEqual([{ order: 'B4207', dollars: 620 }]);
});

test('news moves nothing under the pointer and loses no text, and a hidden tab asks for none', async () => {
  const shop = await company({ port: 0 });
  const first = await shop.refund('A1');
  shop.clock.advance(1);
  await shop.refund('A2');
  const page = await signedIn(shop, CFO);
  await page.clock.install();
  await page.reload();
  await card(page, 'A1').getByLabel('Reason').fill('Half a thought');
  await card(page, 'A2').getByLabel('Reason').fill('Still typ');
  const button = card(page, 'A2').getByRole('button', { name: 'Approve' });
  await button.hover();
  const place = await button.boundingBox();

  await shop.decide(CONTROLLER, first, false);
  await shop.invoice('INV-3');
  await page.clock.fastForward(30_000);
  await card(page, 'INV-3').waitFor();
  await card(page, 'A1').getByText(`Already denied by ${CONTROLLER}`).waitFor();
  await page.clock.fastForward(20_000);
  await page.keyboard.type('ing');
  expect(await button.boundingBox()).toEqual(place);
  expect(await card(page, 'A1').getByLabel('Reason').inputValue()).toBe('Half a thought');
  expect(await page.title()).toMatch(/^\(2\) /);

  await press(page, 'Tidy the list');
  expect(await order(page)).toEqual([expect.stringContaining('INV-3'), expect.stringContaining('A2')]);
  expect(await card(page, 'A2').getByLabel('Reason').inputValue()).toBe('Still typing');

  // Left alone, the list puts itself in order.
  await card(page, 'A2').getByLabel('Reason').fill('');
  await page.getByRole('heading', { level: 1 }).click();
  shop.clock.advance(1);
  await shop.invoice('INV-4');
  await page.clock.fastForward(30_000);
  await until(async () => expect((await order(page)).join()).toMatch(/INV-3.*INV-4.*A2/));

  const asked: string[] = [];
  page.on('request', (request) => asked.push(request.url()));
  await page.evaluate('Object.defineProperty(document, "hidden", { value: true, configurable: true })');
  await page.clock.runFor(300_000);
  await page.evaluate('delete document.hidden');
  const [reply] = await Promise.all([page.waitForResponse(/inbox/), comeBack(page)]);
  expect([asked.length, reply.status()]).toEqual([1, 304]);
});

test('a refusal among several, a lost connection and a lost session are each told, and keep the reason', async () => {
  const shop = await company({ port: 0 });
  const [taken, fine] = [await shop.refund('A1'), await shop.refund('A2')];
  const page = await signedIn(shop, CFO);
  await card(page, 'A2').getByLabel('Reason').fill('Seen the photo');
  await card(page, 'A1').getByLabel('Reason').fill('Too late');
  await page.getByLabel('Select all shown').check();
  await page.getByLabel('Reason for all of them').fill('Month end');
  await page.route('**/inbox', (route) => route.fulfill({ status: 304 }));
  await page.route('**/inbox/decide', (route) => route.abort(), { times: 1 });
  await press(page, 'Approve selected');
  await sees(page, 'No answer came');
  expect(await page.getByLabel('Reason for all of them').inputValue()).toBe('Month end');

  await shop.decide(CONTROLLER, taken, false);
  await press(page, 'Approve selected');
  await sees(page, '1 decision recorded, 1 not');
  expect(await card(page, 'A1').innerText()).toContain(`Not recorded. Already denied by ${CONTROLLER}`);
  expect(await card(page, 'A2').innerText()).toContain('You approved it');
  expect(await card(page, 'A1').getByLabel('Reason').inputValue()).toBe('Too late');
  const { tools } = await (await shop.local.fetch(`/agent/approvals/${fine.request_id}`, AS_CFO)).json();
  expect(tools[0].votes).toMatchObject([{ reason: 'Seen the photo\nMonth end' }]);
  await until(() => expect(shop.ran).toEqual([{ order: 'A2', dollars: 40 }]));

  await page.unrouteAll();
  await page.context().clearCookies();
  await comeBack(page);
  await sees(page, 'You are signed out');
});

test('a reason outlasts a search and a visit to another page, but not signing out', async () => {
  const shop = await company({ port: 0 });
  await shop.refund('A1');
  const page = await signedIn(shop, CFO);
  await card(page, 'A1').getByLabel('Reason').fill('Half a thought');
  for (const path of ['/inbox/history', '/inbox?q=A1']) await page.goto(shop.local.url + path);
  expect(await card(page, 'A1').getByLabel('Reason').inputValue()).toBe('Half a thought');
  await press(page, 'Sign out');
  await sees(page, 'Work email');
  expect(await page.evaluate('sessionStorage.length')).toBe(0);
});

test('with no script, a phone searches and decides, and a reload sends nothing again', async () => {
  const shop = await company({ port: 0 });
  for (const name of ['A1', 'KIT-2', 'KIT-3']) await shop.refund(name);
  const page = await signedIn(shop, CFO, { javaScriptEnabled: false, viewport: { width: 390, height: 844 } });
  // Playwright's retries need the page's timers, so this waits out the cover of new buttons itself.
  const pressNew = async (name: string) => {
    await new Promise((resolve) => setTimeout(resolve, 1_500));
    await press(page, name);
  };
  await page.getByRole('searchbox').fill('kit');
  await page.getByRole('searchbox').press('Enter');
  await page.waitForURL(/q=/);
  for (const name of ['KIT-2', 'KIT-3']) await card(page, name).getByRole('checkbox').check();
  await page.keyboard.press('Enter');
  await pressNew('Deny selected');
  await sees(page, '2 decisions recorded');
  expect((await page.reload())!.request().method()).toBe('GET');
  await page.getByRole('link', { name: 'Waiting' }).click();
  await pressNew('Approve');
  await sees(page, 'You are all caught up');
  await until(() => expect(shop.ran).toEqual([{ order: 'A1', dollars: 40 }]));
});

test('an auditor filters the log, exports it, reads a story and sees the charts', async () => {
  const shop = await company({ port: 0, auditors: [AUDITOR] });
  await fillCompany(shop, 3);
  const page = await signedIn(shop, AUDITOR);
  await page.getByLabel('Status').selectOption('Failed');
  await press(page, 'Apply');
  await page.waitForURL(/status=error/);
  await expectAccessible(page, 'inbox-log');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Export CSV' }).click(),
  ]);
  expect(readFileSync(await download.path(), 'utf8').split('\r\n')).toEqual([
    expect.stringMatching(/^\uFEFFid,at,/),
    expect.stringContaining('BAD-7310'),
    '',
  ]);
  await page.getByRole('link', { name: 'BAD-7310' }).click();
  await sees(page, 'The card is closed');
  await expectAccessible(page, 'inbox-story');
  await page.getByRole('link', { name: 'Charts' }).click();
  await page.getByText('Show as a table').first().click();
  expect(await page.getByRole('table', { name: 'Volume' }).getByRole('row').count()).toBe(31);
  expect(await page.getByRole('img').count()).toBe(4);
  await expectAccessible(page, 'inbox-charts');
});
