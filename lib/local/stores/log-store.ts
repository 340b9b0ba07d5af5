import { type LogEntry, logIdPrefix } from '../../core/approval/log-rows.js';
import type { Clock } from '../../core/base/clock.js';
import type { LogRow } from '../../core/wire/types.js';
import type { LogFilter, LogStore } from '../../workflow/ports.js';
import type { Database } from './database.js';

/** Made on first use, so a folder with no auditors has none of it. Each filter has an index in the order of the ids. */
const SCHEMA = [
  'CREATE TABLE IF NOT EXISTS log (id TEXT PRIMARY KEY, session TEXT, name TEXT, status TEXT, version INTEGER, entry TEXT)',
  'CREATE INDEX IF NOT EXISTS log_by_session ON log (session, id)',
  'CREATE INDEX IF NOT EXISTS log_by_name ON log (name, id)',
  'CREATE INDEX IF NOT EXISTS log_by_status ON log (status, id)',
  'CREATE INDEX IF NOT EXISTS log_by_name_and_status ON log (name, status, id)',
  'CREATE TABLE IF NOT EXISTS log_deciders (id TEXT, person TEXT, PRIMARY KEY (id, person)) WITHOUT ROWID',
  'CREATE INDEX IF NOT EXISTS log_by_decider ON log_deciders (person, id)',
];

const DAY_MS = 86_400_000;

export class SqliteLog implements LogStore {
  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly keepDays = Number.POSITIVE_INFINITY,
  ) {
    for (const statement of SCHEMA) database.write(statement);
  }

  /** Rows whose ids are below this have outlived `keepDays`. */
  private get firstKeptId(): string {
    return logIdPrefix(Math.ceil(this.clock.now() - this.keepDays * DAY_MS));
  }

  async get(id: string): Promise<LogEntry | undefined> {
    const [found] = this.database.rows<[string]>(
      'SELECT entry FROM log WHERE id = ? AND id >= ?',
      id,
      this.firstKeptId,
    );
    return found && JSON.parse(found[0]);
  }

  async put(entry: LogEntry): Promise<void> {
    const { database } = this;
    const { id, session_id, name, status, decided_by } = entry.row;
    if (id < this.firstKeptId) return;
    const write = (): void => {
      const sql = `INSERT INTO log VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
        SET status = excluded.status, version = excluded.version, entry = excluded.entry WHERE excluded.version > version`;
      if (database.write(sql, id, session_id, name, status, entry.version, JSON.stringify(entry)) === 0) return;
      database.write('DELETE FROM log_deciders WHERE id = ?', id);
      for (const person of decided_by)
        database.write('INSERT OR IGNORE INTO log_deciders VALUES (?, ?)', id, person.toLowerCase());
    };
    // Other rows can be derived again after a power cut. A deleted session's resolution is stored nowhere else.
    if (entry.row.resolution) database.durably(() => database.transaction(write));
    else database.transaction(write);
  }

  async list(filter: LogFilter, after: string | undefined, limit: number): Promise<{ rows: LogRow[]; next?: string }> {
    const { since = 0, until, tool, status, decided_by, session_id, unresolved } = filter;
    const from = [logIdPrefix(since), this.firstKeptId, after ?? ''].sort().at(-1);
    // The deciders' index is the narrowest, unless the rows of one session or the unknown outcomes are wanted.
    const isByDecider = decided_by !== undefined && session_id === undefined && status !== 'unknown' && !unresolved;
    const id = isByDecider ? 'd.id' : 'log.id';
    const conditions = Object.entries({
      [`${id} > ?`]: from,
      [`${id} < ?`]: until === undefined ? undefined : logIdPrefix(until),
      'name = ?': tool,
      'status = ?': status,
      'session = ?': session_id,
      'd.person = ?': decided_by?.toLowerCase(),
      "status = ? AND entry ->> '$.row.resolution' IS NULL": unresolved ? 'unknown' : undefined,
    }).flatMap(([condition, value]) => (value === undefined ? [] : [{ condition, value }]));
    const joined = isByDecider
      ? 'log_deciders d CROSS JOIN log USING (id)'
      : 'log CROSS JOIN log_deciders d USING (id)';
    const sql = `SELECT entry FROM ${decided_by === undefined ? 'log' : joined}
      WHERE ${conditions.map(({ condition }) => condition).join(' AND ')} ORDER BY ${id} LIMIT ?`;
    const found = this.database.rows<[string]>(sql, ...conditions.map(({ value }) => value), limit + 1);
    const rows = found.slice(0, limit).map(([text]): LogRow => JSON.parse(text).row);
    return { rows, next: found.length > limit ? rows.at(-1)?.id : undefined };
  }

  removeOldRows(): void {
    for (const table of ['log', 'log_deciders'])
      this.database.write(`DELETE FROM ${table} WHERE id < ?`, this.firstKeptId);
  }
}
