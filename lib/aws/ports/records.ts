import type { RecordRow, Records } from '../../workflow/ports.js';
import { type Table, textOf } from './table.js';

/** DynamoDB takes no empty key, and a record's key may be empty. */
function sortKey(key: string): string {
  return `/${key}`;
}

/** A collection is a partition, so its kind is the prefix that roles are limited to. */
export class DynamoRecords implements Records {
  constructor(private readonly table: Table) {}

  put(collection: string, key: string, value: string): Promise<void> {
    return this.table.put(collection, sortKey(key), { value: { S: value } });
  }

  async list(collection: string, range: { after?: string; limit?: number } = {}): Promise<RecordRow[]> {
    const sk = range.after === undefined ? undefined : (['>', sortKey(range.after)] as const);
    const rows: RecordRow[] = [];
    for await (const items of this.table.pages({ pk: collection, sk }, range.limit)) {
      for (const item of items) rows.push({ key: textOf(item, 'sk').slice(1), value: textOf(item, 'value') });
    }
    return rows;
  }

  remove(collection: string, key: string): Promise<void> {
    return this.table.remove(collection, sortKey(key));
  }
}
