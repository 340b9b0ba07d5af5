import { LRUCache } from 'lru-cache';
import type { RecordRow, Records } from '../../workflow/ports.js';
import type { Database } from './database.js';

export class SqliteRecords implements Records {
  private readonly database: Database;
  /** Every call lists its shared state, and most agents have none. Nobody else writes, so that can be remembered. */
  private readonly empty = new LRUCache<string, true>({ max: 1_000 });

  constructor(database: Database) {
    this.database = database;
  }

  async put(collection: string, key: string, value: string): Promise<void> {
    this.empty.delete(collection);
    this.database.write(
      'INSERT OR REPLACE INTO records (collection, key, value) VALUES (?, ?, ?)',
      collection,
      key,
      value,
    );
  }

  async list(collection: string, range: { after?: string; limit?: number } = {}): Promise<RecordRow[]> {
    if (this.empty.get(collection)) return [];
    const from = range.after === undefined ? '>=' : '>';
    const sql = `SELECT key, value FROM records WHERE collection = ? AND key ${from} ? ORDER BY key LIMIT ?`;
    const rows = this.database.rows<[string, string]>(sql, collection, range.after ?? '', range.limit ?? -1);
    if (rows.length === 0 && range.after === undefined && range.limit !== 0) this.empty.set(collection, true);
    return rows.map(([key, value]) => ({ key, value }));
  }

  async remove(collection: string, key: string): Promise<void> {
    this.database.write('DELETE FROM records WHERE collection = ? AND key = ?', collection, key);
  }
}
