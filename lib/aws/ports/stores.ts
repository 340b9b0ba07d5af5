import type { Blobs, JournalStore, Records, Transfers } from '../../workflow/ports.js';
import type { StoreSettings } from '../settings.js';
import { AwsBlobs } from './blobs.js';
import type { Bucket } from './bucket.js';
import { cached } from './cached.js';
import { DynamoJournal } from './journal.js';
import { DynamoRecords } from './records.js';
import { Table } from './table.js';

export interface Stores {
  readonly table: Table;
  readonly journal: JournalStore;
  readonly records: Records;
  readonly blobs: Blobs;
}

/** Only the API passes `transfers`, which keeps the presigner out of the other bundles. */
export function openStores(
  settings: StoreSettings,
  transfers?: (bucket: () => Promise<Bucket>, blobs: Blobs) => Transfers,
): Stores {
  const table = new Table(settings.table);
  const bucket = cached(async () => new (await import('./bucket.js')).Bucket(settings.bucket));
  return {
    table,
    journal: new DynamoJournal(table, bucket),
    records: new DynamoRecords(table),
    blobs: new AwsBlobs(table, bucket, transfers && ((blobs) => transfers(bucket, blobs))),
  };
}
