import { defineAgent, openaiModel } from 'countersign-cdk';
import { expect, test } from 'vitest';
import { buildTree } from '../../lib/core/agent/tree.js';
import { checkModels } from '../../lib/models/availability.js';
import { standIn } from '../client/stand-in.js';

const KEY = 'sk-test-1234';
const NOT_FOUND = { status: 404, body: { error: { message: 'Not found' } } };
const list = (...ids) => ({ body: { data: ids.map((id) => ({ id })) } });

/** Checks one model against a provider that has these paths under /v1, and answers 404 to others. */
async function check(model, routes) {
  const provider = await standIn(({ url }) => routes[url.replace('/v1', '')] ?? NOT_FOUND);
  const stem = model.split(':')[0].toUpperCase();
  const env = { [`${stem}_BASE_URL`]: `${provider.url}/v1`, [`${stem}_API_KEY`]: KEY };
  const [found] = await checkModels(buildTree(defineAgent({ name: 'support', model })), env);
  return { found, seen: provider.seen };
}

test.each([
  ['is found', { '/models/m': { body: { id: 'm', shutdown_date: null } } }, { status: 'listed' }],
  [
    'has a last day',
    { '/models/m': { body: { id: 'm', shutdown_date: '2026-12-11' } } },
    { status: 'listed', shutdown_date: '2026-12-11' },
  ],
  ['is an alias', { '/models/m': { body: { id: 'm-20260101' } } }, { status: 'listed' }],
  ['is in the list of a server that has only that', { '/models': list('other', 'm') }, { status: 'listed' }],
  [
    'is said not to exist',
    { '/models/m': { status: 404, body: { error: { code: 'model_not_found' } } } },
    { status: 'missing' },
  ],
  [
    'gets a bare 404 from a server that finds other models',
    { '/models': list('models/other'), '/models/other': { body: { id: 'models/other' } } },
    { status: 'missing' },
  ],
])('a model that %s', async (_, routes, expected) => {
  expect((await check('openai:m', routes)).found).toEqual({ model: 'openai:m', ...expected });
});

test.each([
  ['has neither route', {}],
  ['has only a list, which need not hold aliases', { '/models': list('other') }],
  ['answers every path with a page', { '/models/m': { body: '<html>' } }],
  ['does not let this key read models', { '/models/m': { status: 403, body: { error: { message: KEY } } } }],
  ['is down', { '/models/m': { status: 503 } }],
  ['drops the connection', { '/models/m': 'drop' }],
  ['redirects', { '/models/m': { status: 307, headers: { location: '/v1/moved' } }, '/moved': { body: { id: 'm' } } }],
])('a provider that %s raises no alarm', async (_, routes) => {
  const { found } = await check('openai:m', routes);
  expect(found).toMatchObject({ status: 'unchecked', reason: expect.stringContaining('127.0.0.1') });
  expect(found.reason).not.toContain(KEY);
});

test('each provider gets the key in its own header, and the name as one part of the path', async () => {
  const [router] = (await check('openrouter:maker/m:free', {})).seen;
  expect(router).toMatchObject({ url: '/v1/models/maker%2Fm%3Afree', headers: { authorization: `Bearer ${KEY}` } });
  const [anthropic] = (await check('anthropic:m', {})).seen;
  expect(anthropic.headers).toMatchObject({ 'x-api-key': KEY, 'anthropic-version': '2023-06-01' });
});

test('a model with no key, and a model object, are named as not checked', async () => {
  const helper = defineAgent({ name: 'helper', model: { id: 'own', generate: async () => ({ text: '', calls: [] }) } });
  const tree = buildTree(defineAgent({ name: 'support', model: 'openai:m', subAgents: [helper] }));
  expect(await checkModels(tree, { OPENAI_BASE_URL: (await standIn(() => NOT_FOUND)).url })).toMatchObject([
    { model: 'openai:m', status: 'unchecked', reason: expect.stringContaining('OPENAI_API_KEY') },
    { model: 'own', status: 'unchecked' },
  ]);
});

test('an openaiModel is asked about at its own address, with its own key', async () => {
  const provider = await standIn(() => ({ body: { id: 'm' } }));
  const model = openaiModel({ model: 'm', baseURL: provider.url, apiKey: KEY });
  expect(await checkModels(buildTree(defineAgent({ name: 'support', model })))).toMatchObject([{ status: 'listed' }]);
  expect(provider.seen).toMatchObject([{ url: '/models/m', headers: { authorization: `Bearer ${KEY}` } }]);
});
