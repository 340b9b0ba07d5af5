import { randomBytes, randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { seal } from '../../lib/core/journal/chain.js';
import type { JournalEvent } from '../../lib/core/journal/events.js';
import { FORMAT_VERSION } from '../../lib/core/journal/format.js';
import type { Blobs, JournalStore, Records } from '../../lib/workflow/ports.js';
import { sharedStateContract } from './shared-state.js';
import { uploadsContract } from './uploads.js';

export interface Stores {
  journal: JournalStore;
  records: Records;
  blobs: Blobs;
}

function eventAt(seq: number, prompt = 'Go') {
  return seal({ type: 'run_started', by: { id: 'owner' }, agent: 'root', prompt }, { seq: seq - 1, hash: null }, 0);
}

function journalContract(stores: Stores) {
  async function sessionOf(events: JournalEvent[], id: string = randomUUID()) {
    for (const event of events) expect(await stores.journal.append(id, event)).toBe(true);
    return id;
  }
  const upTo = (count: number, prompt?: string) => Array.from({ length: count }, (_, n) => eventAt(n + 1, prompt));

  async function seqsOf(id: string, from: number, limit: number) {
    const { events, more } = await stores.journal.read(id, from, limit);
    return [events.map(({ seq }) => seq), more];
  }

  test('events come back in the order of their numbers, and a page says whether more follow', async () => {
    const id = await sessionOf(upTo(11));
    expect(await seqsOf(id, 8, 3)).toEqual([[8, 9, 10], true]);
    expect(await seqsOf(id, 9, 100)).toEqual([[9, 10, 11], false]);
    expect(await seqsOf(id, 12, 100)).toEqual([[], false]);
    expect(await seqsOf(id.slice(0, -1), 1, 100)).toEqual([[], false]);
  });

  test('the last number is that of the last event, and 0 where there is none', async () => {
    const id = await sessionOf(upTo(11), `budget:${randomUUID()}`);
    expect([await stores.journal.lastSeq(id), await stores.journal.lastSeq(id.slice(0, -1))]).toEqual([11, 0]);
  });

  test.each([10, 300_000])(
    'of many writers of %i characters one wins, and it alone may repeat itself',
    async (size) => {
      const id = randomUUID();
      const rivals = Array.from({ length: 20 }, (_, n) => eventAt(1, String(n).padEnd(size)));
      const won = await Promise.all(rivals.map((event) => stores.journal.append(id, event)));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await Promise.all(rivals.map((event) => stores.journal.append(id, event)))).toEqual(won);
      expect((await stores.journal.read(id, 1, 10)).events).toEqual([rivals[won.indexOf(true)]]);
    },
  );

  test('odd values and the order of keys are kept', async () => {
    const state = JSON.parse('{"z":1e21,"a":0.1,"__proto__":[[[]]],"":"nul\\u0000 lone\\ud800 😀"}');
    const event = { ...eventAt(1), state };
    const { events } = await stores.journal.read(await sessionOf([event]), 1, 1);
    expect(JSON.stringify(events)).toBe(JSON.stringify([event]));
  });

  test('large events are all read by following the pages, none of which is empty', async () => {
    const written = [...upTo(6, 'x'.repeat(250_000)), eventAt(7, 'é'.repeat(2_000_000)), eventAt(8)];
    const id = await sessionOf(written);
    const read: JournalEvent[] = [];
    for (let more = true; more; ) {
      const page = await stores.journal.read(id, read.length + 1, 100);
      expect(page.events.length).toBeGreaterThan(0);
      read.push(...page.events);
      more = page.more;
    }
    expect(JSON.stringify(read) === JSON.stringify(written)).toBe(true);
  });

  test('an event of a newer format is refused', async () => {
    const id = await sessionOf([{ ...eventAt(1), v: FORMAT_VERSION + 1 }]);
    await expect(stores.journal.read(id, 1, 1)).rejects.toMatchObject({ name: 'FormatError' });
  });

  test('removing what came before an event keeps it, and keeps a session whose id starts the same', async () => {
    const id = await sessionOf(upTo(3, 'x'.repeat(300_000)));
    const neighbour = await sessionOf(upTo(1, 'x'.repeat(300_000)), `${id}.2`);
    await stores.journal.removeBefore(id, 3);
    await stores.journal.removeBefore(id, 3);
    expect([await seqsOf(id, 1, 10), await seqsOf(neighbour, 1, 10)]).toEqual([
      [[3], false],
      [[1], false],
    ]);
  });

  test('a wait for a change ends when there is one, and when its time is up', async () => {
    const id = await sessionOf(upTo(1));
    await expect(stores.journal.awaitChange(id, 0, 3_600_000, 100)).resolves.toBeUndefined();
    await expect(stores.journal.awaitChange(id, 1, 1, 100)).resolves.toBeUndefined();
  });
}

function recordsContract(stores: Stores) {
  const keysOf = async (collection: string, range?: object) =>
    (await stores.records.list(collection, range)).map(({ key }) => key);

  test("rows are listed in the order of their keys' bytes, from after a key", async () => {
    const collection = `inbox/${randomUUID()}`;
    // In UTF-16 the last two would change places.
    const keys = ['', '10', '9', 'B', 'a', 'a/b', 'é', '\uffee', '😀'];
    for (const key of keys.toReversed()) await stores.records.put(collection, key, 'value');
    expect(await keysOf(collection)).toEqual(keys);
    expect(await keysOf(collection, { after: '', limit: 2 })).toEqual(['10', '9']);
    expect(await keysOf(collection, { after: 'aa' })).toEqual(['é', '\uffee', '😀']);
    expect(await keysOf(collection.slice(0, -1))).toEqual([]);
  });

  test('a row is replaced, may be empty, and may be removed twice', async () => {
    const collection = `state/${randomUUID()}`.padEnd(1_000, 'c');
    const key = 'k'.repeat(1_000);
    await stores.records.put(collection, key, 'first');
    await stores.records.put(collection, key, '');
    expect(await stores.records.list(collection)).toEqual([{ key, value: '' }]);
    await stores.records.remove(collection, key);
    await stores.records.remove(collection, key);
    expect(await keysOf(collection)).toEqual([]);
  });

  test('a list is whole though its rows fill several pages', async () => {
    const collection = `state/${randomUUID()}`;
    const keys = [...'abcdefgh'];
    for (const key of keys) await stores.records.put(collection, key, key.repeat(300_000));
    expect(await keysOf(collection)).toEqual(keys);
    expect(await keysOf(collection, { limit: 6 })).toEqual(keys.slice(0, 6));
  });
}

function blobsContract(stores: Stores) {
  async function stored(folder: string, size: number) {
    const bytes = randomBytes(size);
    const ref = { key: `${folder}/a-${size}`, size };
    await stores.blobs.put(ref.key, bytes);
    return { ref, isThere: async () => bytes.equals(await stores.blobs.get(ref)) };
  }

  test.each([0, 1, 65_536, 65_537, 262_144, 262_145])('%i bytes come back exactly, until removed', async (size) => {
    const { ref, isThere } = await stored(randomUUID(), size);
    expect(await isThere()).toBe(true);
    await stores.blobs.remove(ref);
    await stores.blobs.remove(ref);
    await expect(isThere()).rejects.toThrow();
  });

  test('removing a folder takes its small and large blobs, and none from a folder whose name starts the same', async () => {
    const folder = `${randomUUID()}.1`;
    const doomed = [await stored(folder, 10), await stored(folder, 300_000)];
    const spared = [await stored(`${folder}0`, 10), await stored(`${folder}0`, 300_000)];
    await stores.blobs.removeFolder(folder);
    await stores.blobs.removeFolder(folder);
    for (const { isThere } of doomed) await expect(isThere()).rejects.toThrow();
    for (const { isThere } of spared) expect(await isThere()).toBe(true);
  });
}

/** What the workflow relies on in every platform's stores. `stores` may be filled in later, by `beforeAll`. */
export function storesContract(stores: Stores) {
  describe('journal', () => journalContract(stores));
  describe('records', () => recordsContract(stores));
  describe('blobs', () => blobsContract(stores));
  describe('shared state', () => sharedStateContract(stores));
  describe('uploads', () => uploadsContract(stores));
}
