import { join } from 'node:path';
import { slackChannel } from '../notify/slack.js';
import { generateWebhookSecret, webhookChannel } from '../notify/webhook.js';
import type { SharedChannel } from '../workflow/ports.js';
import type { LocalOptions } from './options.js';
import { keptSecret } from './secrets.js';

/** The most sockets that one receiver can hold open by not answering. */
export const mostAtOnce = 32;

export async function localChannels(
  options: LocalOptions,
  data: string,
  signal: AbortSignal,
): Promise<SharedChannel[]> {
  const channels = options.slack === undefined ? [] : [slackChannel({ url: options.slack, signal, mostAtOnce })];
  for (const webhook of options.webhooks ?? []) {
    const { url, secret: own } = typeof webhook === 'string' ? { url: webhook, secret: undefined } : webhook;
    const given = own ?? options.webhookSecret ?? process.env.COUNTERSIGN_WEBHOOK_SECRET;
    const secret = given || (await keptSecret(join(data, 'webhook-secret'), generateWebhookSecret));
    channels.push(webhookChannel({ url, secret, signal, mostAtOnce }));
  }
  return channels;
}
