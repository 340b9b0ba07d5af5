import { createHmac } from 'node:crypto';
import { inspect } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { DefinitionError } from '../../lib/core/base/errors.js';
import { verifyWebhook, WebhookVerificationError } from '../../lib/notify/verify-webhook.js';
import { generateWebhookSecret, webhookChannel } from '../../lib/notify/webhook.js';
import { announcement, call, receiver, request } from './support.js';

const secret = generateWebhookSecret();
const sent = announcement('approval.requested', { ...request, tools: [call({ args: { memo: 'Grüße 😀' } })] });
const send = (url, options = {}) =>
  webhookChannel({ url, secret, retryDelaysMs: [1, 1], ...options }).send('msg_1', sent);

afterEach(() => {
  vi.useRealTimers();
});

test('the signature is the HMAC that Standard Webhooks describes', async () => {
  const { url, deliveries } = await receiver();
  await send(url);

  const [{ headers, body, json }] = deliveries;
  const hmac = createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'));
  expect(headers['webhook-signature']).toBe(
    `v1,${hmac.update(`msg_1.${headers['webhook-timestamp']}.${body}`).digest('base64')}`,
  );
  expect(headers['content-type']).toBe('application/json');
  expect(json).toEqual(sent);
});

test('a retry waits for Retry-After, keeps its id and body, and is signed afresh', async () => {
  const { url, deliveries } = await receiver({ status: 429, headers: { 'retry-after': '2' } }, 'disconnect', 200);
  await send(url);

  expect(deliveries.map(({ headers }) => headers['webhook-id'])).toEqual(['msg_1', 'msg_1', 'msg_1']);
  expect(deliveries.map(({ body, headers }) => verifyWebhook(body, headers, secret))).toEqual([sent, sent, sent]);
  expect(Number(deliveries[1].headers['webhook-timestamp'])).toBeGreaterThan(
    Number(deliveries[0].headers['webhook-timestamp']),
  );
});

test.each([
  [500, 3, /after 3 attempts: HTTP 500/],
  [404, 3, /HTTP 404/],
  ['disconnect', 3, /no connection \(\w+\)/],
  [410, 1, /after 1 attempt: HTTP 410/],
  [{ status: 307, headers: { location: '/moved' } }, 1, /redirect/],
  [{ status: 503, headers: { 'retry-after': '3600' } }, 1, /HTTP 503/],
])('after the answer %j it gives up at attempt %i, keeping the URL secret', async (answer, attempts, message) => {
  const { url, deliveries } = await receiver(answer);
  const error = await send(`${url}/private-path?key=private-key`).catch((thrown) => thrown);

  expect(error).toMatchObject({ code: 'delivery_failed', message: expect.stringMatching(message) });
  expect(inspect(error, { depth: 9 })).not.toContain('private');
  expect(deliveries.map(({ path }) => path)).toEqual(Array(attempts).fill('/private-path?key=private-key'));
});

test('a silent receiver times out, and one that never ends its answer has accepted', async () => {
  await expect(send((await receiver('hang')).url, { attemptTimeoutMs: 20 })).rejects.toThrow(/3 attempts: no answer/);
  await expect(send((await receiver('stall-body')).url)).resolves.toBeUndefined();
});

test.each(['hang', 500])('a signal stops a delivery that met %s', async (answer) => {
  const { url, waitFor, deliveries } = await receiver(answer);
  const stop = new AbortController();
  const sending = send(url, { signal: stop.signal, retryDelaysMs: [60_000] });
  await waitFor();
  stop.abort(new Error('Shutting down'));

  await expect(sending).rejects.toThrow('Shutting down');
  expect(deliveries).toHaveLength(1);
});

test('names tell two URLs on a host apart without showing them', () => {
  const names = ['a', 'b'].map((path) => webhookChannel({ url: `https://hooks.example.com/${path}`, secret }).name);

  expect(names).toEqual(Array(2).fill(expect.stringMatching(/^webhook hooks\.example\.com \([0-9a-f]{8}\)$/)));
  expect(names[0]).not.toBe(names[1]);
});

test.each([
  { url: 'hooks.example.com/private' },
  { url: 'ftp://example.com/private' },
  { url: 'https://me:private@example.com' },
  { secret: '' },
  { secret: undefined },
  { secret: 'whsec_private' },
  { secret: 'a private pass phrase!' },
])('%j is refused at once without being shown', (options: any) => {
  const define = () => webhookChannel({ url: 'https://example.com', secret, ...options });

  expect(define).toThrow(DefinitionError);
  expect(define).not.toThrow(/private/);
});

test.each([30, 31, 32, 33])(
  'a generated password of %i letters and digits is a secret, prefixed or not',
  async (length) => {
    const password = 'aB3xYz9'.repeat(5).slice(0, length);
    const { url, waitFor } = await receiver();
    await send(url, { secret: `${password}\r\n` });
    const { body, headers } = await waitFor();

    expect(verifyWebhook(body, headers, `whsec_${password}`)).toEqual(sent);
  },
);

describe('verifyWebhook', () => {
  async function delivered() {
    const { url, waitFor } = await receiver();
    await send(url);
    return (await waitFor()) as any;
  }

  test('takes text or bytes, with the headers of Node, fetch or a gateway', async () => {
    const { body, headers } = await delivered();
    const shouted: any = Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name.toUpperCase(), [value]]),
    );

    expect(verifyWebhook(Buffer.from(body), headers, secret)).toEqual(sent);
    expect(verifyWebhook(await new Response(body).arrayBuffer(), new Headers(headers), secret)).toEqual(sent);
    expect(verifyWebhook(body, shouted, secret)).toEqual(sent);
  });

  test('refuses what was changed, unsigned, parsed or replayed later', async () => {
    const { body, headers, json } = await delivered();
    const refuses = (verify, message) => {
      expect(verify).toThrow(WebhookVerificationError);
      expect(verify).toThrow(message);
    };

    refuses(() => verifyWebhook(body.replace('refund', 'wipe'), headers, secret), /No matching signature/);
    refuses(() => verifyWebhook(body, { ...headers, 'webhook-id': 'msg_2' }, secret), /No matching signature/);
    refuses(() => verifyWebhook(body, headers, generateWebhookSecret()), /No matching signature/);
    refuses(() => verifyWebhook(body, {}, secret), /no webhook-id header/);
    refuses(() => verifyWebhook(json, headers, secret), /before any JSON parser/);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 6 * 60_000 });
    refuses(() => verifyWebhook(body, headers, secret), /too old/);
  });
});
