import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ModelError } from '../../lib/core/base/errors.js';
import { openaiModel } from '../../lib/models/index.js';
import { startModelServer } from '../support/model-server.js';
import { chatSays, KEY, provider, request, responsesSays, user, WIRES, withReply } from './support.js';

const NOW = { 'retry-after': '0' };
const fails = (status, error, headers: object = NOW) => ({ status, body: { error }, headers });
const fine = { text: 'Fine.' };
const errorOf = (model, asked = request()) =>
  model.generate(asked).then(
    () => expect.unreachable(),
    (error) => error,
  );

describe.each(WIRES)('on %s', (wire) => {
  test.each([
    ['a rate limit', fails(429, { code: 'rate_limit_exceeded', message: 'Slow down.' })],
    [
      'a quota that lifts',
      { status: 429, body: [{ error: { message: 'You exceeded your current quota. Please retry in 0.01s.' } }] },
    ],
    ['a server error', fails(500, { message: 'Oops.' })],
    ['an overloaded provider', fails(529, { type: 'overloaded_error', message: 'Overloaded' })],
    ["a proxy's page", { status: 502, body: '<html>Bad gateway</html>', headers: NOW }],
    ['an error inside a 200', fails(200, { code: 502, message: 'Upstream error' })],
    ['half a body', { status: 200, body: '{"choices": [' }],
    ['a dropped connection', 'disconnect'],
  ])('%s is retried with the same request', async (_, failure) => {
    const { model, requests } = await provider(wire, [failure, fine]);

    expect(await model.generate(request())).toMatchObject(fine);
    expect(requests).toHaveLength(2);
    expect(requests[1].body).toEqual(requests[0].body);
  });

  test.each([
    ['model_auth', fails(401, { message: 'No.' }), /rejected the API key.*apiKey/],
    [
      'model_auth',
      { status: 400, body: [{ error: { code: 400, message: 'API key not valid.' } }] },
      /API key not valid/,
    ],
    ['model_auth', fails(200, { code: 401, message: 'No auth credentials found' }), /No auth credentials/],
    ['model_quota', fails(429, { code: 'insufficient_quota', message: 'Check your plan.' }), /quota or credit/],
    ['model_quota', fails(400, { message: 'Your credit balance is too low.' }), /credit balance/],
    ['model_quota', fails(402, { message: 'Pay up.' }), /HTTP 402/],
    ['model_not_found', { status: 404, body: '404 page not found' }, /name, its wire and baseURL/],
    ['model_bad_request', { status: 422, body: { detail: [{ msg: 'Extra inputs' }] } }, /Extra inputs/],
    ['model_bad_request', fails(400, { message: 'Provider error', metadata: { raw: 'bad schema' } }), /bad schema/],
    ['model_refused', fails(400, { code: 'content_filter', message: 'Filtered.' }), /refused/],
    ['context_overflow', fails(400, { code: 'context_length_exceeded', message: 'Too much.' }), /context/],
    ['context_overflow', fails(400, { message: 'prompt is too long: 210000 tokens > 200000 maximum' }), /210000/],
    [
      'context_overflow',
      { status: 400, body: { message: 'too large for model with 32768 maximum context length' } },
      /32768/,
    ],
    ['context_overflow', fails(400, { message: 'The input token count (1200293) exceeds the maximum' }), /1200293/],
    ['context_overflow', fails(400, { message: 'The prompt is longer than the maximum model length of 4096' }), /4096/],
    ['context_overflow', fails(400, { type: 'exceed_context_size_error', message: 'Try increasing it' }), /context/],
    ['context_overflow', fails(400, 'prompt too long; exceeded the limit by 918 tokens'), /918/],
    ['context_overflow', { status: 413, body: '' }, /HTTP 413/],
  ])('%s ends at once and names its cause (%#)', async (code, failure, message) => {
    const { model, requests } = await provider(wire, [failure, fine]);
    const error = await errorOf(model);

    expect(error).toBeInstanceOf(ModelError);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(requests).toHaveLength(1);
  });

  test('a provider that stays down is given up after five attempts', async () => {
    const { model, requests } = await provider(wire, [fails(503, { message: 'Down.' })]);

    expect(await errorOf(model)).toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('5 attempts'),
    });
    expect(requests).toHaveLength(5);
  });

  test('a reply of another shape is not taken for an empty answer', async () => {
    const { model } = await provider(wire, [{ status: 200, body: { hello: 'world' } }], { maxRetries: 0 });
    expect(await errorOf(model)).toMatchObject({ code: 'model_bad_reply' });
  });
});

test.each([
  ['retry-after', () => '1', 1_000],
  ['retry-after-ms', () => '700', 700],
  ['retry-after', () => new Date(Date.now() + 2_000).toUTCString(), 1_000],
  ['x-nothing', () => 'said', 375],
])('the retry waits as long as %s asks (%#)', async (header, value, atLeastMs) => {
  const times: number[] = [];
  const server = await startModelServer(() =>
    times.push(Date.now()) === 1 ? fails(429, { message: 'Slow down.' }, { [header]: value() }) : fine,
  );
  onTestFinished(server.close);
  await openaiModel({ model: 'm', baseURL: server.url }).generate(request());

  expect(times[1] - times[0]).toBeGreaterThanOrEqual(atLeastMs - 5);
});

test('a wait that would outlast the step is not begun', async () => {
  const { model, requests } = await provider('chat', [
    fails(429, { message: 'Later.' }, { 'retry-after': '3600' }),
    fine,
  ]);

  expect(await errorOf(model)).toMatchObject({
    code: 'model_rate_limited',
    message: expect.stringContaining('wait 3600 s'),
  });
  expect(requests).toHaveLength(1);
});

test.each(['hang', 'stall-body'])('a provider that goes silent (%s) is left when time is up', async (silence) => {
  const { model } = await provider('chat', [silence]);
  const error = await errorOf(model, request(undefined, { timeoutMs: 300 }));

  expect(error).toMatchObject({ code: 'model_unavailable', message: expect.stringContaining('timed out') });
});

test('a server that is not running is named', async () => {
  const { model, close, url } = await provider('chat', [], { maxRetries: 0 });
  await close();

  expect((await errorOf(model)).message).toMatch(new RegExp(`${new URL(url).origin} is unavailable.*ECONNREFUSED`));
});

test('no credential that the provider quotes back reaches the error', async () => {
  const said = `\u001b[31m${KEY} Basic dXNlcjpwYXNz sk-proj-****wxyz ${'.'.repeat(435)}${KEY}${'x'.repeat(100_000)}`;
  const { model } = await provider('chat', [fails(401, { message: said })], {
    headers: { 'x-auth': 'Basic dXNlcjpwYXNz' },
  });
  const error = await errorOf(model);

  expect(inspect(error, { depth: 9 })).not.toMatch(/live-|dXNlc|wxyz/);
  expect(error.message).toContain('<U+001B>[31m[redacted]');
  expect(error.message.length).toBeLessThan(800);
});

const wholeCall = { name: 'refund', arguments: '{"dollars":4}' };
const callItem = { type: 'function_call', call_id: 'a', ...wholeCall };

test.each([
  ['chat', 'model_cut_off', chatSays({ tool_calls: [{ id: 'a', function: wholeCall }] }, 'length')],
  ['chat', 'model_cut_off', chatSays({ content: 'The first half' }, 'model_length')],
  ['chat', 'model_refused', chatSays({ tool_calls: [{ id: 'a', function: wholeCall }] }, 'content_filter')],
  ['chat', 'model_unavailable', chatSays({ tool_calls: [{ id: 'a', function: wholeCall }] }, 'error')],
  [
    'chat',
    'model_rate_limited',
    { status: 200, body: { choices: [{ message: {}, error: { code: 429, message: 'Busy' } }] } },
  ],
  ['responses', 'model_cut_off', responsesSays([callItem], { status: 'incomplete' })],
  ['responses', 'model_cut_off', responsesSays([{ ...callItem, status: 'incomplete' }])],
  [
    'responses',
    'model_refused',
    responsesSays([], { status: 'incomplete', incomplete_details: { reason: 'content_filter' } }),
  ],
  ['responses', 'model_unavailable', responsesSays([callItem], { status: 'failed', error: { code: 'server_error' } })],
  ['responses', 'model_unavailable', responsesSays([callItem], { status: 'in_progress' })],
])('on %s an unfinished reply is %s, even where its call looks whole (%#)', async (wire, code, reply) => {
  const { model } = await provider(wire, [reply], { maxRetries: 0 });
  expect(await errorOf(model)).toMatchObject({ code });
});

test('a model is told once why the provider rejected its call, and is not asked for ever', async () => {
  const { model, requests } = await provider('chat', [
    fails(400, { code: 'tool_use_failed', message: 'dollars is missing' }),
  ]);

  expect(await errorOf(model)).toMatchObject({ code: 'model_bad_reply' });
  expect(requests.map(({ messages }) => messages.length)).toEqual([1, 2, 2, 2, 2]);
  expect(requests[1].last.text).toContain('dollars is missing');
});

test('a model with no reasoning is asked for it only once', async () => {
  const refusal = fails(400, { message: 'Encrypted content is not supported with this model.', param: 'include' });
  const { model, requests } = await provider('responses', [refusal, fine]);
  await model.generate(request());
  await model.generate(request());

  expect(requests.map(({ body }) => [body.store, 'include' in body])).toEqual([
    [false, true],
    [false, false],
    [false, false],
  ]);
});

test('a session goes on without reasoning that the provider can no longer read', async () => {
  const { model, requests } = await provider('responses', [
    responsesSays([{ type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' }, callItem]),
    fails(400, { code: 'invalid_encrypted_content', message: 'It could not be verified.' }),
    fine,
  ]);
  const history = withReply([user('Go')], await model.generate(request([user('Go')])));

  expect(await model.generate(request(history))).toMatchObject(fine);
  expect(requests.map(({ body }) => JSON.stringify(body).includes('sealed'))).toEqual([false, true, false]);
  expect(requests[2].results).toEqual(['result 0']);
});
