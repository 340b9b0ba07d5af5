import { closeSync, fdatasync, fdatasyncSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import Sqlite from 'libsql';
import { CountersignError, DefinitionError, describe, FormatError } from '../../core/base/errors.js';
import { Flusher } from './flusher.js';

export type Durability = 'full' | 'normal';
type Value = string | number | Uint8Array | null;

/** How soon work is tried again after the store refused it, as it does while the disk is full. */
export const RETRY_STORE_MS = 30_000;

const flushFile = promisify(fdatasync);

/** A disk that flushes within this time may hold up the main thread. */
const QUICK_FLUSH_MS = 2;

const SCHEMA_VERSION = 1;

const SCHEMA = `
  CREATE TABLE events (session TEXT NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (session, seq));
  CREATE TABLE records (collection TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (collection, key));
  CREATE TABLE blobs (key TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL);
  -- Derived from events, in the same transaction. wake_at is NULL while a run has work to do.
  CREATE TABLE open_runs (run TEXT PRIMARY KEY, wake_at INTEGER) WITHOUT ROWID;
  CREATE INDEX open_runs_by_time ON open_runs (wake_at);
  CREATE TABLE follow_ups (session TEXT NOT NULL, seq INTEGER NOT NULL, UNIQUE (session, seq));
  PRAGMA user_version = ${SCHEMA_VERSION};
`;

/** The operating system drops this lock with the process, so kill -9 leaves nothing stale. */
function lockFolder(folder: string): Sqlite.Database {
  const lock = new Sqlite(join(folder, 'lock'), { timeout: 0 });
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return lock;
  } catch (error) {
    lock.close();
    if (!(error instanceof Error && 'code' in error && error.code === 'SQLITE_BUSY')) throw error;
    throw new CountersignError(
      'data_locked',
      `The data folder ${folder} is in use by another Countersign; stop that one, or choose another with --data`,
    );
  }
}

/**
 * The SQLite file of a data folder, which one process holds at a time. A commit goes to SQLite's log at once, and so
 * outlives the process. Flushing that log is left to this class, so that many commits share one flush.
 */
export class Database {
  /** Whether the process has other work that it could do during a flush. */
  isBusy = (): boolean => true;
  /** Whether so much work is queued that a flush had better wait a moment, and cover that too. */
  isCrowded = (): boolean => false;
  private lastFlushMs = Number.POSITIVE_INFINITY;
  private readonly lock: Sqlite.Database;
  private readonly sqlite: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();
  /** Absent where durability is `normal`. */
  private readonly flusher?: Flusher;
  private readonly logFile: number;
  private isOpen = true;

  constructor(folder: string, durability: Durability = 'full') {
    if (durability !== 'full' && durability !== 'normal') {
      throw new DefinitionError(`durability is ${describe(durability)}; expected 'full' or 'normal'`);
    }
    // A folder of our own making holds keys and customers' data, and must not end up in a commit.
    if (mkdirSync(folder, { recursive: true, mode: 0o700 })) writeFileSync(join(folder, '.gitignore'), '*\n');
    this.lock = lockFolder(folder);
    try {
      this.sqlite = new Sqlite(join(folder, 'countersign.db'));
      this.sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON');
      const [version = 0] = this.rows<[number]>('PRAGMA user_version')[0] ?? [];
      if (version === 0) this.sqlite.exec(`BEGIN; ${SCHEMA} COMMIT`);
      if (version > SCHEMA_VERSION) {
        throw new FormatError(
          `The data folder ${folder} has format version ${version}; this release reads version ${SCHEMA_VERSION}; ` +
            'upgrade countersign-cdk',
        );
      }
      // SQLite keeps this file while the database is open, and holds no lock on it that closing ours could drop.
      this.logFile = openSync(join(folder, 'countersign.db-wal'), 'r+');
    } catch (error) {
      this.lock.close();
      throw error;
    }
    if (durability === 'full')
      this.flusher = new Flusher(
        () => this.flushLog(),
        () => this.isCrowded(),
      );
    // A process that was killed may have left commits that nobody has flushed.
    this.flusher?.noteWrite();
  }

  /** Handing a quick flush to another thread takes about as long as the flush, and pays only if work goes on meanwhile. */
  private async flushLog(): Promise<void> {
    const began = performance.now();
    if (this.lastFlushMs < QUICK_FLUSH_MS && !this.isBusy()) fdatasyncSync(this.logFile);
    else await flushFile(this.logFile);
    this.lastFlushMs = performance.now() - began;
  }

  checkOpen(): void {
    if (!this.isOpen) throw new CountersignError('closed', 'Local mode has been closed');
    this.flusher?.checkSound();
  }

  private prepare(sql: string, returnsRows: boolean): Sqlite.Statement {
    this.checkOpen();
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = returnsRows ? this.sqlite.prepare(sql).raw(true) : this.sqlite.prepare(sql);
      this.statements.set(sql, statement);
    }
    return statement;
  }

  rows<Row extends Value[]>(sql: string, ...values: Value[]): Row[] {
    return this.prepare(sql, true).all(values) as Row[];
  }

  /** Returns how many rows changed. It survives the process at once, and a power cut from the next flush on. */
  write(sql: string, ...values: Value[]): number {
    return this.prepare(sql, false).run(values).changes;
  }

  /**
   * `flushed` waits for what `work` writes. The log is written in order, so a flush also covers every `write` before
   * it, which is why those need none of their own.
   */
  durably<T>(work: () => T): T {
    this.checkOpen();
    try {
      return work();
    } finally {
      this.flusher?.noteWrite();
    }
  }

  /** Resolves once all that was written `durably` is on disk. With `normal` it waits for nothing. */
  async flushed(): Promise<void> {
    await this.flusher?.flushed();
  }

  /** Calls `action`, which must not throw, when `flushed` would resolve. It asks for no flush of its own. */
  afterFlush(action: () => void): void {
    if (this.flusher) this.flusher.afterFlush(action);
    else action();
  }

  transaction<T>(work: () => T): T {
    this.write('BEGIN');
    try {
      const result = work();
      this.write('COMMIT');
      return result;
    } catch (error) {
      if (this.sqlite.inTransaction) this.sqlite.exec('ROLLBACK');
      throw error;
    }
  }

  /** Empties the log into the main file, and with it any copy of deleted data. */
  checkpoint(): void {
    this.rows('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  close(): void {
    if (!this.isOpen) return;
    try {
      this.checkpoint();
    } finally {
      this.isOpen = false;
      this.statements.clear();
      this.sqlite.close();
      this.lock.close();
      // A flush may still be using the file.
      const closeLog = (): void => closeSync(this.logFile);
      if (this.flusher?.hasWork) this.flushed().then(closeLog, closeLog);
      else closeLog();
    }
  }
}
