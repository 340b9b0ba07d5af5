import { LRUCache } from 'lru-cache';
import type { Clock } from '../core/clock.js';
import { type Draft, runSeqOf } from '../core/events.js';
import type { Position } from '../core/ids.js';
import { applyToRun, beginRun, type RunState } from '../core/run.js';
import { applyToSession, emptySession, type SessionState } from '../core/session.js';
import { type Backing, Cursor, type Fold } from './cursor.js';
import type { Journal, Telemetry } from './ports.js';

/** `run` is missing if no run or request starts at the position, or if its session was deleted. */
export interface RunSlot {
  readonly begun: boolean;
  readonly run?: RunState;
}

export type SessionCursor = Cursor<SessionState>;
export type RunCursor = Cursor<RunSlot>;

const CACHE_BYTES = 32 * 1024 * 1024;

const CACHE = {
  max: 256,
  maxSize: CACHE_BYTES,
  // A session too large to be kept would be read whole at every step, so none counts for more than half.
  sizeCalculation: (cursor: { bytes: number }): number => Math.min(cursor.bytes + 1, CACHE_BYTES / 2),
};

export function runFold({ sessionId, seq }: Position): Fold<RunSlot> {
  return {
    apply(slot, event): RunSlot {
      if (!slot.begun) return { begun: true, run: event.seq === seq ? beginRun(sessionId, event) : undefined };
      if (event.type === 'session_deleted') return { begun: true };
      if (slot.run && runSeqOf(event) === slot.run.seq) applyToRun(slot.run, event);
      return slot;
    },
    isFinal: ({ begun, run }) => begun && (!run || run.end !== undefined),
  };
}

export type Ownership = Pick<SessionState, 'owner' | 'epoch'>;

const OWNERSHIP: Fold<Ownership> = {
  apply(state, event): Ownership {
    if (event.type === 'session_deleted') return { epoch: event.seq };
    const makesSession = state.owner === undefined && (event.type === 'run_started' || event.type === 'artifact_saved');
    return makesSession ? { ...state, owner: event.by?.id } : state;
  },
  skipsGaps: true,
};

function isLive(cursor: RunCursor | undefined): cursor is RunCursor {
  return cursor?.state.run !== undefined && !cursor.state.run.end;
}

/** The journal as states. It keeps recent ones, so that a warm process reads only what is new. */
export class Ledger {
  readonly journal: Journal;
  private readonly backing: Backing;
  private readonly sessions = new LRUCache<string, SessionCursor>(CACHE);
  private readonly owners = new LRUCache<string, Cursor<Ownership>>({ max: CACHE.max });
  private readonly runs = new LRUCache<string, RunCursor>(CACHE);

  constructor(journal: Journal, clock: Clock, telemetry: Telemetry) {
    this.journal = journal;
    this.backing = { journal, clock, telemetry };
  }

  private async follow<S>(
    cache: LRUCache<string, Cursor<S>>,
    id: string,
    empty: () => S,
    fold: Fold<S>,
  ): Promise<Cursor<S>> {
    const cursor = await (cache.get(id) ?? new Cursor(this.backing, id, 1, empty(), fold)).refresh();
    // Setting a value that is already there would keep its old size.
    cache.delete(id);
    cache.set(id, cursor);
    return cursor;
  }

  session(id: string): Promise<SessionCursor> {
    return this.follow(this.sessions, id, () => emptySession(id), { apply: applyToSession });
  }

  /** Works on a damaged journal too, since that is the one its owner most needs to audit. */
  async ownerOf(id: string): Promise<Ownership> {
    return (await this.follow(this.owners, id, () => ({ epoch: 0 }), OWNERSHIP)).state;
  }

  /** The run that starts at `position`, or the rest of the run whose request does. Reads no further than its end. */
  async run(position: Position): Promise<RunCursor> {
    const { sessionId, seq } = position;
    const key = `${seq} ${sessionId}`;
    const kept = this.runs.get(key);
    // An ended run reads no further, so a kept one would outlive its session's deletion.
    const cursor = isLive(kept) ? kept : new Cursor(this.backing, sessionId, seq, { begun: false }, runFold(position));
    await cursor.refresh();
    this.runs.delete(key);
    if (isLive(cursor)) this.runs.set(key, cursor);
    return cursor;
  }

  /** Adds an event that changes no state, about the one at `position`, unless that has been deleted since. */
  async note({ sessionId, seq }: Position, draft: Draft): Promise<void> {
    const deleted = new Cursor<boolean>(this.backing, sessionId, seq, false, {
      apply: (_, event) => event.type === 'session_deleted',
      isFinal: (state) => state,
    });
    await (await deleted.refresh()).commit((isDeleted) => (isDeleted ? undefined : draft));
  }
}
