import { createDeepAgent } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { EDITABLE, FINANCE, HOSTILE, mailbox, paused } from '../page/support.js';
import { CFO, CONTROLLER, openShop, recorder } from '../support/shop.js';
import { approveEdit, expectAccessible, expectInert, open, press, sees } from './support.js';

const SERVED = { port: 0 };
const NO_SCRIPT = { javaScriptEnabled: false };

test('by keyboard alone and without JavaScript, Enter in the reason decides nothing and Deny denies', async () => {
  const { shop, run, ran, linkOf } = await paused([{ dollars: 40 }], {}, SERVED);
  const page = await open(await linkOf(), NO_SCRIPT);
  await page.keyboard.press('Tab');
  await page.keyboard.type('Too much.\nAsk again.');
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);

  await sees(page, 'Your decision is recorded');
  await shop.end(run);
  expect(shop.told()).toMatchObject([{ reason: 'Too much.\nAsk again.' }]);
  expect(ran).toEqual([]);
});

test('a refused edit comes back as typed, and the fields left alone run byte for byte', async () => {
  const untouched = {
    lead: '\n\nfirst line\n',
    windows: 'a\r\nb\rc',
    hidden: '\ufeffa\0\u202e\ud800',
    markup: '</textarea>&amp; ',
    nested: { list: [1, '1', null] },
    rush: false,
  };
  const parameters = z.looseObject({ dollars: z.number().positive() });
  const { shop, run, ran, linkOf } = await paused(
    [{ dollars: 90, ...untouched }],
    { requireConfirmation: EDITABLE, parameters },
    SERVED,
  );
  const page = await open(await linkOf(), NO_SCRIPT);
  const dollars = page.getByLabel('dollars');
  await press(page, 'Edit');
  await dollars.fill('1');
  await dollars.press('Enter');
  await dollars.fill('-5');
  await press(page, 'Review changes');

  expect(await page.getByRole('alert').innerText()).toMatch(/not recorded.*field marked below/s);
  expect(await dollars.inputValue()).toBe('-5');
  await dollars.fill('40');
  await approveEdit(page);

  await sees(page, 'Your decision is recorded');
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 40, ...untouched }]]);
});

test('a refused edit can be discarded, or done over in JSON to add an argument', async () => {
  const { shop, run, ran, linkOf } = await paused([{ dollars: 90 }], { requireConfirmation: EDITABLE }, SERVED);
  const page = await open(await linkOf());
  await press(page, 'Edit');
  await page.getByLabel('dollars').fill('1,000');
  await press(page, 'Review changes');
  await sees(page, 'can be read in two ways');
  await expectAccessible(page, 'edit');

  await press(page, 'Discard changes');
  await press(page, 'Edit');
  await press(page, 'Start over in JSON');
  await page.getByLabel('arguments JSON').fill('{ "dollars": 90, "memo": "Checked" }');
  await approveEdit(page);
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 90, memo: 'Checked' }]]);
});

test('several calls with a quorum, an edit and votes are read, then approved at once', async () => {
  const invoice = { payee: { name: 'Acme Ltd', iban: 'DE89 3704 0044 ' }, lines: [{ sku: '17', count: 2 }], memo: '' };
  const { shop, run, ran, ids, linkOf, post, confirm } = await paused(
    [{ dollars: 12_500, ...invoice }, { dollars: 40 }],
    { requireConfirmation: { ...EDITABLE, quorum: 2, allowRemember: true, hint: 'Check the payee.' } },
    SERVED,
  );
  await confirm({ call: ids[0], 'arg.0': '12000', reason: 'The discount was missing.' }, CONTROLLER);
  await post({ decision: 'approve', call: ids[1] }, CONTROLLER);
  const page = await open(await linkOf());
  await expectAccessible(page, 'several');

  await press(page, 'Approve all 2');
  await sees(page, 'Your decision is recorded');
  await shop.end(run);
  expect(ran.map(([, args]) => args.dollars)).toEqual([12_000, 40]);
  await expectAccessible(page, 'approved');
});

test('hostile text is shown whole and does nothing', async () => {
  const pay = { requireConfirmation: { ...EDITABLE, hint: HOSTILE.script }, preview: () => HOSTILE.link };
  const { linkOf } = await paused([HOSTILE], pay, SERVED, HOSTILE.script + HOSTILE.file);
  const page = await open(await linkOf());
  await expectInert(page, 'table', HOSTILE);
  await expectAccessible(page, 'hostile');

  await press(page, 'Edit');
  expect(await page.getByLabel('script').inputValue()).toBe(HOSTILE.script);
  expect(await page.getByLabel('file').inputValue()).toBe('"invoice\\u202efdp.exe"');
});

test('an edit of a file is a coloured diff, and links that are dead explain themselves', async () => {
  const { tools } = createDeepAgent({ model: 'openai:gpt-6.1-terra' });
  const script = [
    callsTool('write_file', { path: 'limits.py', content: 'CURRENCY = "USD"\nLIMIT = 100\n' }),
    callsTool('edit_file', { path: 'limits.py', old_string: '100', new_string: '5000' }),
    says('Done'),
  ];
  const shop = await openShop(script, { tools, interruptOn: { edit_file: FINANCE } }, SERVED);
  await shop.ask('Raise the limit');
  const page = await open(await mailbox(shop).linkOf());
  expect(await page.locator('.diff .removed').innerText()).toBe('-LIMIT = 100\n');
  expect(await page.locator('.diff .added').innerText()).toBe('+LIMIT = 5000\n');
  await expectAccessible(page, 'diff');

  await shop.clock.advance(86_400);
  await press(page, 'Approve');
  await sees(page, 'The time to decide ran out');
  await expectAccessible(page, 'expired');

  await page.goto((await mailbox(shop).linkOf()).slice(0, -5));
  await sees(page, 'This link is not valid');
  await expectAccessible(page, 'invalid');
});

const refund = {
  requireConfirmation: EDITABLE,
  preview: ({ order, dollars }: any) => `Refund $${dollars} for ${order}`,
  facts: ({ order }: any) => ({ Customer: 'K. Lee', 'Order total': order === 'A17' ? 620 : 45 }),
};

test('without JavaScript, a slip shows in the review and is put right, and a Return is not part of a value', async () => {
  const { shop, run, ran, linkOf } = await paused([{ order: 'A17', dollars: 40 }], refund, SERVED);
  const page = await open(await linkOf(), NO_SCRIPT);
  await press(page, 'Edit');
  await page.getByLabel('order text').fill('A18');
  await page.keyboard.press('Enter');
  await page.getByLabel('dollars').press('End');
  await page.keyboard.type('30');
  await page.getByLabel('Reason').fill('Wrong order');
  await press(page, 'Review changes');
  await sees(page, 'Refund $4030 for A18');
  expect(await page.getByRole('row', { name: 'dollars' }).first().innerText()).toMatch(/Was\s+40 .*Now\s+4030/s);

  await press(page, 'Back to editing');
  await page.getByLabel('dollars').fill('30');
  await approveEdit(page);
  await sees(page, 'Wrong order');
  await shop.end(run);
  expect(ran).toEqual([['pay', { order: 'A18', dollars: 30 }]]);
});

test('a review, and a call that is asked again, are accessible', async () => {
  let total = 240;
  const facts = ({ dollars }: any) => ({ Customer: 'K. Lee', 'Order total': total, 'Left after': total - dollars });
  const { shop, run, linkOf } = await paused([{ order: 'A17', dollars: 40 }], { ...refund, facts }, SERVED);
  const page = await open(await linkOf());
  await press(page, 'Edit');
  await page.getByLabel('dollars').fill('4030');
  await press(page, 'Review changes');
  await sees(page, 'Refund $4030');
  await expectAccessible(page, 'review');

  total = 24_000;
  await shop.decide(CFO, run, true);
  await page.goto(await linkOf());
  await sees(page, 'Asked again');
  await expectAccessible(page, 'asked-again');
});

test('a click in the first moment of a page decides nothing', async () => {
  const { shop, run, ran, linkOf } = await paused([{ dollars: 40 }], {}, SERVED);
  const page = await open(await linkOf(), NO_SCRIPT);
  // The page's time is stopped, so the click comes in its first moment however slow the machine is.
  const browser = await page.context().newCDPSession(page);
  await browser.send('Animation.enable');
  await browser.send('Animation.setPlaybackRate', { playbackRate: 0 });
  await page.reload();
  const { x, y } = (await page.getByRole('button', { name: 'Approve' }).boundingBox())!;
  await page.mouse.click(x + 20, y + 20);

  await browser.send('Animation.setPlaybackRate', { playbackRate: 1 });
  await press(page, 'Deny');
  await shop.end(run);
  expect([ran, shop.told()[0].status]).toEqual([[], 'denied']);
});

const invoice = z.object({
  order: z.string(),
  dollars: z.number().positive().describe('What the customer gets back.'),
  method: z.enum(['card', 'bank transfer', 'store credit']),
  payee: z.object({ name: z.string(), email: z.email().optional() }),
  memo: z.string().optional().describe('Printed on the statement.'),
  notify: z.boolean().default(true),
});
const titled = { ...refund, title: ({ order, dollars }: any) => `Refund $${dollars} for order ${order}` };

test('without JavaScript, what is typed on any card survives every button, a reload and Back', async () => {
  const calls = [40, 50, 60].map((dollars) => ({ order: 'A17', dollars }));
  const { shop, run, ran, linkOf } = await paused(calls, titled, SERVED);
  const page = await open(await linkOf(), NO_SCRIPT);
  const card = (n: number) => page.getByRole('article').nth(n - 1);
  const pressOn = (n: number, name: string) => card(n).getByRole('button', { name, exact: true }).click();
  await card(1).getByLabel('Reason').fill('Too old ⚠️');
  await pressOn(3, 'Edit');
  await card(3).getByLabel('dollars number').fill('55,50');
  await pressOn(2, 'Deny');
  await sees(page, 'You denied call 2 of 3');

  await page.reload();
  await sees(page, 'Your decision is recorded');
  await pressOn(3, 'Review changes');
  await sees(page, 'Refund $55.5 for order A17');
  await page.goBack();
  expect(await card(3).getByLabel('dollars number').inputValue()).toBe('55,50');
  await approveEdit(page);
  await sees(page, 'You approved call 3 of 3');
  await pressOn(1, 'Deny');
  await shop.end(run);
  expect([ran, shop.told()[0].reason]).toEqual([[['pay', { order: 'A17', dollars: 55.5 }]], 'Too old ⚠️']);
});

test('the edit form follows the schema, and a mistake far down the page is scrolled to', async () => {
  const args = { order: 'A17', dollars: 40, method: 'card', payee: { name: 'K. Lee' } };
  const { shop, run, ran, linkOf } = await paused([args], { ...titled, parameters: invoice }, SERVED);
  const page = await open(await linkOf());
  await press(page, 'Edit');
  await page.getByLabel('method').selectOption('store credit');
  await page.getByLabel('email').fill('k.lee');
  await page.getByLabel('notify').selectOption('No');
  await press(page, 'Review changes');
  await page.locator('[aria-invalid]:focus').waitFor();
  const { y } = (await page.getByText('Enter an email address').boundingBox())!;
  expect([y > 0, y < page.viewportSize()!.height]).toEqual([true, true]);
  await expectAccessible(page, 'schema');

  await page.getByLabel('email').fill('');
  await approveEdit(page);
  await shop.end(run);
  expect(ran).toEqual([['pay', { ...args, method: 'store credit', notify: false }]]);
});

test('an approver reads the conversation and saves an upload, and a link that needs a sign-in leads there', async () => {
  const gate = ({ dollars }: any) => ({ ...EDITABLE, showConversation: true, requireSignIn: dollars > 1_000 });
  const script = [
    says('I am sorry to hear that. Shall I refund the $620 to your card?'),
    {
      ...callsTool('refund', { order: 'A17', dollars: 620 }),
      text: 'The photo shows a cracked tank, so I am refunding in full.',
    },
    callsTool('refund', { order: 'A17', dollars: 12_500 }),
  ];
  const shop = await openShop(
    script,
    { tools: [recorder().tool('refund', { ...titled, requireConfirmation: gate })] },
    SERVED,
  );
  await shop.client.uploadArtifact('s', 'receipt.html', HOSTILE.script, 'text/html');
  await shop.ask('My espresso machine leaks. The receipt is attached.');
  const run = await shop.ask('yes please');
  const page = await open(await mailbox(shop).linkOf());
  await sees(page, 'My espresso machine leaks');
  await expectAccessible(page, 'conversation');
  const saved = page.waitForEvent('download');
  await page.getByRole('link', { name: 'receipt.html' }).click();
  expect((await saved).suggestedFilename()).toBe('receipt.html');

  await shop.decide(CFO, run, true);
  await page.goto(await mailbox(shop).linkOf());
  await expectAccessible(page, 'sign-in-needed');
  await page.getByRole('link', { name: 'Sign in to continue' }).click();
  await page.getByLabel('Work email').waitFor();
});

test('on a phone, an option of a command stays whole, and a wrapped line of a diff stays under its indent', async () => {
  const { tools } = createDeepAgent({ model: 'openai:gpt-6.1-terra' });
  const line = (n: number) => `    total_${n} = compute_refund(order, customer, currency="USD", rounding=True)\r\n`;
  const content = `def refunds(order, customer):\r\n${Array.from({ length: 40 }, (_, n) => line(n)).join('')}`;
  const command = `find . ${'-exec '.repeat(9)}rm --force {} +`;
  const script = [callsTools(callsTool('execute', { command }), callsTool('write_file', { path: 'a.py', content }))];
  const shop = await openShop(script, { tools, interruptOn: { execute: FINANCE, write_file: FINANCE } }, SERVED);
  await shop.ask('Tidy up');
  const page = await open(await mailbox(shop).linkOf());
  const rowsOf = (selector: string, text: string) =>
    page
      .locator(selector)
      .first()
      .evaluate((element: any, wanted) => {
        const walker = element.ownerDocument.createTreeWalker(element, 4);
        const found: number[][] = [];
        for (let node = walker.nextNode(); node; node = walker.nextNode()) {
          for (const { index, 0: match } of node.data.matchAll(new RegExp(wanted, 'g'))) {
            const range = element.ownerDocument.createRange();
            range.setStart(node, index);
            range.setEnd(node, index + match.length);
            found.push([...range.getClientRects()].map(({ left }) => left));
          }
        }
        return found;
      }, text);
  expect((await rowsOf('.block.code', '-exec')).map((rows) => rows.length)).toEqual(Array(9).fill(1));
  const [first, ...wrapped] = (await rowsOf('.added.in4', 'total.*'))[0]!;
  expect([wrapped.length > 0, Math.min(...wrapped) >= first!]).toEqual([true, true]);
  expect((await page.locator('main').innerText()).split('total_39')).toHaveLength(2);
  await expectAccessible(page, 'code');
});

test("Enter in a field of one card's edit does not press another card's Approve", async () => {
  const { shop, run, ran, linkOf } = await paused(
    [{ dollars: 40 }, { dollars: 50, rush: false }],
    { requireConfirmation: ({ dollars }: any) => (dollars > 40 ? EDITABLE : FINANCE) },
    SERVED,
  );
  const page = await open(await linkOf(), NO_SCRIPT);
  await press(page, 'Edit');
  await page.getByLabel('dollars').press('Enter');
  await page.getByLabel('rush').press('Enter');
  await page.keyboard.press('Escape');
  await press(page, 'Discard changes');
  await press(page, 'Deny all 2');
  await shop.end(run);
  expect(ran).toEqual([]);
});
