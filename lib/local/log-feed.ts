import { setImmediate } from 'node:timers/promises';
import { SESSION_ID } from '../core/base/ids.js';
import type { JournalEvent } from '../core/journal/events.js';
import type { LogStore } from '../workflow/ports.js';
import { LOGGED_TYPES, type LogServices, logEvent, logSession } from '../workflow/relay/log.js';
import type { BaseServices } from '../workflow/services.js';
import { type Database, RETRY_STORE_MS } from './stores/database.js';
import type { SqliteLog } from './stores/log-store.js';

const HOUR_MS = 3_600_000;

/**
 * Stands in for the journal's stream, for the log. It notes how far each session has been logged, and at start it logs
 * the sessions that are further on. That covers both a crash and sessions from before there were auditors.
 */
export class LogFeed {
  private queue = Promise.resolve();
  /** Sessions whose logging failed. Their progress is not noted until they have been logged whole. */
  private readonly behind = new Set<string>();
  private isStopped = false;

  constructor(
    private readonly database: Database,
    private readonly rows: SqliteLog,
    private readonly services: () => LogServices & Pick<BaseServices, 'clock'>,
  ) {
    database.write('CREATE TABLE IF NOT EXISTS log_progress (session TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID');
  }

  /** The log, whose listing first waits for the events that are already stored. */
  readonly store: LogStore = {
    get: (id) => this.rows.get(id),
    put: (entry) => this.rows.put(entry),
    list: (...query) => this.queue.then(() => this.rows.list(...query)),
  };

  follow(sessionId: string, event: JournalEvent): void {
    if (!LOGGED_TYPES.includes(event.type)) return;
    this.enqueue(sessionId, async () => {
      await logEvent(this.services(), sessionId, event);
      if (event.type === 'run_finished' && !this.behind.has(sessionId)) this.noteProgress(sessionId, event.seq);
    });
  }

  recover(): void {
    const sql = `SELECT session FROM events GROUP BY session
      HAVING max(seq) > coalesce((SELECT seq FROM log_progress p WHERE p.session = events.session), 0)`;
    // The other journals are those of budgets.
    for (const [id] of this.database.rows<[string]>(sql)) if (SESSION_ID.test(id)) this.catchUp(id);
    this.removeOldRows();
  }

  drain(): Promise<void> {
    return this.queue;
  }

  stop(): void {
    this.isStopped = true;
  }

  private catchUp(sessionId: string): void {
    this.enqueue(sessionId, async () => {
      const head = await this.services().journals.store.lastSeq(sessionId);
      await logSession(this.services(), sessionId);
      this.behind.delete(sessionId);
      this.noteProgress(sessionId, head);
    });
  }

  private noteProgress(sessionId: string, seq: number): void {
    this.database.write('INSERT OR REPLACE INTO log_progress VALUES (?, ?)', sessionId, seq);
  }

  private enqueue(sessionId: string, task: () => Promise<void>): void {
    this.queue = this.queue.then(async () => {
      await setImmediate();
      if (this.isStopped) return;
      await task().catch((error) => {
        if (this.isStopped) return;
        const { clock, telemetry } = this.services();
        telemetry.problem('Writing the log failed, and will be tried again', error, { session_id: sessionId });
        this.behind.add(sessionId);
        clock.at(clock.now() + RETRY_STORE_MS, () => this.catchUp(sessionId));
      });
    });
  }

  private removeOldRows(): void {
    const { clock, telemetry } = this.services();
    try {
      this.rows.removeOldRows();
    } catch (error) {
      telemetry.problem('Removing old rows of the log failed, and will be tried again', error);
    }
    clock.at(clock.now() + HOUR_MS, () => this.removeOldRows());
  }
}
