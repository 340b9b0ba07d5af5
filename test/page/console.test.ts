import { expect, test } from 'vitest';
import { buildUi } from '../../scripts/build-ui.mjs';
import { CFO, COUNSEL, openShop } from '../support/shop.js';
import { EDITABLE, paused } from './support.js';

test('the console is served with its script, runs no other, and says that the model is scripted', async () => {
  await buildUi();
  const shop = await openShop([]);
  const page = await shop.http('GET', '/');
  expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none';.*; script-src 'self'; connect-src/);
  expect(String(page.bytes)).toContain('Scripted model');

  const script = await shop.http('GET', /<script type="module" src="([^"]+)"/.exec(String(page.bytes))![1]!);
  expect(script.headers.get('content-type')).toContain('text/javascript');
  expect(String(script.bytes)).toContain('x-countersign-user');
  expect(String(script.bytes)).not.toContain('"node:');
});

test("the console's review of an edit stores nothing, is only for approvers, and makes the edit a vote", async () => {
  const { shop, run, ran, ids } = await paused([{ dollars: 40 }], {
    requireConfirmation: EDITABLE,
    preview: ({ dollars }: any) => `Refund $${dollars}`,
    facts: ({ dollars }: any) => ({ Left: 100 - dollars }),
  });
  const edit = { id: ids[0], args: { dollars: 30 } };
  async function post(step: string, body: object, user = CFO) {
    const init = { method: 'POST', headers: { 'x-countersign-user': user }, body: JSON.stringify(body) };
    return shop.local.fetch(`${shop.local.url}/console/requests/${run.request_id}/${step}`, init);
  }
  const before = await shop.events();
  const { review } = await (await post('review', edit)).json();
  expect(review.call).toMatchObject({ preview: 'Refund $30', facts: { Left: 70 } });
  expect(await (await post('review', { ...edit, args: { dollars: 40 } })).json()).toEqual({});

  const confirmed = { ...edit, reviewed: review.digest };
  const refused = [
    await post('review', edit, COUNSEL),
    await post('confirm', confirmed, COUNSEL),
    await post('review', { ...edit, args: [] }),
    await post('confirm', edit),
  ];
  expect(refused.map(({ status }) => status)).toEqual([404, 404, 400, 400]);
  expect(await shop.events()).toEqual(before);

  await post('confirm', confirmed);
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 30 }]]);
});
