import { parseEvent } from '../core/chain.js';
import type { JournalEvent } from '../core/events.js';
import type { Journal } from '../workflow/ports.js';
import { RELAYED_TYPES } from '../workflow/relay.js';
import type { Database } from './database.js';

/** Called inside the transaction that stores an event, so what it writes is stored with it or not at all. */
export type AppendListener = (sessionId: string, event: JournalEvent) => void;

/** A held request cares for stops only, and waking it at every step would make it read each one apart. */
const AWAITED_TYPES: ReadonlySet<string> = new Set([...RELAYED_TYPES, 'approval_notified']);

export class SqliteJournal implements Journal {
  private readonly database: Database;
  private readonly listeners: AppendListener[] = [];
  private readonly waiters = new Map<string, Set<() => void>>();

  constructor(database: Database) {
    this.database = database;
  }

  onAppend(listener: AppendListener): void {
    this.listeners.push(listener);
  }

  async read(sessionId: string, from: number, limit: number): Promise<{ events: JournalEvent[]; more: boolean }> {
    const sql = 'SELECT body FROM events WHERE session = ? AND seq >= ? ORDER BY seq LIMIT ?';
    const rows = this.database.rows<[string]>(sql, sessionId, from, limit);
    const more = rows.length === limit && this.hasAfter(sessionId, from + limit - 1);
    return { events: rows.map(([body]) => parseEvent(body)), more };
  }

  private hasAfter(sessionId: string, seq: number): boolean {
    return this.database.rows('SELECT 1 FROM events WHERE session = ? AND seq > ? LIMIT 1', sessionId, seq).length > 0;
  }

  async append(sessionId: string, event: JournalEvent): Promise<boolean> {
    const stored = this.database.durably(() => {
      // Deleting a session frees the numbers before its last event, and a slow writer must not win one of those.
      const sql = `INSERT INTO events (session, seq, body) SELECT ?1, ?2, ?3
        WHERE NOT EXISTS (SELECT 1 FROM events WHERE session = ?1 AND seq >= ?2)`;
      if (this.database.write(sql, sessionId, event.seq, JSON.stringify(event)) === 0) return false;
      for (const listener of this.listeners) listener(sessionId, event);
      return true;
    });
    if (!stored) return (await this.read(sessionId, event.seq, 1)).events[0]?.nonce === event.nonce;
    if (AWAITED_TYPES.has(event.type)) this.release(sessionId);
    return true;
  }

  async awaitChange(sessionId: string, seq: number, maxMs: number): Promise<void> {
    if (this.hasAfter(sessionId, seq)) return;
    const waiters = this.waiters.get(sessionId) ?? new Set();
    this.waiters.set(sessionId, waiters);
    await new Promise<void>((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        waiters.delete(done);
        if (waiters.size === 0) this.waiters.delete(sessionId);
        resolve();
      };
      const timer = setTimeout(done, maxMs);
      waiters.add(done);
    });
  }

  private release(sessionId: string): void {
    for (const done of this.waiters.get(sessionId) ?? []) done();
  }

  /** Ends every `awaitChange`. */
  releaseAll(): void {
    for (const sessionId of this.waiters.keys()) this.release(sessionId);
  }

  async removeBefore(sessionId: string, seq: number): Promise<void> {
    this.database.write('DELETE FROM events WHERE session = ? AND seq < ?', sessionId, seq);
    this.database.checkpoint();
  }
}
