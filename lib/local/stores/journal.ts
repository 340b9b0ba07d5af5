import { LRUCache } from 'lru-cache';
import { parseEvent } from '../../core/journal/chain.js';
import type { JournalEvent } from '../../core/journal/events.js';
import type { JournalStore } from '../../workflow/ports.js';
import { isRelayed, RELAYED_TYPES } from '../../workflow/relay/relay.js';
import type { Database } from './database.js';

/** Called for each relayed event, inside the transaction that stores it: both are stored, or neither. */
export type AppendListener = (sessionId: string, event: JournalEvent) => void;

/** The events that wake a waiting HTTP request. Waking it at every event would cost a read of the journal for each. */
const AWAITED_TYPES: ReadonlySet<string> = new Set([...RELAYED_TYPES, 'approval_notified', 'call_cleared']);

export class SqliteJournal implements JournalStore {
  private readonly database: Database;
  private readonly listeners: AppendListener[] = [];
  /** The last `seq` of recent sessions. Nobody else writes, and most reads only ask whether anything is new. */
  private readonly heads = new LRUCache<string, number>({ max: 4_096 });
  private readonly waiters = new Map<string, Set<() => void>>();

  constructor(database: Database) {
    this.database = database;
  }

  onAppend(listener: AppendListener): void {
    this.listeners.push(listener);
  }

  async read(sessionId: string, from: number, limit: number): Promise<{ events: JournalEvent[]; more: boolean }> {
    if (!this.hasAfter(sessionId, from - 1)) return { events: [], more: false };
    const sql = 'SELECT body FROM events WHERE session = ? AND seq >= ? ORDER BY seq LIMIT ?';
    const rows = this.database.rows<[string]>(sql, sessionId, from, limit);
    const more = rows.length === limit && this.hasAfter(sessionId, from + limit - 1);
    return { events: rows.map(([body]) => parseEvent(body)), more };
  }

  flushed(): Promise<void> {
    return this.database.flushed();
  }

  async lastSeq(sessionId: string): Promise<number> {
    return this.headOf(sessionId);
  }

  private headOf(sessionId: string): number {
    this.database.checkOpen();
    const known = this.heads.get(sessionId);
    if (known !== undefined) return known;
    const sql = 'SELECT coalesce(max(seq), 0) FROM events WHERE session = ?';
    const head = this.database.rows<[number]>(sql, sessionId)[0]?.[0] ?? 0;
    this.heads.set(sessionId, head);
    return head;
  }

  private hasAfter(sessionId: string, seq: number): boolean {
    return this.headOf(sessionId) > seq;
  }

  async append(sessionId: string, event: JournalEvent): Promise<boolean> {
    // Not only when the number is taken: deleting a session frees numbers, and a slow writer must not win one.
    if (this.hasAfter(sessionId, event.seq - 1)) {
      return (await this.read(sessionId, event.seq, 1)).events[0]?.nonce === event.nonce;
    }
    const sql = 'INSERT INTO events (session, seq, body) VALUES (?, ?, ?)';
    const insert = (): number => this.database.write(sql, sessionId, event.seq, JSON.stringify(event));
    const insertAndTell = (): void =>
      this.database.transaction(() => {
        insert();
        for (const listener of this.listeners) listener(sessionId, event);
      });
    try {
      this.database.durably(isRelayed(event) ? insertAndTell : insert);
    } catch (error) {
      // A write that throws may still have happened.
      this.heads.delete(sessionId);
      throw error;
    }
    this.heads.set(sessionId, event.seq);
    const isAwaited = AWAITED_TYPES.has(event.type) || (event.type === 'call_started' && event.output);
    // By the next tick the writer has handed the event on, and those who waited need not read it.
    if (isAwaited && this.waiters.has(sessionId)) process.nextTick(() => this.release(sessionId));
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
    this.heads.delete(sessionId);
    this.database.checkpoint();
  }
}
