import { setImmediate } from 'node:timers/promises';
import type { JournalEvent } from '../core/journal/events.js';
import { announce, announcedFrom, isAnnounced } from '../workflow/relay/announce.js';
import { reportsOutcome } from '../workflow/relay/outcomes.js';
import { relay } from '../workflow/relay/relay.js';
import type { AnnounceServices, RelayServices } from '../workflow/services.js';
import { type Database, RETRY_STORE_MS } from './stores/database.js';

/** Whether a purge must follow the event, or the giving back of budget. The driver does the relay's other work. */
function changesStores(event: JournalEvent): boolean {
  return event.type === 'session_deleted' || ('give_back' in event && event.give_back !== undefined);
}

/** Stands in for the journal's stream: announcements and purges are queued with their event, and outlive a crash. */
export class FollowUps {
  private readonly database: Database;
  private readonly services: () => AnnounceServices & RelayServices;
  private readonly running = new Set<Promise<void>>();
  private stopped = false;

  constructor(database: Database, services: () => AnnounceServices & RelayServices) {
    this.database = database;
    this.services = services;
  }

  follow(sessionId: string, event: JournalEvent): void {
    const { channels, syncSlack } = this.services();
    const hasSlackApp = syncSlack !== undefined;
    const hasReaders =
      reportsOutcome(event) || ((channels.length > 0 || hasSlackApp) && isAnnounced(event, hasSlackApp));
    if (!hasReaders && !changesStores(event)) return;
    this.database.write('INSERT INTO follow_ups (session, seq) VALUES (?, ?)', sessionId, event.seq);
    this.launch(sessionId, event.seq);
  }

  recover(): void {
    const queued = this.database.rows<[string, number]>('SELECT session, seq FROM follow_ups ORDER BY rowid');
    for (const [sessionId, seq] of queued) this.launch(sessionId, seq);
  }

  /** Resolves when what is under way has ended. Whatever is cut short stays queued. */
  async drain(): Promise<void> {
    await Promise.all(this.running);
  }

  stop(): void {
    this.stopped = true;
  }

  private launch(sessionId: string, seq: number): void {
    const task = this.carryOut(sessionId, seq).finally(() => this.running.delete(task));
    this.running.add(task);
  }

  private async carryOut(sessionId: string, seq: number): Promise<void> {
    await setImmediate();
    const services = this.services();
    const { journals, clock, telemetry } = services;
    let event: JournalEvent | undefined;
    try {
      // An announcement tells of nothing after its event, so this is the only flush that it needs.
      await this.database.flushed();
      [event] = (await journals.store.read(sessionId, seq, 1)).events;
      if (event && changesStores(event)) await relay(services, sessionId, event);
      await announce(services, sessionId, seq, event && announcedFrom(event));
      this.database.write('DELETE FROM follow_ups WHERE session = ? AND seq = ?', sessionId, seq);
    } catch (error) {
      if (this.stopped) return;
      telemetry.problem('A follow-up failed, and stays queued', error, { session_id: sessionId });
      // An announcement waits for the next start: it may have gone out, and each try would post it again.
      if (event?.type === 'session_deleted') clock.at(clock.now() + RETRY_STORE_MS, () => this.launch(sessionId, seq));
    }
  }
}
