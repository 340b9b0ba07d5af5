import { createHash, randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { createClient } from '../../lib/client/index.js';
import { ConflictError, ForbiddenError, LimitError } from '../../lib/core/base/errors.js';
import { LIMITS } from '../../lib/core/base/limits.js';
import { standIn } from './stand-in.js';

const base = { run_id: 'run_1_s', session_id: 's', agent: 'support' };
const running = { ...base, status: 'running' } as const;
const complete = { ...base, status: 'complete', output: 'Done.' } as const;
const pending = { ...base, status: 'pending_approval', request_id: 'req_3_s', expires_at: '', tools: [] } as const;

describe('retries', () => {
  test.each([
    [429, 'Rate Exceeded.'],
    [500, 'Internal Server Error'],
    [503, 'Service Unavailable'],
  ])("AWS's own %i is ridden out for longer than the API's, but not for ever", async (status, message) => {
    const busy = { status, headers: { 'retry-after': '0.001' }, body: { message } };
    const api = await standIn((_, n) => (n === 12 ? { body: complete } : busy));
    const client = createClient({ url: api.url });
    expect(await client.run('Refund A17')).toEqual(complete);
    await expect(client.run('Refund A17')).rejects.toThrow(message);
  });

  test('a run whose reply is lost is sent again under the same key, and the next run gets another', async () => {
    const api = await standIn((_, n) => ['drop', { status: 503 }][n] ?? { body: complete });
    const client = createClient({ url: api.url });

    expect(await client.run('Refund A17')).toEqual(complete);
    await client.run('Refund A17');

    const [first, second, third, next] = api.seen.map((request) => request.headers['idempotency-key']);
    expect([second, third]).toEqual([first, first]);
    expect(next).not.toBe(first);
  });

  test('an upload whose reply is lost is not repeated, since that could make two versions', async () => {
    const api = await standIn(() => 'drop');
    await expect(createClient({ url: api.url }).uploadArtifact('s', 'a.txt', 'a')).rejects.toMatchObject({
      code: 'unreachable',
    });
    expect(api.seen).toHaveLength(1);
  });

  test('a throttled upload is repeated', async () => {
    const api = await standIn((_, n) => (n === 0 ? { status: 429 } : { body: { name: 'a.txt', version: 0 } }));
    expect(await createClient({ url: api.url }).uploadArtifact('s', 'a.txt', 'a')).toEqual({
      name: 'a.txt',
      version: 0,
    });
  });

  test('a limit that outlasts the retries is thrown at once, with its details', async () => {
    const error = { code: 'rate_limited', message: 'Too many runs', retry_after_seconds: 3600 };
    const api = await standIn(() => ({ status: 429, headers: { 'retry-after': '3600' }, body: { error } }));
    await expect(createClient({ url: api.url }).run('Hi')).rejects.toMatchObject({
      status: 429,
      details: { retry_after_seconds: 3600 },
    });
    expect(api.seen).toHaveLength(1);
  });

  test('a server that keeps failing is given up on', async () => {
    const api = await standIn(() => ({ status: 502, headers: { 'retry-after': '0.001' } }));
    await expect(createClient({ url: api.url }).getRun('run_1_s')).rejects.toMatchObject({ status: 502 });
    expect(api.seen).toHaveLength(4);
  });

  test("an abort during the wait before a retry throws the signal's reason", async () => {
    const controller = new AbortController();
    let sent = 0;
    const fetch = () => {
      sent += 1;
      setTimeout(() => controller.abort(new Error('Enough')), 20);
      return new Response('', { status: 429, headers: { 'retry-after': '10' } });
    };
    const client = createClient({ url: 'http://127.0.0.1', fetch });
    await expect(client.me({ signal: controller.signal })).rejects.toThrow('Enough');
    expect(sent).toBe(1);
  });

  test('the files of a keyed run go to the session that earlier releases chose for that caller and key', async () => {
    const api = await standIn((_, n) => [{ body: { id: 'zoë' } }, { status: 404 }][n] ?? { body: complete });
    await createClient({ url: api.url }).run('Hi', { idempotencyKey: 'k', files: [{ name: 'a', content: 'a' }] });
    expect(JSON.parse(api.seen.at(-1).body).session_id).toBe(createHash('sha256').update('["zoë","k"]').digest('hex'));
  });
});

test('a user and password in the URL are accepted, and are not sent', async () => {
  const api = await standIn(() => ({ body: {} }));
  await createClient({ url: api.url.replace('//', '//ana:secret@') }).me();
  expect(api.seen[0].headers.authorization).toBeUndefined();
});

describe('errors', () => {
  test("the API's refusal is raised again as its class, with its details", async () => {
    const error = { code: 'already_decided', message: 'It was denied.', decision: { approved: false } };
    const api = await standIn(() => ({ status: 409, body: { error } }));

    const thrown = await createClient({ url: api.url })
      .decide('req_3_s', [{ approved: true }])
      .catch((e) => e);

    expect(thrown).toBeInstanceOf(ConflictError);
    expect(thrown).toMatchObject({ code: error.code, message: error.message, details: { decision: error.decision } });
    expect(api.seen).toHaveLength(1);
  });

  test("API Gateway's own refusal comes with a remedy", async () => {
    const api = await standIn(() => ({ status: 403, body: { message: 'Forbidden' } }));
    const thrown = await createClient({ url: api.url })
      .approvals()
      .catch((e) => e);
    expect(thrown).toBeInstanceOf(ForbiddenError);
    expect(thrown.message).toMatch(/403 \(Forbidden\).*grantInvoke/);
  });

  test("another site's page is not taken for a run", async () => {
    const api = await standIn(() => ({ body: '<html>Welcome</html>' }));
    await expect(createClient({ url: api.url }).run('Hi')).rejects.toThrow(/Welcome.*check the URL/);
  });

  test.each(['', 'localhost:4747', 'ftp://example.com'])('the URL %j is refused', (url) => {
    expect(() => createClient({ url })).toThrow(/expected one that starts with https/);
  });

  test('a misspelt gate option is refused, since the asker would then decide', async () => {
    const api = await standIn(() => ({ body: pending }));
    const misspelt = { name: 'deploy', approver: 'ops' };
    await expect(createClient({ url: api.url }).openGate(misspelt)).rejects.toThrow(/"approver"/);
    expect(api.seen).toEqual([]);
  });
});

describe('waiting', () => {
  test('run waits through running and stops at a pause', async () => {
    const api = await standIn((_, n) => (n === 0 ? { status: 202, body: running } : { body: pending }));
    expect(await createClient({ url: `${api.url}/prod/` }).run('Hi')).toEqual(pending);
    expect(api.seen.map(({ url }) => url)).toEqual([
      '/prod/agent/run?paced=true',
      '/prod/agent/runs/run_1_s?wait=20&paced=true',
    ]);
  });

  test('wait asks to be held to the end, and does not spin when it is not held', async () => {
    const api = await standIn((_, n) => ({ body: n < 1 ? pending : complete }));
    const began = performance.now();
    expect(await createClient({ url: api.url }).wait(pending)).toEqual(complete);
    expect(performance.now() - began).toBeGreaterThan(900);
    expect(api.seen[0].url).toBe('/agent/runs/run_1_s?wait=20&until=end&paced=true');
  });

  test('wait leaves as long between polls as the API asks', async () => {
    const api = await standIn((_, n) =>
      n === 0 ? { headers: { 'retry-after': '2' }, body: pending } : { body: complete },
    );
    const began = performance.now();
    expect(await createClient({ url: api.url }).wait(running)).toEqual(complete);
    expect(performance.now() - began).toBeGreaterThan(1_900);
  });

  test('run leaves as long before its first poll as the reply to its start asks', async () => {
    const api = await standIn((_, n) =>
      n === 0 ? { status: 202, headers: { 'retry-after': '1' }, body: running } : { body: complete },
    );
    const began = performance.now();
    expect(await createClient({ url: api.url }).run('Hi')).toEqual(complete);
    expect(performance.now() - began).toBeGreaterThan(900);
  });

  test("an aborted wait throws the signal's reason", async () => {
    const controller = new AbortController();
    const api = await standIn(() => new Promise(() => controller.abort(new Error('Enough'))));
    await expect(createClient({ url: api.url }).wait(pending, { signal: controller.signal })).rejects.toThrow('Enough');
  });
});

test('lists follow their cursors', async () => {
  const pages = [
    { approvals: [{ request_id: 'a' }], next_cursor: 'x/+ y' },
    { approvals: [], next_cursor: 'z' },
    { approvals: [{ request_id: 'b' }], next_cursor: null },
  ];
  const api = await standIn((_, n) => ({ body: pages[n] }));
  expect(await createClient({ url: api.url }).approvals()).toEqual([{ request_id: 'a' }, { request_id: 'b' }]);
  expect(api.seen[1].url).toBe('/agent/approvals?cursor=x%2F%2B%20y');
});

describe('large artifacts', () => {
  const bytes = randomBytes(LIMITS.directTransferBytes + 1);
  const identity = { token: 'secret.jwt', user: 'cfo@example.com' };
  const expectAnonymous = ({ headers }) => expect(JSON.stringify(headers)).not.toMatch(/secret\.jwt|cfo@/);

  test('go up by presigned URL, which sees none of our credentials', async () => {
    const bucket = await standIn(() => ({}));
    const upload = { id: 'u1', url: `${bucket.url}/key?signature=1`, headers: { 'if-none-match': '*' } };
    const api = await standIn((_, n) => ({ body: n === 0 ? { upload } : { name: 'big.bin', version: 2 } }));

    const saved = await createClient({ url: api.url, ...identity }).uploadArtifact('s', 'big.bin', bytes, 'image/png');

    expect(saved).toEqual({ name: 'big.bin', version: 2 });
    expect(bucket.seen[0].body.equals(bytes)).toBe(true);
    expect(bucket.seen[0].headers['if-none-match']).toBe('*');
    expectAnonymous(bucket.seen[0]);
    expect(api.seen.map(({ url, body }) => [url, JSON.parse(body)])).toEqual([
      ['/agent/sessions/s/uploads', { size: bytes.length }],
      ['/agent/sessions/s/uploads/u1', { name: 'big.bin', mime_type: 'image/png' }],
    ]);
  });

  test('and so does small text that is not UTF-8, which API Gateway would alter', async () => {
    const bucket = await standIn(() => ({}));
    const upload = { id: 'u1', url: bucket.url, headers: {} };
    const api = await standIn((_, n) => ({ body: n === 0 ? { upload } : { name: 'a.log', version: 0 } }));
    const latin = Buffer.from('café', 'latin1');

    await createClient({ url: api.url, ...identity }).uploadArtifact('s', 'a.log', latin, 'text/plain; charset=latin1');

    expect(bucket.seen[0].body).toEqual(latin);
  });

  test('come down the same way', async () => {
    const bucket = await standIn(() => ({ body: bytes, headers: { 'content-type': 'image/png' } }));
    const api = await standIn(() => ({ status: 307, headers: { location: bucket.url, 'x-artifact-version': '2' } }));

    const { bytes: got, ...rest } = await createClient({ url: api.url, ...identity }).downloadArtifact('s', 'big.bin');

    expect(bytes.equals(got)).toBe(true);
    expect(rest).toEqual({ mimeType: 'image/png', version: 2 });
    expectAnonymous(bucket.seen[0]);
  });

  test('past the limit, no file of a run is sent', async () => {
    const api = await standIn(() => ({ body: {} }));
    const files = [
      { name: 'small.txt', content: 'a' },
      { name: 'huge.bin', content: new Uint8Array(LIMITS.artifactBytes + 1) },
    ];
    await expect(createClient({ url: api.url }).run('Read these', { files })).rejects.toThrow(LimitError);
    expect(api.seen).toEqual([]);
  });
});

test("a fetch that the options inherit is used, by a customer's client too", async () => {
  const customers: unknown[] = [];
  async function fetch(request: Request) {
    customers.push(request.headers.get('x-countersign-on-behalf-of'));
    return Response.json({});
  }
  const client = createClient(Object.create({ url: 'http://127.0.0.1:1', fetch }));
  await client.me();
  await client.onBehalfOf('ann').me();
  expect(customers).toEqual([null, 'ann']);
});
