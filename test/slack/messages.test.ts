import { OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { HIDDEN } from '../../lib/core/base/visible.js';
import { HOSTILE } from '../notify/support.js';
import { CFO, CONTROLLER } from '../support/shop.js';
import { actionsOf, shown, textsOf } from '../support/slack-stub.js';
import { FINANCE, openSlackShop, soon } from './support.js';

test.each<[string, RegExp, (shop: any, run: any) => unknown]>([
  ['a link', /^Approved/, (shop) => shop.byLink(CFO, 'approve')],
  ['the API', /^Denied/, (shop, run) => shop.decide(CFO, run, false)],
  ['its deadline', /^Expired/, (shop) => shop.clock.advance(61)],
  ['a cancellation', /^Cancelled/, (shop, run) => shop.client.cancel(run)],
])('a call that is settled by %s loses its buttons', async (_, heading, settle) => {
  const { shop, slack, message } = await openSlackShop({ requireConfirmation: { ...FINANCE, timeoutSeconds: 60 } });
  const run = await shop.ask();
  await message();
  await settle(shop, run);
  expect(actionsOf(await message(heading))).toEqual([]);
  expect(slack.messages).toHaveLength(1);
});

test('a gate run is asked and decided like any call', async () => {
  const { shop, click, message } = await openSlackShop();
  const decided = shop.client.requestApproval({ name: 'deploy', args: { version: 7 }, approvers: 'finance' });
  await click(CFO, 'approve', await message(/deploy.*version: 7/s));
  expect(await decided).toMatchObject({ approved: true });
  await message(/^Approved: deploy/);
});

test('an approved call that fails says so', async () => {
  const { shop, click, message } = await openSlackShop({ execute: () => Promise.reject(new Error('No funds')) });
  await shop.ask();
  await click(CFO, 'approve', await message());
  await message(/^Approved, but not done: pay\nThe call failed/);
});

test('an unknown outcome is shown, and then its resolution', async () => {
  const { shop, click, message } = await openSlackShop({
    execute: () => Promise.reject(new OutcomeUnknownError('The bank hung up')),
  });
  const run = await shop.ask();
  await click(CFO, 'approve', await message());
  await shop.end(run);
  await message(/^Outcome unknown/);
  const mail = await soon(async () => (await shop.local.outbox()).find(({ text }) => /resolve \d/.test(text))!.text);
  const path = `/agent/log/${/resolve (\d\S+)/.exec(mail)![1]}/resolve`;
  await shop.http('POST', path, { took_effect: true, note: 'On the statement' }, { 'x-countersign-user': CONTROLLER });
  await message(/^Unknown outcome resolved: pay\ncontroller@example.com found that it took effect/);
});

test('a call whose facts moved is asked in a new message', async () => {
  let total = 10;
  const { shop, click, message } = await openSlackShop({ facts: () => ({ Total: total }) });
  await shop.ask();
  const first = await message();
  total = 99;
  await click(CFO, 'approve', first);
  expect(actionsOf(await message(/^Approval needed again.*\(was\): 10.*\(now\): 99/s, 1))).toContain('approve');
  await message(/^Asked again/);
});

test('hostile text mentions, links and formats nothing', async () => {
  const { shop, slack, click, send, message } = await openSlackShop(
    {
      title: () => HOSTILE,
      facts: () => ({ [HOSTILE.slice(-50)]: HOSTILE }),
      preview: () => HOSTILE,
      requireConfirmation: { ...FINANCE, hint: HOSTILE },
    },
    { memo: HOSTILE, [HOSTILE]: 1 },
  );
  const run = await shop.ask(HOSTILE, 's', '<!channel>');
  await click(CFO, 'deny', await message());
  await send(slack.submit(CFO, slack.views[0], HOSTILE));
  const denied = await message(/^Denied/);

  const link = `<${shop.local.url}/inbox/requests/${run.request_id}|Open in the inbox>`;
  const sent = slack.calls.flatMap(({ args }) => [...textsOf(args), { type: 'plain_text', text: args.text ?? '' }]);
  for (const { type, text } of sent.filter(({ text }) => text !== link)) {
    expect(type).toBe('plain_text');
    expect(text).not.toMatch(/[<>]|https?:\/\//);
    expect(text.match(HIDDEN)).toBeNull();
  }
  expect(shown(denied)).toContain('&lt;!channel&gt;');
  expect(denied).toMatchObject({ mrkdwn: 'false', parse: 'none', unfurl_links: 'false' });
});

test.each(['"', '&', '\u202e', '😀'])("a call full of %j stays within Slack's limits", async (character) => {
  const long = character.repeat(1_900);
  const { shop, message } = await openSlackShop(
    {
      title: () => long,
      facts: () => ({ Note: long }),
      preview: () => long,
      requireConfirmation: { ...FINANCE, hint: long },
    },
    { memo: long, dollars: 9_000 },
  );
  const run = await shop.ask();
  await message();
  await shop.decide(CFO, run, { approved: false, reason: long });
  expect(shown(await message(/^Denied.*dollars: 9000/s)).isWellFormed()).toBe(true);
});

test('each call of a request has its own message, in order, past a rate limit', async () => {
  const calls = [1, 2, 3].flatMap((dollars) => callsTool('pay', { dollars }).calls!);
  const { shop, slack, message, failures } = await openSlackShop({}, {}, [
    { ...callsTool('pay'), calls },
    says('Done'),
  ]);
  slack.hooks.before = () => (slack.calls.length === 2 ? { status: 429, retryAfter: 1 } : undefined);
  await shop.ask();
  for (const index of [0, 1, 2]) await message(new RegExp(`dollars: ${index + 1}`), index);
  expect([slack.count('chat.postMessage'), failures()]).toEqual([4, []]);
});

test('a refusal by Slack is recorded and not retried, and the run goes on', async () => {
  const { shop, slack, ran, failures } = await openSlackShop();
  slack.hooks.before = () => ({ error: 'not_in_channel' });
  const run = await shop.ask();
  await soon(() =>
    expect(failures()).toMatchObject([{ channel: 'slack app', error: expect.stringContaining('not_in_channel') }]),
  );
  await shop.decide(CFO, run, true);
  await shop.end(run);
  expect([ran.length, slack.calls.length]).toEqual([1, 1]);
});

test('a run ends while Slack has yet to take its message, which then loses its buttons', async () => {
  const { shop, slack, message } = await openSlackShop();
  let release = () => {};
  const held = new Promise<undefined>((resolve) => {
    release = () => resolve(undefined);
  });
  slack.hooks.before = () => held;
  const run = await shop.ask();
  await soon(() => expect(slack.calls).toHaveLength(1));
  await shop.decide(CFO, run, true);
  expect(await shop.end(run)).toMatchObject({ status: 'complete' });
  release();
  expect(actionsOf(await message(/^Approved/))).toEqual([]);
  expect(slack.messages).toHaveLength(1);
});

test('a click on a button that Slack failed to remove removes it', async () => {
  const { shop, slack, click, message, failures } = await openSlackShop();
  const run = await shop.ask();
  const asked = await message();
  slack.hooks.before = () => ({ error: 'invalid_auth' });
  await shop.client.cancel(run);
  await soon(() => expect(failures()).toHaveLength(1));
  slack.hooks.before = () => undefined;
  shop.clock.advance(600);

  await click(CFO, 'approve', asked);
  expect(slack.whispers[0].text).toContain('The run ended');
  expect(actionsOf(slack.messages[0])).toEqual([]);
});
