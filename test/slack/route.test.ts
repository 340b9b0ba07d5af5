import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { verifySlackRequest } from '@slack/bolt';
import { startLocal } from 'countersign-cdk/local';
import { expect, onTestFinished, test } from 'vitest';
import { APPROVERS, CFO, COUNSEL } from '../support/shop.js';
import { SIGNING_SECRET, signed } from '../support/slack-stub.js';
import { openSlackShop, soon } from './support.js';

/** No test that uses these options opens a request or sends a click, so nothing is sent to their address. */
const APP = {
  botToken: 'xoxb-hush',
  signingSecret: SIGNING_SECRET,
  channels: { finance: 'C1' },
  apiUrl: 'http://127.0.0.1/unused',
};

test("these tests sign as Slack's own library expects", () => {
  const verify = ({ body, headers }) =>
    verifySlackRequest({
      signingSecret: SIGNING_SECRET,
      body,
      headers: { ...headers, 'x-slack-request-timestamp': Number(headers['x-slack-request-timestamp']) },
    });
  verify(signed('payload=%7B%7D+é'));
  expect(() => verify(signed('payload=1', { secret: 'another' }))).toThrow('signature mismatch');
});

test('a click counts only with a recent signature over its very bytes', async () => {
  const { shop, slack, message, votes } = await openSlackShop();
  await shop.ask();
  const form = slack.click(CFO, 'approve', await message());
  const good = signed(form);
  const wrong = [
    signed(form, { secret: 'another' }),
    signed(form, { ageSeconds: 310 }),
    signed(form, { ageSeconds: -330 }),
    { ...good, body: form.replaceAll('%22', '"') },
    { ...good, headers: {} },
    { ...good, headers: { ...good.headers, 'x-slack-signature': 'v0=abc' } },
    { ...good, headers: { ...signed(form, { ageSeconds: 400 }).headers, 'x-slack-request-timestamp': 'NaN' } },
  ];
  for (const init of wrong) expect((await shop.local.fetch('/slack/actions', init)).status).toBe(401);
  expect([await votes(), slack.count('users.info')]).toEqual([[], 0]);

  expect((await shop.local.fetch('/slack/actions', signed(form, { ageSeconds: 240 }))).status).toBe(200);
  expect(await votes()).toHaveLength(1);
});

test('what needs no action gets 200, and what is malformed 400', async () => {
  const { send } = await openSlackShop();
  const statusOf = async (payload) => (await send(`payload=${encodeURIComponent(JSON.stringify(payload))}`)).status;
  expect((await send('ssl_check=1')).status).toBe(200);
  expect(await statusOf({ type: 'view_closed' })).toBe(200);
  expect(await statusOf({ type: 'block_actions', actions: [{ action_id: 'other' }] })).toBe(200);
  expect(await statusOf({ type: 'block_actions', actions: [{ action_id: 'approve' }] })).toBe(400);
  for (const form of ['', 'payload={']) expect((await send(form)).status).toBe(400);
});

test('while Slack says nothing, clicks are answered all the same, and finished afterwards', async () => {
  const { shop, slack, click, message, votes } = await openSlackShop();
  await shop.ask();
  const asked = await message();
  let release = () => {};
  const held = new Promise<undefined>((resolve) => {
    release = () => resolve(undefined);
  });
  slack.hooks.before = (method) => (method === 'users.info' ? held : undefined);

  const replies = await Promise.all([
    click(CFO, 'approve', asked),
    click(COUNSEL, 'approve', asked),
    click(CFO, 'deny', asked),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
  expect([await votes(), slack.views.length]).toEqual([[], 1]);
  release();
  await soon(async () => expect(await votes()).toMatchObject([{ by: CFO }]));
  await soon(() => expect(slack.whispers).toMatchObject([{ user: COUNSEL }]));
});

test('a look-up that is rate limited is made again, and one that is refused is owned up to', async () => {
  const { shop, slack, click, message, votes } = await openSlackShop();
  await shop.ask();
  const asked = await message();
  slack.hooks.before = (method) => (method === 'users.info' ? { error: 'missing_scope' } : undefined);
  await click(CFO, 'approve', asked);
  await soon(() => expect(slack.whispers[0].text).toContain('could not be handled'));
  expect(JSON.stringify(shop.logs)).toContain('missing_scope');

  slack.hooks.before = (method) => (method === 'users.info' && slack.count(method) <= 4 ? { status: 429 } : undefined);
  await click(CFO, 'approve', asked);
  await soon(async () => expect(await votes()).toHaveLength(1));
});

test('a form that can no longer be opened asks for another click', async () => {
  const { shop, slack, click, message } = await openSlackShop();
  await shop.ask();
  slack.hooks.before = (method) => (method === 'views.open' ? { error: 'expired_trigger_id' } : undefined);
  await click(CFO, 'deny', await message());
  expect(slack.whispers[0].text).toContain('press Deny again');
});

test("under a tunnel's name, the server answers Slack's route and no other", async () => {
  const local = await startLocal({ approvers: APPROVERS, slackApp: APP, port: 0 });
  onTestFinished(local.close);
  async function statusOf(path: string) {
    const { method, headers, body } = signed('ssl_check=1');
    const sent = request(local.url + path, { method, headers: { ...headers, host: 'tunnel.example' } }).end(body);
    return (await once(sent, 'response'))[0].resume().statusCode;
  }
  expect([await statusOf('/slack/actions'), await statusOf('/agent/gates')]).toEqual([200, 403]);
});

test('without slackApp there is no route', async () => {
  const local = await startLocal({});
  onTestFinished(local.close);
  expect((await local.fetch('/slack/actions', signed('ssl_check=1'))).status).toBe(404);
});

test.each([
  [{ channels: { finanse: 'C1' } }, /"finanse"; expected one of finance, legal/],
  [{ channels: { owner: 'C1' } }, /"owner"/],
  [{ channels: {} }, /at least one group/],
  [{ channels: { finance: '#finance' } }, /a channel's id/],
  [{ signingSecret: '' }, /signingSecret/],
  [{ botToken: undefined }, /botToken/],
  [{ apiUrl: 'http://slack.example/api' }, /apiUrl.*https/],
  [{ token: 'xoxb-hush' }, /has the option "token"/],
])('the mistake %j stops the start, and no secret is repeated', async (mistake: any, message) => {
  const error = await startLocal({ approvers: APPROVERS, slackApp: { ...APP, ...mistake } }).catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hush');
});

test('the manifest points at the route, and asks for no scope but those of the methods in use', () => {
  const manifest = JSON.parse(readFileSync(new URL('../../docs/slack-app-manifest.json', import.meta.url), 'utf8'));
  expect(new URL(manifest.settings.interactivity.request_url).pathname).toBe('/slack/actions');
  expect(manifest.oauth_config.scopes.bot).toEqual(['chat:write', 'users:read', 'users:read.email']);
});
