import { callsTool, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { openShop, recorder } from '../support/shop.js';
import { BOT_TOKEN, SIGNING_SECRET, shown, signed, startSlack } from '../support/slack-stub.js';

export const FINANCE = { approvers: 'finance' };
export const CHANNELS = { finance: 'C_FINANCE', legal: 'C_LEGAL' };

export const soon = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 15_000, interval: 5 });

/** A shop with the Slack app, and one tool, `pay`, that the model calls with `args`. */
export async function openSlackShop(pay: any = {}, args: any = { dollars: 40 }, script?: any[]) {
  const slack = await startSlack();
  onTestFinished(() => {
    slack.close();
    expect(slack.refused).toEqual([]);
    expect(slack.count('/response-url')).toBe(0);
  });
  const { tool, ran } = recorder();
  const slackApp = { botToken: BOT_TOKEN, signingSecret: SIGNING_SECRET, channels: CHANNELS, apiUrl: slack.apiUrl };
  const tools = [tool('pay', { requireConfirmation: FINANCE, ...pay })];
  const shop = await openShop(script ?? [callsTool('pay', args), says('Done')], { tools }, { slackApp });
  const send = (form: string) => shop.http('POST', '/slack/actions', form, signed(form).headers);

  /** The message at `index`, once it reads like `pattern`. */
  const message = (pattern: RegExp = /./, index = 0) =>
    soon(() => {
      expect(shown(slack.messages[index])).toMatch(pattern);
      return slack.messages[index];
    });

  return {
    shop,
    slack,
    slackApp,
    ran,
    send,
    message,
    click: (...click: Parameters<typeof slack.click>) => send(slack.click(...click)),
    votes: async () => (await shop.events()).filter(({ type }) => type === 'approval_decided'),
    failures: () => shop.logs.filter((line) => line.message === 'delivery_failed'),
  };
}
