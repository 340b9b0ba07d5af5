import { runIdOf } from '../core/base/ids.js';
import { type JournalEvent, runSeqOf } from '../core/journal/events.js';
import { followsClaim } from '../workflow/relay/relay.js';
import type { Database } from './stores/database.js';

/** Which runs are open and when each is due, so that a restart need not read every journal to find out. */
export class Timetable {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  /** Keeps step with an event being stored. Returns the run if the event gives it work to do. */
  follow(sessionId: string, event: JournalEvent): string | undefined {
    if (event.type === 'run_finished') {
      this.database.write('DELETE FROM open_runs WHERE run = ?', runIdOf(sessionId, event.run));
    }
    const givesWork = event.type === 'run_started' || event.type === 'approval_decided' || followsClaim(event);
    const seq = givesWork ? runSeqOf(event) : undefined;
    if (seq === undefined) return undefined;
    const runId = runIdOf(sessionId, seq);
    this.database.write('INSERT OR REPLACE INTO open_runs (run, wake_at) VALUES (?, NULL)', runId);
    return runId;
  }

  park(runId: string, until: number): void {
    this.database.write('UPDATE open_runs SET wake_at = ? WHERE run = ?', until, runId);
  }

  /** The runs that were in the middle of something when the last process stopped. */
  interrupted(): string[] {
    return this.database.rows<[string]>('SELECT run FROM open_runs WHERE wake_at IS NULL').flat();
  }

  takeDue(now: number): string[] {
    return this.database
      .rows<[string]>('UPDATE open_runs SET wake_at = NULL WHERE wake_at <= ? RETURNING run', now)
      .flat();
  }

  nextDue(): number | undefined {
    return this.database.rows<[number | null]>('SELECT min(wake_at) FROM open_runs')[0]?.[0] ?? undefined;
  }
}
