import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, CONTROLLER, COUNSEL } from '../support/shop.js';
import { EDITABLE, FINANCE, HOSTILE, paused } from './support.js';

const preview = ({ dollars }: any) => `Refund $${dollars}`;

test('an edit is reviewed with its new preview, facts and terms, and only the button there votes', async () => {
  const { shop, run, ran, ids, post, confirm } = await paused([{ dollars: 40 }], {
    requireConfirmation: ({ dollars }: any) => ({ ...EDITABLE, quorum: dollars > 1000 ? 2 : 1 }),
    facts: ({ dollars }: any) => ({ Customer: 'K. Lee', Left: 5000 - dollars }),
    preview,
  });
  const before = await shop.events();
  const review = await post({ decision: 'edit', call: ids[0], 'arg.0': '4030' });
  expect(review.status).toBe(200);
  expect(review.text).toMatch(/Was 40 .*Now 4030 .*Left.*Was 4960 .*Now 970 .*Refund \$4030.*Needs 2 approvals/);
  expect(review.text).not.toMatch(/Refund \$40\b/);
  expect(review.markup).not.toContain('value="approve"');
  expect((await post({ decision: 'confirm', call: ids[0], 'arg.0': '4030' })).status).toBe(400);
  expect((await post({ decision: 'revise', call: ids[0], 'arg.0': '4030' })).markup).toContain('value="4030"');
  expect(await shop.events()).toEqual(before);

  expect((await confirm({ call: ids[0], 'arg.0': '30' })).text).toContain('Your decision is recorded');
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 30 }]]);
});

test('the review shows what a transform makes of an edit, so one confirmation is enough', async () => {
  const parameters = z.object({ amount: z.number().transform((dollars) => dollars * 100) });
  const { shop, run, ran, ids, post, confirm } = await paused([{ amount: 90 }], {
    requireConfirmation: EDITABLE,
    parameters,
  });
  const edit = { call: ids[0], 'arg.0': '4000' };
  expect((await post({ ...edit, decision: 'edit' })).text).toMatch(/Was 9000 .*Now 400,000 /);
  await confirm(edit);
  await shop.end(run);
  expect(ran).toEqual([['pay', { amount: 400_000 }]]);
});

test('facts that move after the review leave the edit with no vote, and its editor is asked to confirm', async () => {
  let total = 240;
  const { shop, run, ran, ids, post, visit, confirm } = await paused([{ dollars: 40 }], {
    requireConfirmation: EDITABLE,
    facts: () => ({ Total: total }),
  });
  const stored = await confirm({ call: ids[0], 'arg.0': '30', reason: 'Half is ours' }, CFO, () => (total = 24_000));
  expect(stored.text).toMatch(/not approved yet.*Was 240 .*Now 24,000 .*Half is ours/);
  expect(stored.text).not.toContain('is recorded');
  expect((await visit()).text).toContain('not approved yet');
  expect((await visit({}, CONTROLLER)).text).not.toContain('not approved yet');
  expect(ran).toEqual([]);

  await post({ decision: 'approve', call: /name="call" value="(\w+)"/.exec(stored.markup)![1]! });
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 30 }]]);
});

test('an edit that hands the call to another group is never called an approval', async () => {
  const { ran, ids, post, confirm } = await paused([{ dollars: 40 }], {
    requireConfirmation: ({ dollars }: any) => (dollars > 100 ? { approvers: 'legal' } : EDITABLE),
  });
  const edit = { call: ids[0], 'arg.0': '400' };
  expect((await post({ ...edit, decision: 'edit' })).text).toMatch(/will not be a vote.*Send these changes to legal/);
  expect((await confirm(edit)).text).toContain('It is not a vote');
  expect(ran).toEqual([]);
});

test('an edit that changes nothing does not approve', async () => {
  const { shop, ids, post } = await paused([{ order: 'A17' }], { requireConfirmation: EDITABLE });
  const before = await shop.events();
  expect((await post({ decision: 'edit', call: ids[0], 'arg.0': 'A17\r\n' })).text).toContain('nothing was recorded');
  expect(await shop.events()).toEqual(before);
});

test('facts stand before the hint, the preview and the arguments, as text', async () => {
  const { visit } = await paused([{ dollars: 40 }], {
    requireConfirmation: { ...FINANCE, hint: 'Look twice' },
    facts: () => ({ [HOSTILE.script]: HOSTILE.link, File: HOSTILE.file }),
    preview,
  });
  const { text, markup } = await visit();
  expect(text).toMatch(/Facts, looked up by the tool.*invoice&lt;U\+202E>fdp.*Look twice.*Refund \$40.*Arguments/);
  expect(markup).not.toMatch(/<script|<img|href="https|\u202e/);
});

test('the old page says that the call was asked again, and the new one says why, with Was and Now', async () => {
  let facts: any = { Total: 240, Gone: true };
  const { shop, run, ran, linkOf, visit, post } = await paused([{}], { facts: () => facts });
  const oldLink = await linkOf();
  facts = { Total: 24_000 };
  await shop.decide(CFO, run, true);

  const old = await (await shop.local.fetch(oldLink, { method: 'POST', body: 'decision=approve' })).text();
  expect(old).toMatch(/<h1>Approved, then asked again.*new mail/s);
  expect(old).not.toContain('<form');
  expect((await visit()).text).toMatch(
    /Asked again.*facts changed.*Was 240 .*Now 24,000 .*Gone.*Was true .*Now not set/,
  );
  expect(ran).toEqual([]);

  await post({ decision: 'approve' });
  await shop.end(run);
  expect(await (await shop.local.fetch(oldLink)).text()).toContain('<h1>Approved, then asked again');
});

test('a gate that tightens is given as the reason, and one that denies reads as not run', async () => {
  const answers = [FINANCE, { approvers: 'legal' }, { deny: 'secret detail' }];
  const { shop, run, visit, post } = await paused([{}], { requireConfirmation: () => answers.shift()! });
  await shop.decide(CFO, run, true);
  expect((await visit({}, COUNSEL)).text).toMatch(/Asked again.*its gate now asks for other approvers/);
  await post({ decision: 'approve' }, COUNSEL);
  await shop.end(run);
  const { text } = await visit({}, COUNSEL);
  expect(text).toContain('Approved, but not run');
  expect(text).not.toContain('secret detail');
});
