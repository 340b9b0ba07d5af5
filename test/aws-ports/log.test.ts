import { expect, test } from 'vitest';
import { DynamoLog } from '../../lib/aws/ports/log.js';
import { allIds, entryAt } from '../contract/log.js';

const DAY = 86_400_000;
const START = Date.UTC(2030, 0);

/** A log with a row at each of these times, over a table in memory that counts the items that are read. */
async function logWith(times: number[], keepDays?: number) {
  const partitions = new Map<string, Map<string, any>>();
  const read = { items: 0 };
  const put = async (pk, sk, attributes) =>
    partitions.set(pk, (partitions.get(pk) ?? new Map()).set(sk, { sk: { S: sk }, ...attributes }));
  const table: any = {
    put,
    putIfNewer: (pk, sk, _version, attributes) => put(pk, sk, attributes),
    async page({ pk, sk: [operator, bound] }, limit) {
      const all = [...(partitions.get(pk) ?? [])].filter(([sk]) => sk > bound || (operator === '>=' && sk === bound));
      const items = all.slice(0, limit).map(([, item]) => item);
      read.items += items.length;
      return { items, next: items.length === limit ? items.at(-1) : undefined };
    },
  };
  const log = new DynamoLog(table, { now: () => START } as any, keepDays);
  for (const time of times) await log.put(entryAt(time, time === times.at(-1) ? { name: 'rare' } : {}));
  return { log, read, partitions };
}

const spaced = (length: number, apartMs: number) => Array.from({ length }, (_, n) => START + n * apartMs);

test("a busy day's rows are spread over eight partitions, and a page reads about twice what it holds", async () => {
  const { log, read, partitions } = await logWith(spaced(4_000, 1));
  const sizes = [...partitions].filter(([pk]) => pk.startsWith('log/rows/')).map(([, rows]) => rows.size);
  expect(sizes.map((size) => size > 400 && size < 600)).toEqual(Array(8).fill(true));
  expect((await log.list({ since: START + 2_000 }, undefined, 100)).rows).toHaveLength(100);
  expect(read.items).toBeLessThan(220);
  expect(await allIds(log, {}, 1_000)).toEqual(spaced(4_000, 1).map((time) => entryAt(time).row.id));
});

test.each([
  ['one busy day', spaced(4_000, 1)],
  ['many quiet days', spaced(100, 3 * DAY)],
])('over %s, a rare filter stops early with a cursor that leads to the row', async (_, times) => {
  const { log, read } = await logWith(times);
  expect(await log.list({ tool: 'rare' }, undefined, 100)).toEqual({ rows: [], next: expect.any(String) });
  expect(read.items).toBeLessThan(3_100);
  expect(await allIds(log, { tool: 'rare' }, 100)).toEqual([entryAt(times.at(-1)!).row.id]);
});

test.each([
  [30, String((START + 30 * DAY) / 1000)],
  [undefined, undefined],
])('with logKeepDays %s, a row and its pointer have the TTL %s', async (keepDays, ttl) => {
  const { partitions } = await logWith([START], keepDays);
  partitions.delete('log/days');
  expect([...partitions.values()].flatMap((rows) => [...rows.values()]).map((item) => item.ttl?.N)).toEqual([ttl, ttl]);
});
