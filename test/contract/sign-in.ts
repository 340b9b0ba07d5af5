import { testClock } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import type { Clock } from '../../lib/core/base/clock.js';
import type { SignInStore } from '../../lib/workflow/ports.js';

export function signInContract(open: (clock: Clock) => SignInStore) {
  test('a sign-in record has one holder, until it expires or is removed', async () => {
    const clock = testClock('2030-01-01T00:00:00Z');
    const store = open(clock);
    expect(await store.get('a/b')).toBeUndefined();
    const won = await Promise.all(['0', '1', '2', '3'].map((value) => store.claim('a/b', value, 60_000)));
    expect(won.filter(Boolean)).toHaveLength(1);
    clock.advance(59);
    expect([await store.claim('a/b', 'early', 60_000), await store.get('a/b')]).toEqual([
      false,
      `${won.indexOf(true)}`,
    ]);

    clock.advance(1);
    expect(await store.get('a/b')).toBeUndefined();
    expect([await store.claim('a/b', '', 60_000), await store.get('a/b')]).toEqual([true, '']);
    await store.remove('a/b');
    expect([await store.get('a/b'), await store.claim('a/b', '', 60_000)]).toEqual([undefined, true]);
  });
}
