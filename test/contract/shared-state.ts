import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { sha256 } from '../../lib/core/base/hash.js';
import { emptySession } from '../../lib/core/journal/session.js';
import { loadScopes, storeSharedState } from '../../lib/workflow/store/shared-state.js';
import type { Stores } from './stores.js';

const text = (size: number) => 'x'.repeat(size);

/** The limit on shared state rests on nothing but the order of reads and writes, so it is checked on each store. */
export function sharedStateContract(stores: Stores) {
  function newUser() {
    const owner = randomUUID();
    return {
      collection: `state/user/${sha256(owner)}`,
      store: (writes: any[], { records = stores.records, now = 0 } = {}) =>
        storeSharedState({ records, clock: { now: () => now } } as any, 'user', owner, writes),
      keys: async () => [...(await loadScopes(stores.records, { ...emptySession('s'), owner })).user.keys()],
    };
  }

  test.each([
    [100_000, 2],
    [200_000, 1],
    [20_000, 6],
  ])('of six writers of %i bytes at once, the %i that fit are stored', async (size, count) => {
    const user = newUser();
    const keys = [...'abcdef'].map((key) => `user:${key}`);
    const stored = await Promise.all(keys.map((key) => user.store([[key, text(size)]])));
    expect(stored.filter(Boolean)).toHaveLength(count);
    expect(await user.keys()).toEqual(keys.filter((_, n) => stored[n]));
    expect(await stores.records.list(`${user.collection}/reserved`)).toEqual([]);
  });

  test('writers that replace one large value at once all succeed', async () => {
    const user = newUser();
    const stored = await Promise.all([1, 2, 3].map(() => user.store([['user:a', text(200_000)]])));
    expect(stored).toEqual([true, true, true]);
  });

  test('the limit is exact, and writes that pass it change nothing', async () => {
    const user = newUser();
    const fitting = 256 * 1024 - 'user:a""'.length;
    expect(await user.store([['user:b', 1]])).toBe(true);
    expect(await user.store([['user:b'], ['user:a', text(fitting + 1)]])).toBe(false);
    expect(await user.keys()).toEqual(['user:b']);
    expect(await user.store([['user:b'], ['user:a', text(fitting)]])).toBe(true);
    expect(await user.keys()).toEqual(['user:a']);
  });

  test('rows that an earlier release stored past the limit are read, and may shrink but not grow', async () => {
    const user = newUser();
    for (const key of 'abc') await stores.records.put(user.collection, `"user:${key}"`, `"${text(200_000)}"`);
    expect(await user.store([['user:d', 1]])).toBe(false);
    expect(await user.store([['user:a', 1]])).toBe(true);
    expect(await user.store([['user:b']])).toBe(true);
    expect(await user.keys()).toEqual(['user:a', 'user:c']);
  });

  test('the room that a dead writer reserved is free again after sixteen minutes', async () => {
    const user = newUser();
    const records = Object.assign(Object.create(stores.records), { list: () => Promise.reject(new Error('Killed')) });
    await expect(user.store([['user:a', text(200_000)]], { records })).rejects.toThrow('Killed');
    expect(await stores.records.list(`${user.collection}/reserved`)).toHaveLength(1);
    expect(await user.store([['user:b', text(200_000)]], { now: 16 * 60_000 + 1 })).toBe(true);
    expect(await stores.records.list(`${user.collection}/reserved`)).toEqual([]);
  });
}
