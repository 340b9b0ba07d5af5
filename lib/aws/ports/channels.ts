import { destination } from '../../notify/deliver.js';
import { slackChannel } from '../../notify/slack.js';
import { webhookChannel } from '../../notify/webhook.js';
import type { SharedChannel } from '../../workflow/ports.js';
import type { ControlSettings } from '../settings.js';
import { cached, SECRET_CACHE_MS } from './cached.js';
import type { Secrets } from './secrets.js';

/** The secret is fetched inside `send`, so one that is missing fails its own channel, on the record, and no other. */
function withSecret(name: string, read: () => Promise<string>, open: (secret: string) => SharedChannel): SharedChannel {
  const channel = cached(async () => open(await read()), SECRET_CACHE_MS);
  return { name, send: async (id, announcement) => (await channel()).send(id, announcement) };
}

/** The webhooks and Slack. */
export function httpChannels(
  { webhooks, slack }: Pick<ControlSettings, 'webhooks' | 'slack'>,
  secrets: Secrets,
): SharedChannel[] {
  const channels = webhooks.map(({ url, secret: id }) =>
    withSecret(
      destination('webhook', { url }, () => true).name,
      () => secrets.read(id),
      (secret) => webhookChannel({ url, secret }),
    ),
  );
  if (slack === undefined) return channels;
  return [
    ...channels,
    withSecret(
      'slack',
      () => secrets.read(slack, 'url'),
      (url) => slackChannel({ url }),
    ),
  ];
}
