import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { DefinitionError } from '../../lib/core/base/errors.js';
import { openaiModel, resolveModel } from '../../lib/models/index.js';
import { providerOf } from '../../lib/models/providers.js';
import { startReceiver } from '../support/webhook-receiver.js';
import { KEY, provider, request } from './support.js';

afterEach(() => {
  vi.unstubAllEnvs();
});

const hello = [{ text: 'Hello.' }];

test.each([
  ['openai:gpt-6.1-terra', 'OPENAI', '/v1/responses', 'gpt-6.1-terra'],
  ['anthropic:claude-sonnet-5-5', 'ANTHROPIC', '/v1/chat/completions', 'claude-sonnet-5-5'],
  ['google:gemini-3.8-flash', 'GOOGLE', '/v1/chat/completions', 'gemini-3.8-flash'],
  ['openrouter:qwen/qwen3:free', 'OPENROUTER', '/v1/chat/completions', 'qwen/qwen3:free'],
  ['ollama:qwen3:8b', 'OLLAMA', '/v1/chat/completions', 'qwen3:8b'],
])('%s reads its own variables, and only when it is called', async (name, stem, path, sentName) => {
  const { url, requests } = await provider('chat', hello);
  const env = {};
  const model = resolveModel(name, env);
  Object.assign(env, { [`${stem}_BASE_URL`]: `${url}/`, [`${stem}_API_KEY`]: `${KEY}\r\n` });

  expect(await model.generate(request())).toMatchObject({ text: 'Hello.' });
  expect(model.id).toBe(name);
  expect(requests).toMatchObject([{ path, model: sentName, headers: { authorization: `Bearer ${KEY}` } }]);
});

test.each(['gpt-5', 'azure:gpt-5', 'openai:', ':gpt-5', 'constructor:x'])('%s is refused with the choices', (name) => {
  expect(() => providerOf(name)).toThrow(DefinitionError);
  expect(() => resolveModel(name)).toThrow(/openai, anthropic, google, openrouter, ollama/);
});

test("OpenAI's key and settings reach no other endpoint", async () => {
  const { url, requests } = await provider('chat', hello);
  vi.stubEnv('OPENAI_API_KEY', 'private-key');
  vi.stubEnv('OPENAI_ADMIN_KEY', 'private-admin');
  vi.stubEnv('OPENAI_ORG_ID', 'private-org');
  vi.stubEnv('OPENAI_PROJECT_ID', 'private-project');
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-team: private-team');
  for (const stem of ['OPENAI', 'OLLAMA', 'ANTHROPIC']) vi.stubEnv(`${stem}_BASE_URL`, url);
  vi.stubEnv('OLLAMA_API_KEY', undefined);
  vi.stubEnv('ANTHROPIC_API_KEY', undefined);

  await openaiModel({ model: 'local', baseURL: url }).generate(request());
  await resolveModel('ollama:qwen3').generate(request());
  await expect(resolveModel('anthropic:claude').generate(request())).rejects.toMatchObject({
    code: 'model_auth',
    message: expect.stringContaining('ANTHROPIC_API_KEY'),
  });
  expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  expect(JSON.stringify(requests)).not.toContain('private');

  await openaiModel({ model: 'gpt-5' }).generate(request());
  expect(requests[2]).toMatchObject({
    wire: 'responses',
    headers: { authorization: 'Bearer private-key', 'openai-organization': 'private-org', 'x-team': 'private-team' },
  });
});

test('params, headers and the query of the base URL go with each request', async () => {
  const { url, requests } = await provider('chat', hello);
  await openaiModel({
    model: 'gpt-5',
    wire: 'responses',
    baseURL: `${url}?api-version=preview`,
    headers: { 'api-key': KEY, 'x-unset': undefined },
    params: { reasoning: { effort: 'low' } },
  }).generate(request());

  expect(requests).toMatchObject([
    { path: '/v1/responses?api-version=preview', headers: { 'api-key': KEY }, body: { reasoning: { effort: 'low' } } },
  ]);
  expect(requests[0].headers).not.toHaveProperty('x-unset');
});

test("a named provider's variables serve a model with params", async () => {
  const { env, requests } = await provider('chat', hello);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  await openaiModel({ provider: 'anthropic', model: 'claude', params: { max_tokens: 8_000 } }).generate(request());

  expect(requests).toMatchObject([
    { wire: 'chat', headers: { authorization: 'Bearer test-key' }, body: { max_tokens: 8_000 } },
  ]);
});

test('a key function is asked for each reply, so a rotated key is used', async () => {
  const keys = ['first-key', 'second-key'];
  const { model, requests } = await provider('chat', hello, { apiKey: async () => keys.shift() });
  await model.generate(request());
  await model.generate(request());

  await expect(model.generate(request())).rejects.toThrow(/apiKey gives no API key/);
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer first-key', 'Bearer second-key']);
});

test.each([`{"OPENAI_API_KEY":"${KEY}"}`, `"${KEY}"`, `${KEY}\nsecond line`, `“${KEY}”`])(
  'a key saved as %j is explained without being shown or sent',
  async (apiKey) => {
    const { model, requests } = await provider('chat', hello, { apiKey });
    const error = await model.generate(request()).catch((thrown) => thrown);

    expect(error).toMatchObject({ code: 'model_auth', message: expect.stringContaining('the API key alone') });
    expect(error.message).not.toContain(KEY);
    expect(requests).toEqual([]);
  },
);

test('a redirect is not followed', async () => {
  const elsewhere = await startReceiver();
  onTestFinished(elsewhere.close);
  const { model } = await provider('chat', [{ status: 307, headers: { location: elsewhere.url } }]);

  await expect(model.generate(request())).rejects.toThrow(/HTTP 307.*baseURL/);
  expect(elsewhere.deliveries).toEqual([]);
});

test('a base URL variable with no scheme is named', async () => {
  const model = resolveModel('ollama:qwen3', { OLLAMA_BASE_URL: 'models.invalid:11434' });
  await expect(model.generate(request())).rejects.toThrow(/OLLAMA_BASE_URL is not a usable URL/);
});

test.each([
  ['gpt-5', /expected options/],
  [{}, /sets model to undefined/],
  [{ model: 'm', wire: 'completions' }, /'chat' or 'responses'/],
  [{ model: 'm', temperature: 0 }, /go in params/],
  [{ model: 'm', baseUrl: 'http://127.0.0.1' }, /expected one of .*baseURL/],
  [{ model: 'm', baseURL: `https://me:${KEY}@models.invalid` }, /no user or password/],
  [{ model: 'm', provider: 'azure' }, /openai, anthropic/],
  [{ model: 'm', params: { stream: true } }, /"stream"/],
  [{ model: 'm', headers: { 'api-key': `${KEY}\n` } }, /one line/],
  [{ model: 'm', maxRetries: -1 }, /whole number/],
])('the options %j are refused when the model is defined', (options: any, message) => {
  expect(() => openaiModel(options)).toThrow(message);
  expect(() => openaiModel(options)).not.toThrow(KEY);
});
