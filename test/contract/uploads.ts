import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { systemClock } from '../../lib/core/base/clock.js';
import { finishUpload, putArtifact } from '../../lib/service/files.js';
import { deleteSession } from '../../lib/service/sessions.js';
import { JournalCache } from '../../lib/workflow/store/journal-cache.js';
import type { Stores } from './stores.js';

const OWNER = { id: 'owner' };
const FILE = { name: 'a', mime_type: 'text/plain' };

export function uploadsContract(stores: Stores) {
  /** Each has a ledger of its own, as two processes would. */
  function newProcess(blobs = stores.blobs): any {
    const telemetry = { recorded() {}, problem() {} };
    return { ...stores, blobs, clock: systemClock, journals: new JournalCache(stores.journal, systemClock, telemetry) };
  }

  test.each([
    ['direct', 10],
    ['direct', 300_000],
    ['staged', 300_000],
  ])('a %s upload of %i bytes that a deletion overtakes is refused, and leaves nothing', async (way, size) => {
    const id = randomUUID();
    const other = newProcess();
    const uploadByOther = () => putArtifact(other, OWNER, id, FILE, async () => new Uint8Array(1));
    await uploadByOther();
    const blob = { key: '', size };
    async function put(key: string) {
      // The deletion frees this upload's place in the journal, which is the one that the slow upload would take.
      await uploadByOther();
      await deleteSession(other, OWNER, id);
      blob.key = key;
      await stores.blobs.put(key, new Uint8Array(size));
      return blob;
    }
    const transfers = { adoptUpload: (_: string, key: string) => put(key) };
    const slow = newProcess({ put, transfers, remove: (ref) => stores.blobs.remove(ref) } as any);

    await expect(
      way === 'direct'
        ? putArtifact(slow, OWNER, id, FILE, async () => new Uint8Array(size))
        : finishUpload(slow, OWNER, id, '0'.repeat(24), FILE),
    ).rejects.toMatchObject({ status: 409 });
    await expect(stores.blobs.get(blob)).rejects.toThrow();
    expect((await stores.journal.read(id, 1, 10)).events).toMatchObject([{ type: 'session_deleted' }]);
  });
}
