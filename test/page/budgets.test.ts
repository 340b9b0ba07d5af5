import { expect, test } from 'vitest';
import { until } from '../support/shop.js';
import { EDITABLE, paused } from './support.js';

const budgets = [
  { name: 'refunds', max: 500, windowSeconds: 86_400, amount: ({ dollars }) => dollars, over: EDITABLE },
];
const NOTICE = 'Approving this call lets it pass the limit';

test('the page shows spent, asked and limit, and says when approving passes the limit', async () => {
  const { shop, run, ran, visit, post } = await paused([{ dollars: 300 }], { budgets });
  const within = (await visit()).text;
  expect(within).toContain('Budget refunds: spent 0, asked 300, limit 500 per day.');
  expect(within).not.toContain(NOTICE);
  await post({ decision: 'approve' });
  await shop.end(run);

  const second = await shop.ask('Pay it again', 'second');
  expect((await visit()).text).toContain(`Over the budget refunds: spent 300, asked 300, limit 500 per day. ${NOTICE}`);
  await post({ decision: 'approve' });
  await shop.end(second);
  expect(ran).toHaveLength(2);
});

test('the review of an edit that does not fit says so, and the excess is then asked for by itself', async () => {
  const { shop, run, ran, ids, post, visit, confirm } = await paused([{ dollars: 300 }], {
    budgets,
    requireConfirmation: EDITABLE,
  });
  const edit = { call: ids[0], 'arg.0': '700' };
  const { text } = await post({ ...edit, decision: 'edit' });
  expect(text).toContain('spent 0, asked 700, limit 500 per day. Passing the limit needs an approval of its own.');
  await confirm(edit);
  await until(async () => expect((await visit()).text).toContain(NOTICE));
  expect(ran).toEqual([]);
  await post({ decision: 'approve' });
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 700 }]]);
});
