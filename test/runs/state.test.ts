import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SqliteRecords } from '../../lib/local/stores/records.js';
import { openShop, recorder, until } from '../support/shop.js';

const { tool } = recorder();
const set = tool('set', { execute: ({ key, value }, ctx) => ctx.state.set(key, value) });
const get = (options = {}) =>
  tool('get', { ...options, execute: ({ keys }, ctx) => keys.map((key) => ctx.state.get(key) ?? 'unset') });
const sets = (entries: object) =>
  callsTools(...Object.entries(entries).map(([key, value]) => callsTool('set', { key, value })));

test('each scope reaches as far as it says', async () => {
  const keys = ['a', 'temp:b', 'user:c', 'app:d'];
  const read = callsTool('get', { keys });
  const first = ({ messages }) =>
    messages[0].text === 'Write' ? callsTools(sets({ a: 1, 'temp:b': 2, 'user:c': 3, 'app:d': 4 }), read) : read;
  const shop = await openShop([first, says('.'), read, says('.')], {
    tools: [set, get({ requireConfirmation: true })],
  });
  const sees = async (run, user = 'local') => {
    await shop.decide(user, run, true);
    return shop.told().at(-1);
  };
  const run = await shop.ask('Write');
  await shop.restart();
  expect(await sees(run)).toEqual([1, 2, 3, 4]);
  expect((await shop.client.getSession('s')).state).toEqual({ a: 1, 'user:c': 3, 'app:d': 4 });
  expect(await sees(await shop.ask('Read'))).toEqual([1, 'unset', 3, 4]);
  expect(await sees(await shop.ask('Read', 'second'))).toEqual(['unset', 'unset', 3, 4]);
  expect(await sees(await shop.ask('Read', 'third', 'guest'), 'guest')).toEqual(['unset', 'unset', 'unset', 4]);
});

test('sessions that write different user keys at once lose neither', async () => {
  const shop = await openShop([({ messages }) => sets({ [`user:${messages[0]!.text}`]: true }), says('.')], {
    tools: [set],
  });
  await Promise.all(['a', 'b', 'c'].map((key) => shop.ask(key, key)));
  expect((await shop.client.getSession('a')).state).toEqual({ 'user:a': true, 'user:b': true, 'user:c': true });
});

test('an instruction is filled from state once, and other braces stay', async () => {
  const instruction = '{name} on {user:plan} with {cart}{coupon?}; {unset}; {"json": 1}';
  const shop = await openShop([sets({ 'user:plan': 'gold', cart: [1] }), says('.')], { instruction, tools: [set] });
  await shop.client.run('Go', { state: { name: '$& {cart}' } });
  expect(shop.requests[1]!.instruction).toBe('$& {cart} on gold with [1]; {unset}; {"json": 1}');
});

test('odd keys and values are stored whole, and undefined removes a key', async () => {
  const odd = ['__proto__', 'constructor', 'user:nul\0', 'app:lone\ud800', 'user:__proto__'];
  const script = [
    callsTools(...odd.map((key) => callsTool('set', { key, value: key })), sets({ gone: 1, 'user:gone': 1 })),
    sets({ gone: undefined, 'user:gone': undefined }),
    says('.'),
  ];
  const shop = await openShop(script, { tools: [set] });
  await shop.ask();
  await shop.restart();
  expect(Object.entries((await shop.client.getSession('s')).state).sort()).toEqual(odd.map((key) => [key, key]).sort());
});

test('changing a value that was read changes nothing until it is set', async () => {
  const push = tool('push', { execute: (_, ctx) => ctx.state.get<number[]>('list')!.push(2) });
  const shop = await openShop([sets({ list: [1] }), callsTool('push'), says('.')], { tools: [set, push] });
  await shop.ask();
  expect((await shop.client.getSession('s')).state).toEqual({ list: [1] });
});

test('state past its limit is refused, by a tool and by a caller, and nothing of it is stored', async () => {
  const fill = tool('fill', { execute: (_, ctx) => ['a', 'b'].map((key) => ctx.state.set(key, 'x'.repeat(200_000))) });
  const shop = await openShop([callsTool('fill'), says('.')], { tools: [fill] });
  await shop.ask();
  expect(shop.told()[0].error).toMatch(
    /session state is 4000\d\d bytes; the limit is 262144; keep large data in an artifact/,
  );
  await expect(shop.client.run('Go', { sessionId: 's', state: { a: 'x'.repeat(300_000) } })).rejects.toMatchObject({
    status: 413,
  });
  expect((await shop.client.getSession('s')).state).toEqual({});
});

/** Writes `size` bytes once `count` calls have begun, so that none of them has seen another's write. */
function writesTogether(count: number, size: number, options = {}) {
  const waiting: (() => void)[] = [];
  return tool('fill', {
    ...options,
    async execute({ key }, ctx) {
      ctx.state.set(key, 'x'.repeat(size));
      await new Promise<void>((resolve) => {
        if (waiting.push(resolve) === count) for (const release of waiting) release();
      });
      return 'Filled';
    },
  });
}

test.each(['app', 'user'])('sessions that fill %s state at once stay within its limit, and are told', async (scope) => {
  const fill = ({ messages }) => callsTool('fill', { key: `${scope}:${messages[0].text}` });
  const shop = await openShop([fill, says('.')], { tools: [writesTogether(10, 100_000)] });
  const ids = [...'abcdefghij'];
  await Promise.all(ids.map((id) => shop.ask(id, id)));
  const { state } = await shop.client.getSession('a');
  expect(Object.keys(state)).toHaveLength(2);
  for (const id of ids) {
    const result = (await shop.events(id)).find(({ type }) => type === 'call_finished');
    const told = shop.requests.findLast(({ messages }) => messages[0]!.text === id)!.messages.at(-1)!.text;
    const isKept = `${scope}:${id}` in state;
    expect([result.status, result.value, 'state' in result]).toEqual(['ok', 'Filled', isKept]);
    expect(told.includes('were not kept')).toBe(!isKept);
  }
});

test.each(['', 'temp:'])('read-only calls side by side keep "%s" keys within the limit together', async (prefix) => {
  const keys = ['a', 'b', 'c'].map((key) => prefix + key);
  const script = [callsTools(...keys.map((key) => callsTool('fill', { key }))), says('.')];
  const shop = await openShop(script, { tools: [writesTogether(3, 100_000, { readOnly: true })] });
  await shop.ask();
  const results = (await shop.events()).filter(({ type }) => type === 'call_finished');
  expect(results.map(({ state, notes }) => state?.[0][0] ?? notes[0])).toEqual([
    keys[0],
    keys[1],
    expect.stringMatching(/The tool ran, but .*c"\], were not kept: .* 262144 bytes/),
  ]);
});

/** Makes the next reads of the `app:` keys fail, and returns how many failures are left. */
function failReadsOfState(failures: number) {
  const { list } = SqliteRecords.prototype;
  const spy = vi.spyOn(SqliteRecords.prototype, 'list').mockImplementation(function (this: any, collection, range) {
    if (collection !== 'state/app' || failures === 0) return list.call(this, collection, range);
    failures -= 1;
    return Promise.reject(new Error('The store is down'));
  });
  onTestFinished(() => spy.mockRestore());
  return () => failures;
}

test.each([
  ['once', 'runs', 1, ['refund'], { status: 'ok' }],
  ['twice', 'is known not to have run', 2, [], { status: 'error', reason: expect.stringContaining('did not run') }],
])('if shared state cannot be read %s, an approved call %s', async (_, __, failures, expected, result) => {
  const { tool, names } = recorder();
  const shop = await openShop([callsTool('refund'), says('.')], {
    tools: [tool('refund', { requireConfirmation: true })],
  });
  const run = await shop.ask();
  const failuresLeft = failReadsOfState(failures);
  expect(await shop.decide('local', run, true)).toMatchObject({ status: 'complete' });
  expect((await shop.events()).filter(({ type }) => type === 'call_finished')).toMatchObject([result]);
  expect([names(), failuresLeft()]).toEqual([expected, 0]);
});

test('a call that starts again is never said not to have run, though shared state cannot be read', async () => {
  const { tool, ran } = recorder();
  const put = tool('put', { idempotent: true, execute: () => (ran.length === 1 ? new Promise(() => {}) : 'stored') });
  const shop = await openShop([callsTool('put'), says('.')], { tools: [put] });
  const run = await shop.client.start('Go', { sessionId: 's' });
  await until(() => expect(ran).toHaveLength(1));
  const failuresLeft = failReadsOfState(2);
  await shop.restart();
  await until(async () => {
    shop.clock.advance(1);
    expect(await shop.client.getRun(run)).toMatchObject({ status: 'complete' });
  });
  expect([shop.told(), failuresLeft()]).toEqual([['stored'], 0]);
});
