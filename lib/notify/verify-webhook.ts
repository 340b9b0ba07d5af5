import { CountersignError, messageOf } from '../core/base/errors.js';
import type { Announcement } from '../core/wire/types.js';
import { signerOf } from './signer.js';

/** The request was not signed with this secret in the last five minutes. Answer it with 400 or 401. */
export class WebhookVerificationError extends CountersignError {
  override readonly name = 'WebhookVerificationError';

  constructor(message: string) {
    super('invalid_webhook', message);
  }
}

/** The `Headers` of fetch, or the plain object of Node, Express and Lambda. */
export type WebhookHeaders =
  { get(name: string): string | null | undefined } | Readonly<Record<string, string | readonly string[] | undefined>>;

const SIGNED_HEADERS = ['webhook-id', 'webhook-timestamp', 'webhook-signature'];

/** Checks a webhook's signature and age, and returns what it announces. `body` is the request's body, unparsed. */
export function verifyWebhook(
  body: string | Uint8Array | ArrayBuffer,
  headers: WebhookHeaders,
  secret: string,
): Announcement {
  const signer = signerOf(secret);
  const payload = body instanceof ArrayBuffer ? new Uint8Array(body) : body;
  if (typeof payload !== 'string' && !ArrayBuffer.isView(payload)) {
    throw new WebhookVerificationError(
      `the webhook's body is of type ${typeof payload}; expected the text or bytes as they arrived; ` +
        'read the body before any JSON parser does',
    );
  }
  const signed = Object.fromEntries(SIGNED_HEADERS.map((name) => [name, headerOf(headers, name)]));
  try {
    return signer.verify(payload, signed) as Announcement;
  } catch (error) {
    throw new WebhookVerificationError(
      `the webhook did not verify: ${messageOf(error)}; expected the unchanged body, signed with this secret ` +
        'within five minutes of now',
    );
  }
}

function headerOf(headers: WebhookHeaders, name: string): string {
  const value =
    typeof headers.get === 'function'
      ? headers.get(name)
      : Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  if (!value) throw new WebhookVerificationError(`the request has no ${name} header; expected a signed webhook`);
  return Array.isArray(value) ? value.join(' ') : String(value);
}
