import { callsTool } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, CONTROLLER, COUNSEL } from '../support/shop.js';
import { actionsOf, buttonsOf, shown } from '../support/slack-stub.js';
import { FINANCE, openSlackShop, soon } from './support.js';

test('two members approve in Slack, the message follows, and the call runs once', async () => {
  const { shop, slack, ran, click, message, votes } = await openSlackShop({
    title: ({ dollars }) => `Pay $${dollars}`,
    requireConfirmation: { ...FINANCE, quorum: 2, requireSignIn: true },
  });
  const run = await shop.ask();
  const asked = await message();
  expect(asked).toMatchObject({ channel: 'C_FINANCE', text: 'Approval needed: Pay $40' });
  expect(actionsOf(asked)).toEqual(['approve', 'deny']);

  expect((await click('CFO@Example.com', 'approve', asked)).status).toBe(200);
  expect(await votes()).toMatchObject([{ by: CFO, channel: 'slack' }]);
  expect(actionsOf(await message(/Approved by cfo@/))).toEqual(['approve', 'deny']);

  await click(CFO, 'approve', asked);
  expect(slack.whispers).toMatchObject([{ user: CFO, text: 'Nothing was changed. You have already approved it.' }]);
  expect(ran).toEqual([]);

  await click(CONTROLLER, 'approve', asked);
  await shop.end(run);
  expect(actionsOf(await message(/^Approved: Pay \$40\nThe call ran.*cfo@.*controller@/s))).toEqual([]);
  expect(ran).toEqual([['pay', { dollars: 40 }]]);
  expect(slack.messages).toHaveLength(1);
});

test('Deny asks for a reason, which reaches the model and the channel', async () => {
  const { shop, slack, ran, click, send, message, votes } = await openSlackShop();
  const run = await shop.ask();
  await click(CFO, 'deny', await message());
  expect(await votes()).toEqual([]);

  const reply = await send(slack.submit(CFO, slack.views[0], 'Paid already: 100% & more, größer'));
  expect([reply.status, reply.bytes.length]).toEqual([200, 0]);
  await shop.end(run);
  expect(JSON.stringify(shop.told())).toContain('Paid already: 100% & more, größer');
  expect(actionsOf(await message(/^Denied.*Denied by cfo@.*100% &amp; more/s))).toEqual([]);
  expect(ran).toEqual([]);
});

test('the form says why it is refused: to a stranger, and once someone else has decided', async () => {
  const { shop, slack, click, send, message } = await openSlackShop();
  const run = await shop.ask();
  await click(CFO, 'deny', await message());
  const refusalTo = async (user) => (await send(slack.submit(user, slack.views[0], 'No'))).body;

  expect(await refusalTo(COUNSEL)).toEqual({
    response_action: 'errors',
    errors: { reason: expect.stringContaining('not an approver') },
  });
  await shop.decide(CONTROLLER, run, true);
  expect((await refusalTo(CFO)).errors.reason).toContain(`already approved by ${CONTROLLER}`);
});

test('only a member of the workspace and the group, with a confirmed address, is heard', async () => {
  const { shop, slack, click, message } = await openSlackShop({
    requireConfirmation: { ...FINANCE, excludeRequester: true },
  });
  await shop.ask('Go', 's', CONTROLLER);
  const asked = await message();
  const cases: [object, string][] = [
    [{ deleted: true }, 'deactivated'],
    [{ is_bot: true }, 'A bot'],
    [{ is_email_confirmed: false }, 'not confirmed'],
    [{ is_email_confirmed: undefined }, 'not confirmed'],
    [{ team_id: 'T_THEIRS' }, 'another workspace'],
    [{ is_stranger: true }, 'another workspace'],
    [{ profile: {} }, 'users:read.email'],
    [{ profile: { email: COUNSEL } }, `${COUNSEL} is not an approver`],
    [{ profile: { email: 'RIS\u212a@example.com' } }, 'ris\u212a@example.com is not an approver'],
    [{ profile: { email: CONTROLLER } }, 'someone else in "finance"'],
  ];
  for (const [user, why] of cases) {
    slack.users.U1 = { profile: { email: CFO }, ...user };
    for (const action of ['approve', 'deny']) {
      expect((await click('U1', action, asked)).status).toBe(200);
      expect(slack.whispers.splice(0)).toMatchObject([
        { user: 'U1', channel: 'C_FINANCE', text: expect.stringContaining(why) },
      ]);
    }
  }
  const decided = async () => (await shop.events('s', CONTROLLER)).filter(({ type }) => type === 'approval_decided');
  expect([slack.views, await decided()]).toEqual([[], []]);

  slack.users.U1 = { profile: { email: CFO }, team_id: 'T_SISTER', enterprise_user: { teams: ['T_SISTER', 'T_OURS'] } };
  await click('U1', 'approve', asked);
  expect(await decided()).toMatchObject([{ by: CFO }]);
});

test('an edit ends the old buttons, and asks in a new message in the channel of its new group', async () => {
  const { shop, slack, ran, click, send, message } = await openSlackShop({
    requireConfirmation: ({ dollars }) => ({ approvers: dollars > 100 ? 'legal' : 'finance', allowEdit: true }),
  });
  const run = await shop.ask();
  const old = await message();
  await click(CONTROLLER, 'deny', old);
  await shop.decide(CFO, run, { approved: true, args: { dollars: 900 } });

  const moved = await message(/dollars: 900/, 1);
  expect(moved.channel).toBe('C_LEGAL');
  expect(actionsOf(await message(/^Edited: pay\ncfo@/))).toEqual([]);
  for (const user of [CONTROLLER, COUNSEL]) await click(user, 'approve', old);
  expect(slack.whispers.map(({ text }) => /was edited/.test(text))).toEqual([true, true]);
  expect((await send(slack.submit(CONTROLLER, slack.views[0], 'No'))).body.errors.reason).toContain('was edited');

  await click(CONTROLLER, 'approve', moved);
  expect(slack.whispers[2].text).toContain('must be decided by a member of "legal"');
  await click(COUNSEL, 'approve', moved);
  await shop.end(run);
  expect(ran).toEqual([['pay', { dollars: 900 }]]);
  await message(/^Approved.*dollars: 900/s, 1);
  expect(shown(await message(/^Approved: pay\ncfo@.*another group/, 0))).not.toContain('dollars');
});

test('an escalation asks the second channel, and its decision closes both messages', async () => {
  const { shop, click, message } = await openSlackShop({
    requireConfirmation: { ...FINANCE, escalate: { afterSeconds: 60, to: 'legal' } },
  });
  await shop.ask();
  await message();
  shop.clock.advance(61);
  const escalated = await message(/^Escalated/, 1);
  expect(escalated.channel).toBe('C_LEGAL');
  await click(COUNSEL, 'approve', escalated);
  for (const index of [0, 1]) expect(actionsOf(await message(/Approved by counsel@/, index))).toEqual([]);
});

test("a button does not reach the call that has taken its session's id, or its request's id", async () => {
  const script = [callsTool('pay', { dollars: 1 }), callsTool('pay', { dollars: 2 })];
  const { shop, slack, click, message, votes } = await openSlackShop({}, {}, script);
  const first = await shop.ask();
  const old = await message();
  await shop.client.cancel(first);
  await shop.client.deleteSession('s');
  await soon(() => expect(actionsOf(slack.messages[0])).toEqual([]));
  await shop.ask();
  const [request, , call] = buttonsOf(await message(/Approval needed/, 1))[0].value.split(' ');

  await click(CFO, 'approve', old);
  await click(CFO, 'approve', old, `${request} 00000000 ${call}`);
  await click(CFO, 'approve', old, 'nonsense');
  expect(slack.whispers.map(({ text }) => /has been deleted/.test(text))).toEqual([true, true, true]);
  expect(await votes()).toEqual([]);
});

const LONG = 'x'.repeat(3_500);

test.each([
  ['an argument', {}, { memo: LONG }],
  ['an argument, once escaped', {}, { memo: '&'.repeat(700) }],
  [
    'many arguments',
    {},
    Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`key${index}`, 'x'.repeat(20)])),
  ],
  ['a fact', { facts: () => ({ Note: LONG }) }, {}],
  ['the preview', { preview: () => LONG }, {}],
  ['the hint', { requireConfirmation: { ...FINANCE, hint: LONG } }, {}],
  [
    'all together',
    { facts: () => ({ Note: 'x'.repeat(2_800) }), preview: () => 'x'.repeat(2_800) },
    { memo: 'x'.repeat(2_800) },
  ],
])('a call that is too long by %s can be denied in Slack, and not approved', async (_, pay, args) => {
  const { shop, slack, click, send, message, votes } = await openSlackShop(pay, args);
  const run = await shop.ask();
  const asked = await message(/too long to show whole/);
  expect(actionsOf(asked)).toEqual(['deny']);
  expect(shown(asked)).toContain(`<${shop.local.url}/inbox/requests/${run.request_id}|`);

  await click(CFO, 'approve', asked);
  expect(slack.whispers[0].text).toContain('only in the inbox');
  expect(await votes()).toEqual([]);
  await click(CFO, 'deny', asked);
  await send(slack.submit(CFO, slack.views[0], 'y'.repeat(3_000)));
  await message(/^Denied/);
});

test('a call that fits is shown whole: facts, budget, arguments and preview', async () => {
  const memo = 'x'.repeat(2_500);
  const { shop, message } = await openSlackShop(
    { facts: () => ({ Total: 620 }), preview: () => 'one\ntwo', budgets: [{ name: 'payments', max: 5 }] },
    { memo, dollars: 40, order: 'A17' },
  );
  await shop.ask();
  const asked = await message(/Budget payments.*Total: 620.*dollars: 40.*\| one\n {2}\| two/s);
  expect(shown(asked)).toContain(memo);
  expect(actionsOf(asked)).toContain('approve');
});

test('nothing that Slack is sent holds a sensitive value, and a masked call cannot be approved there', async () => {
  const iban = 'DE89SECRET';
  const { shop, slack, click, send, message, votes } = await openSlackShop(
    {
      parameters: z.object({ iban: z.string() }),
      sensitive: ['iban'],
      title: (args) => `Pay ${args.iban}`,
      facts: () => ({ Account: iban }),
      preview: () => iban,
      requireConfirmation: { ...FINANCE, hint: iban },
    },
    { iban },
  );
  await shop.ask(iban);
  const asked = await message(/masked arguments/);
  expect(actionsOf(asked)).toEqual(['deny']);
  await click(CFO, 'approve', asked);
  expect(await votes()).toEqual([]);
  await click(CFO, 'deny', asked);
  await send(slack.submit(CFO, slack.views[0], `Not ${iban}`));
  await message(/^Denied/);
  await click(CONTROLLER, 'approve', asked);

  expect(slack.whispers).toHaveLength(2);
  expect(JSON.stringify(slack.calls)).not.toContain(iban);
});

test('buttons work after a restart, unless their group has lost its channel', async () => {
  const { shop, slack, slackApp, click, message, votes } = await openSlackShop();
  await shop.ask();
  const asked = await message();
  await shop.restart(undefined, { slackApp: { ...slackApp, channels: { legal: 'C_LEGAL' } } });
  await click(CFO, 'approve', asked);
  expect([slack.whispers[0].text, await votes()]).toEqual([expect.stringContaining('does not decide in Slack'), []]);

  await shop.restart();
  await click(CFO, 'approve', asked);
  await message(/^Approved/);
  expect(slack.messages).toHaveLength(1);
});

test("when auth.test fails, the signed click names the workspace, and another workspace's user is still refused", async () => {
  const { shop, slack, click, message } = await openSlackShop({ requireConfirmation: FINANCE });
  slack.hooks.before = (method) => (method === 'auth.test' ? { error: 'fatal_error' } : undefined);
  const run = await shop.ask();
  slack.users.U1 = { profile: { email: CFO }, team_id: 'T_THEIRS' };
  await click('U1', 'approve', await message());
  expect(slack.whispers).toMatchObject([{ text: expect.stringContaining('another workspace') }]);
  await click(CFO, 'approve', await message());
  expect((await shop.end(run)).status).toBe('complete');
});
