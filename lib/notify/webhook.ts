import { randomBytes } from 'node:crypto';
import type { SharedChannel } from '../workflow/ports.js';
import { type DeliveryOptions, destination } from './deliver.js';
import { signerOf } from './signer.js';

export interface WebhookOptions extends DeliveryOptions {
  readonly secret: string;
}

/** Posts each announcement, signed as Standard Webhooks lays down. */
export function webhookChannel(options: WebhookOptions): SharedChannel {
  const signer = signerOf(options.secret);
  // A 401 or a 404 may be a receiver in the middle of a deploy. Only 410 says that it is gone for good.
  const { name, deliver } = destination('webhook', options, (status) => status === 410);
  return {
    name,
    send(id, announcement): Promise<void> {
      const body = JSON.stringify(announcement);
      return deliver(body, () => {
        // Receivers compare this with their own clock, so it is the real time of each attempt.
        const now = new Date();
        return {
          'webhook-id': id,
          'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
          'webhook-signature': signer.sign(id, now, body),
        };
      });
    },
  };
}

export function generateWebhookSecret(): string {
  return `whsec_${randomBytes(32).toString('base64')}`;
}
