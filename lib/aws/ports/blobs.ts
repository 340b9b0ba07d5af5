import type { BlobRef } from '../../core/journal/events.js';
import type { Blobs, Transfers } from '../../workflow/ports.js';
import { INLINE_BLOB_BYTES, objectKey, partitionKey } from '../layout.js';
import type { Bucket } from './bucket.js';
import type { Table } from './table.js';

function itemKey(key: string): [pk: string, sk: string] {
  const slash = key.indexOf('/');
  return [partitionKey('blob', key.slice(0, slash)), key.slice(slash + 1)];
}

/** Small blobs in the table and large ones in the bucket. */
export class AwsBlobs implements Blobs {
  readonly transfers?: Transfers;

  constructor(
    private readonly table: Table,
    private readonly bucket: () => Promise<Bucket>,
    transfers?: (blobs: Blobs) => Transfers,
  ) {
    this.transfers = transfers?.(this);
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    if (bytes.length > INLINE_BLOB_BYTES) return (await this.bucket()).put(objectKey('blobs', key), bytes);
    return this.table.put(...itemKey(key), { bytes: { B: bytes } });
  }

  async get({ key, size }: BlobRef): Promise<Uint8Array> {
    if (size > INLINE_BLOB_BYTES) return (await this.bucket()).get(objectKey('blobs', key));
    const bytes = (await this.table.get(...itemKey(key)))?.bytes?.B;
    if (!bytes) throw new Error(`Blob ${key} is not in the table`);
    // The SDK's bytes may be a view of Node's shared pool, which user code should not see the rest of.
    return new Uint8Array(bytes);
  }

  async remove({ key, size }: BlobRef): Promise<void> {
    if (size > INLINE_BLOB_BYTES) return (await this.bucket()).remove(objectKey('blobs', key));
    return this.table.remove(...itemKey(key));
  }

  async removeFolder(folder: string): Promise<void> {
    await this.table.removeAll({ pk: partitionKey('blob', folder) });
    await (await this.bucket()).removeAll(objectKey('blobs', `${folder}/`));
  }
}
