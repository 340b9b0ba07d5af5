import { defineAgent } from 'countersign-cdk';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { agentLoader } from '../../lib/aws/handlers/agent-loader.js';
import { httpChannels } from '../../lib/aws/ports/channels.js';
import { Secrets } from '../../lib/aws/ports/secrets.js';
import { fakeClient, serviceError } from './support.js';

const MINUTE = 60_000;

beforeEach(() => vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

function vault() {
  const versions = new Map();
  const client = fakeClient(({ SecretId, VersionStage }) => {
    const version = versions.get(SecretId)?.at(VersionStage === 'AWSCURRENT' ? -1 : -2);
    if (!version) throw serviceError('ResourceNotFoundException');
    return version;
  });
  return {
    client,
    secrets: new Secrets(client),
    put: (id, SecretString) =>
      versions.set(id, [...(versions.get(id) ?? []), { Name: id, SecretString, CreatedDate: new Date() }]),
    drop: (id) => versions.delete(id),
  };
}

test.each(['sk-1', 'sk-1\r\n', '\ufeffsk-1\n', '{"OPENAI_API_KEY":"sk-1","OTHER":"x"}'])(
  'a key stored as %j reads the same',
  async (stored) => {
    const { secrets, put } = vault();
    put('openai', stored);
    expect(await secrets.read('openai', 'OPENAI_API_KEY')).toBe('sk-1');
  },
);

test('JSON that has no field of that name arrives whole', async () => {
  const { secrets, put } = vault();
  put('db', '{"username":"shop"}');
  expect(await secrets.read('db', 'DATABASE')).toBe('{"username":"shop"}');
});

test('rotating the link key never has one function sign with a key that another does not know', async () => {
  const { secrets, put } = vault();
  const coldStart = () => secrets.links({ apiUrl: 'https://api.example.com', linkKey: 'link' });
  put('link', 'one');
  const api = coldStart();
  expect(await api.keys()).toEqual(['one']);

  put('link', 'two');
  for (let minutes = 0; minutes < 7; minutes++) {
    expect(await api.keys()).toEqual(expect.arrayContaining(['one', (await coldStart().keys())[0]]));
    vi.advanceTimersByTime(MINUTE);
  }
  expect(await coldStart().keys()).toEqual(['two', 'one']);

  put('link', 'three');
  vi.advanceTimersByTime(5 * MINUTE);
  expect(await api.keys()).not.toContain('one');
});

describe("the user's module", () => {
  function functionWith({ secrets }) {
    vi.stubEnv('STRIPE_KEY', undefined);
    vi.stubEnv('OPENAI_API_KEY', undefined);
    const seen = [];
    const problem = vi.fn();
    const importAgent = async () => {
      seen.push([process.env.STRIPE_KEY, process.env.OPENAI_API_KEY]);
      return { default: defineAgent({ name: 'support', model: 'openai:gpt-6.1-terra' }) };
    };
    const settings = { secrets: { STRIPE_KEY: 'stripe' }, withheld: ['OPENAI_API_KEY'] };
    return { seen, problem, load: agentLoader(settings, importAgent, { problem }, async () => secrets) };
  }

  test('runs once, after its secrets arrive, and they are refreshed every five minutes', async () => {
    const store = vault();
    const { load, seen } = functionWith(store);
    store.put('stripe', 'old');
    await load();
    store.put('stripe', 'new');
    await load();
    expect(store.client.sent).toHaveLength(1);
    vi.advanceTimersByTime(5 * MINUTE);
    await load();
    expect(process.env.STRIPE_KEY).toBe('new');
    expect(seen).toEqual([['old', 'unavailable-OPENAI_API_KEY-here']]);
  });

  test('does not run while a secret is missing, and the message names the variable and no role', async () => {
    const store = vault();
    const { load, seen } = functionWith(store);
    await expect(load()).rejects.toThrow(
      /^The secret for STRIPE_KEY could not be read \(ResourceNotFoundException\); check/,
    );
    expect(seen).toEqual([]);
    store.put('stripe', 'late');
    expect((await load()).root.name).toBe('support');
  });

  test('goes on with the old value when a refresh fails', async () => {
    const store = vault();
    const { load, problem } = functionWith(store);
    store.put('stripe', 'old');
    await load();
    store.drop('stripe');
    vi.advanceTimersByTime(5 * MINUTE);
    await load();
    expect(process.env.STRIPE_KEY).toBe('old');
    expect(problem).toHaveBeenCalledOnce();
  });
});

test('a channel whose secret is missing fails when it sends, under a name that holds no path', async () => {
  const settings = { webhooks: [{ url: 'http://127.0.0.1/t0k3n', secret: 'gone' }], slack: 'gone' };
  const channels = httpChannels(settings, vault().secrets);
  expect(channels.map(({ name }) => name)).toEqual([
    expect.stringMatching(/^webhook 127\.0\.0\.1 \(\w{8}\)$/),
    'slack',
  ]);
  for (const channel of channels) await expect(channel.send('msg_1', {})).rejects.toThrow('ResourceNotFound');
});
