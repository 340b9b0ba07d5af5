import type { RecordRow, Records } from '../workflow/ports.js';
import type { Database } from './database.js';

export class SqliteRecords implements Records {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  async put(collection: string, key: string, value: string): Promise<void> {
    this.database.write(
      'INSERT OR REPLACE INTO records (collection, key, value) VALUES (?, ?, ?)',
      collection,
      key,
      value,
    );
  }

  async list(collection: string, range: { after?: string; limit?: number } = {}): Promise<RecordRow[]> {
    const from = range.after === undefined ? '>=' : '>';
    const sql = `SELECT key, value FROM records WHERE collection = ? AND key ${from} ? ORDER BY key LIMIT ?`;
    const rows = this.database.rows<[string, string]>(sql, collection, range.after ?? '', range.limit ?? -1);
    return rows.map(([key, value]) => ({ key, value }));
  }

  async remove(collection: string, key: string): Promise<void> {
    this.database.write('DELETE FROM records WHERE collection = ? AND key = ?', collection, key);
  }
}
