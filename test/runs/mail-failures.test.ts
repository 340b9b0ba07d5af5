import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { CFO, CONTROLLER, COUNSEL, openShop, recorder, until } from '../support/shop.js';

/** A paused payment whose mail fails for as long as `isDown` says so. */
async function paused(isDown, gate = {}) {
  const { tool } = recorder();
  const attempts: any[] = [];
  const onMail = (mail) => {
    attempts.push(mail);
    if (isDown(mail, attempts.length)) throw new Error('Mail is down');
  };
  const tools = [tool('pay', { requireConfirmation: { approvers: 'finance', ...gate } })];
  const shop = await openShop([callsTool('pay'), says('.')], { tools }, { onMail });
  const run = await shop.ask();
  const mailEvents = async () => (await shop.events()).filter((event) => event.sent);
  return {
    shop,
    run,
    attempts,
    mailEvents,
    afterMails: (count) => until(async () => expect(await mailEvents()).toHaveLength(count)),
    notReached: async () => (await shop.client.getRequest(run.request_id)).tools[0]!.not_reached,
  };
}

test('a mail that fails once is sent again at once, to that person alone', async () => {
  const { attempts, afterMails, notReached } = await paused((_, count) => count === 1);
  await afterMails(2);
  expect(attempts.map(({ to }) => to).sort()).toEqual([CFO, CFO, CONTROLLER]);
  expect(await notReached()).toBeUndefined();
});

test('the call says who was not reached, until a later retry gets through, over a restart too', async () => {
  let isDown = true;
  const { shop, afterMails, notReached, mailEvents } = await paused(({ to }) => isDown && to === CFO);
  await afterMails(2);
  expect(await notReached()).toEqual([CFO]);
  isDown = false;
  await shop.restart(undefined, {}, 10);
  await afterMails(3);
  expect((await mailEvents()).at(-1)).toMatchObject({ sent: [CFO], retry: true });
  expect(await notReached()).toBeUndefined();
});

test('retries end, and the deadline runs all the same', async () => {
  const { shop, run, afterMails, notReached, mailEvents } = await paused(() => true);
  for (const [index, seconds] of [10, 60, 300, 1800, 10_800].entries()) {
    await afterMails(index + 2);
    shop.clock.advance(seconds);
  }
  await afterMails(7);
  shop.clock.advance(40_000);
  await shop.restart(undefined, {}, 86_400);
  await shop.end(run);
  expect(await mailEvents()).toHaveLength(7);
  expect([shop.told()[0].reason, await notReached()]).toEqual(['Approval timed out', [CFO, CONTROLLER]]);
});

test('a failed escalation is retried as that mail, and recorded as an escalation only once', async () => {
  const escalate = { afterSeconds: 60, to: 'legal' };
  const { shop, attempts, afterMails, mailEvents } = await paused((_, count) => count === 3, { escalate });
  shop.clock.advance(60);
  await afterMails(3);
  expect(attempts[3]).toMatchObject({ to: COUNSEL, subject: attempts[2].subject });
  expect((await mailEvents()).filter(({ type }) => type === 'approval_escalated')).toHaveLength(1);
});

test("a call does not name another group's approver as not reached", async () => {
  const { tool } = recorder();
  const tools = ['finance', 'legal'].map((approvers) => tool(approvers, { requireConfirmation: { approvers } }));
  const onMail = ({ to }) => {
    if (to === COUNSEL) throw new Error('Mail is down');
  };
  const shop = await openShop([callsTools(callsTool('finance'), callsTool('legal'))], { tools }, { onMail });
  expect((await shop.ask()).tools.map((call) => call.not_reached)).toEqual([undefined, [COUNSEL]]);
});
