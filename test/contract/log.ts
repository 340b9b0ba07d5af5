import { describe, expect, test } from 'vitest';
import { logIdOf } from '../../lib/core/approval/log-rows.js';
import type { Clock } from '../../lib/core/base/clock.js';
import type { LogFilter, LogStore } from '../../lib/workflow/ports.js';

const DAY = 86_400_000;

/** An entry with the fields that a store looks at. */
export function entryAt(time: number, row = {}, version = 1): any {
  const { session_id = `s${time}` } = row as any;
  const id = logIdOf(session_id, 'call_2_0', new Date(time).toISOString());
  return {
    version,
    requester: { id: 'shop' },
    row: { id, session_id, name: 'pay', status: 'ok', decided_by: [], ...row },
  };
}

export async function allIds(store: LogStore, filter: LogFilter, limit: number) {
  const ids: string[] = [];
  let after: string | undefined;
  do {
    const { rows, next } = await store.list(filter, after, limit);
    expect(rows.length).toBeLessThanOrEqual(limit);
    ids.push(...rows.map(({ id }) => id));
    after = next;
  } while (after);
  return ids;
}

/** What the workflow relies on in every platform's log. The stores may share their data: each test has its own year. */
export function logContract(open: (clock: Clock, keepDays?: number) => LogStore) {
  const clockAt = (time: number) => ({ now: () => time }) as Clock;
  const yearOf = (year: number) => ({ since: Date.UTC(year, 0), until: Date.UTC(year + 1, 0) });

  describe('log', () => {
    test('keeps the highest version of a row, and the first of equal versions', async () => {
      const year = yearOf(2001);
      const store = open(clockAt(year.until));
      const version = (number: number, status: string) => entryAt(year.since, { status }, number);
      expect(await store.get(version(1, 'ok').row.id)).toBeUndefined();
      for (const entry of [version(9, 'running'), version(10, 'ok'), version(10, 'error'), version(2, 'unknown')]) {
        await store.put(entry);
      }
      expect(await store.get(version(1, 'ok').row.id)).toEqual(version(10, 'ok'));
      expect(await store.list(year, undefined, 5)).toEqual({ rows: [version(10, 'ok').row] });
      expect(await allIds(store, { ...year, status: 'unknown' }, 5)).toEqual([]);
    });

    test('lists what matches once and in order, across days and pages', async () => {
      const year = yearOf(2002);
      const store = open(clockAt(year.until));
      const times = [...Array.from({ length: 20 }, (_, n) => n), DAY - 1, DAY, DAY + 1, 200 * DAY];
      const entries = times.map((offset, n) =>
        entryAt(year.since + offset, {
          session_id: `contract${n % 3}`,
          name: n % 5 === 0 ? 'refund' : 'pay',
          status: n % 4 === 3 ? 'unknown' : 'ok',
          decided_by: n % 7 === 0 ? ['Cfo@example.com'] : [],
          resolution: n % 8 === 3 ? { took_effect: true } : undefined,
        }),
      );
      for (const entry of entries.toReversed()) await store.put(entry);
      const cases: [LogFilter, (n: number) => boolean][] = [
        [{}, () => true],
        [{ since: year.since + 19, until: year.since + DAY + 1 }, (n) => n >= 19 && n <= 21],
        [{ tool: 'refund' }, (n) => n % 5 === 0],
        [{ decided_by: 'cfo@EXAMPLE.com' }, (n) => n % 7 === 0],
        [{ status: 'unknown' }, (n) => n % 4 === 3],
        [{ unresolved: true }, (n) => n % 8 === 7],
        [{ session_id: 'contract1' }, (n) => n % 3 === 1],
        [{ session_id: 'contract0', tool: 'refund', until: year.since + 15 }, (n) => n === 0],
        [{ session_id: 'x'.repeat(3_000) }, () => false],
      ];
      for (const [filter, isWanted] of cases) {
        const wanted = entries.filter((_, n) => isWanted(n)).map(({ row }) => row.id);
        expect([filter, await allIds(store, { ...year, ...filter }, 4)]).toEqual([filter, wanted]);
      }
    });

    test('forgets a row that is older than it keeps rows for', async () => {
      const year = yearOf(2003);
      const [old, kept] = [1, 2].map((offset) =>
        entryAt(year.since + offset, { session_id: 'kept', status: 'unknown' }),
      );
      for (const entry of [old, kept]) await open(clockAt(year.since), 30).put(entry);
      const later = open(clockAt(year.since + 30 * DAY + 2), 30);
      expect([await later.get(old.row.id), await later.get(kept.row.id)]).toEqual([undefined, kept]);
      for (const filter of [{}, { session_id: 'kept' }, { unresolved: true }]) {
        expect(await allIds(later, { ...year, ...filter }, 5)).toEqual([kept.row.id]);
      }
    });
  });
}
