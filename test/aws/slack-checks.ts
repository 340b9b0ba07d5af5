import type { Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { actionsOf, BOT_TOKEN, SIGNING_SECRET, type SlackStub, shown, signed } from '../support/slack-stub.js';
import type { Cloud } from './harness/cloud.js';
import { CFO, CONTROLLER } from './people-stack.js';

export const SLACK_SECRETS = { slack: JSON.stringify({ botToken: BOT_TOKEN, signingSecret: SIGNING_SECRET }) };

export function slackAppIn(stack: Stack, { apiUrl }: SlackStub) {
  const secret = Secret.fromSecretNameV2(stack, 'Slack', 'slack');
  return { botToken: secret, signingSecret: secret, channels: { finance: 'C123' }, apiUrl };
}

export function slackChecks(cloud: () => Cloud, slack: () => SlackStub) {
  const send = (form: string, how = {}) => fetch(`${cloud().url}/slack/actions`, signed(form, how));
  const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 90_000, interval: 50 });

  /** Opens a gate run. `reads` gives its message, once that matches. */
  async function ask(name: string, quorum = 1) {
    const index = slack().messages.length;
    const client = cloud().clientFor('clerk');
    const run = await client.openGate({
      name,
      args: { dollars: 40 },
      approvers: 'finance',
      quorum,
    });
    const reads = (pattern: RegExp) =>
      eventually(() => {
        expect(shown(slack().messages[index])).toMatch(pattern);
        return slack().messages[index];
      });
    return { client, run, reads, message: await reads(new RegExp(`^Approval needed: ${name}`)) };
  }

  async function recordsOf({ session_id }: { session_id: string }) {
    await cloud().settle();
    return (await cloud().items()).filter(({ pk }) => pk.S === `slack/${session_id}`);
  }

  describe('Slack', () => {
    test('a vote shows, a denial with its reason settles the call, and no record is left', async () => {
      const { client, run, reads, message } = await ask('slack-denied', 2);
      const approval = slack().click(CFO, 'approve', message);
      expect((await send(approval, { secret: 'another' })).status).toBe(401);
      expect((await send(approval)).status).toBe(200);
      await reads(/Approved by cfo@/);
      expect(await recordsOf(run)).toHaveLength(1);

      await send(slack().click(CONTROLLER, 'deny', message));
      const view = await eventually(() => slack().views.at(-1) ?? Promise.reject(new Error('No form yet')));
      await send(slack().submit(CONTROLLER, view, 'Zu groß & 100%'));
      expect(await client.wait(run)).toMatchObject({ output: { approved: false, reason: 'Zu groß & 100%' } });
      expect(actionsOf(await reads(/^Denied/))).toEqual([]);
      expect([await recordsOf(run), slack().refused]).toEqual([[], []]);
      expect(JSON.stringify(cloud().assembly.template)).not.toContain(BOT_TOKEN);
    });

    test('a click is answered while Slack is silent, and the function finishes it in another invocation', async () => {
      const { client, run, message } = await ask('slack-slow');
      const isHandedOver = () =>
        cloud().lambdas.invocations.some(
          ({ event }) => event.includes('finishClick') && event.includes(run.session_id),
        );
      slack().hooks.before = (method) => (method === 'users.info' && !isHandedOver() ? 'hang' : undefined);
      onTestFinished(() => {
        slack().hooks.before = () => undefined;
      });

      expect((await send(slack().click(CFO, 'approve', message))).status).toBe(200);
      expect(await client.wait(run)).toMatchObject({ output: { approved: true, decided_by: [CFO] } });
      expect(isHandedOver()).toBe(true);
    });

    test('a session that is deleted before the relay hears of its end leaves no button and no record', async () => {
      const { client, run, reads } = await ask('slack-deleted');
      await cloud().settle();
      cloud().triggers.state.isHeld = true;
      await client.cancel(run);
      await client.deleteSession(run.session_id);
      cloud().triggers.state.isHeld = false;
      expect(actionsOf(await reads(/^Request deleted/))).toEqual([]);
      expect(await recordsOf(run)).toEqual([]);
    });
  });
}
