import { createHmac, timingSafeEqual } from 'node:crypto';
import { ApiError } from '../../core/base/errors.js';

const TOLERANCE_SECONDS = 5 * 60;

function refusal(message: string): ApiError {
  return new ApiError(401, 'invalid_signature', message);
}

/** Throws unless Slack signed exactly these bytes, and recently. Slack's timestamps are real time, whatever the clock. */
export async function checkSignature(headers: Headers, body: Uint8Array, secret: () => Promise<string>): Promise<void> {
  const timestamp = headers.get('x-slack-request-timestamp') ?? '';
  const [, signature] = /^v0=([\da-f]{64})$/.exec(headers.get('x-slack-signature') ?? '') ?? [];
  if (!signature || !/^\d+$/.test(timestamp)) {
    throw refusal(
      'X-Slack-Signature or X-Slack-Request-Timestamp is missing or malformed; only Slack calls this route',
    );
  }
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_SECONDS) {
    throw refusal("X-Slack-Request-Timestamp is more than five minutes off; check this machine's clock");
  }
  const wanted = createHmac('sha256', await secret())
    .update(`v0:${timestamp}:`)
    .update(body)
    .digest();
  if (!timingSafeEqual(wanted, Buffer.from(signature, 'hex'))) {
    throw refusal("X-Slack-Signature does not match; check that signingSecret is this app's");
  }
}
