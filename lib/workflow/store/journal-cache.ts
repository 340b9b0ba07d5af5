import { LRUCache } from 'lru-cache';
import type { Clock } from '../../core/base/clock.js';
import type { Position } from '../../core/base/ids.js';
import { type Draft, runSeqOf } from '../../core/journal/events.js';
import { applyToRun, beginRun, type RunState } from '../../core/journal/run.js';
import { applyToSession, emptySession, type SessionState } from '../../core/journal/session.js';
import type { JournalStore, Telemetry } from '../ports.js';
import { type Fold, FoldedJournal, type JournalPorts } from './folded-journal.js';

/** `run` is missing if no run or request starts at the position, or if its session was deleted. */
export interface RunSlot {
  readonly begun: boolean;
  readonly run?: RunState;
}

export type SessionJournal = FoldedJournal<SessionState>;
export type RunJournal = FoldedJournal<RunSlot>;

const CACHE_BYTES = 32 * 1024 * 1024;

const CACHE = {
  max: 256,
  maxSize: CACHE_BYTES,
  // A session too large to be kept would be read whole at every step, so none counts for more than half.
  sizeCalculation: (journal: { bytes: number }): number => Math.min(journal.bytes + 1, CACHE_BYTES / 2),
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

function isLive(journal: RunJournal | undefined): journal is RunJournal {
  return journal?.state.run !== undefined && !journal.state.run.end;
}

/** The journal as states. It keeps recent ones, so that a warm process reads only what is new. */
export class JournalCache {
  readonly store: JournalStore;
  private readonly ports: JournalPorts;
  private readonly sessions = new LRUCache<string, SessionJournal>(CACHE);
  private readonly owners = new LRUCache<string, FoldedJournal<Ownership>>({ max: CACHE.max });
  private readonly runs = new LRUCache<string, RunJournal>(CACHE);

  constructor(journal: JournalStore, clock: Clock, telemetry: Telemetry) {
    this.store = journal;
    this.ports = { store: journal, clock, telemetry };
  }

  private async follow<S>(
    cache: LRUCache<string, FoldedJournal<S>>,
    id: string,
    empty: () => S,
    fold: Fold<S>,
  ): Promise<FoldedJournal<S>> {
    const journal = await (cache.get(id) ?? new FoldedJournal(this.ports, id, 1, empty(), fold)).refresh();
    // Setting a value that is already there would keep its old size.
    cache.delete(id);
    cache.set(id, journal);
    return journal;
  }

  session(id: string): Promise<SessionJournal> {
    return this.follow(this.sessions, id, () => emptySession(id), { apply: applyToSession });
  }

  /** Works on a damaged journal too, since that is the one its owner most needs to audit. */
  async ownerOf(id: string): Promise<Ownership> {
    return (await this.follow(this.owners, id, () => ({ epoch: 0 }), OWNERSHIP)).state;
  }

  /** The run that starts at `position`, or the rest of the run whose request does. Reads no further than its end. */
  async run(position: Position): Promise<RunJournal> {
    const { sessionId, seq } = position;
    const key = `${seq} ${sessionId}`;
    const kept = this.runs.get(key);
    // An ended run reads no further, so a kept one would outlive its session's deletion.
    const journal = isLive(kept)
      ? kept
      : new FoldedJournal(this.ports, sessionId, seq, { begun: false }, runFold(position));
    await journal.refresh();
    this.runs.delete(key);
    if (isLive(journal)) this.runs.set(key, journal);
    return journal;
  }

  /** Adds an event that changes no state, about the one at `position`, unless that has been deleted since. */
  async note({ sessionId, seq }: Position, draft: Draft): Promise<void> {
    const deleted = new FoldedJournal<boolean>(this.ports, sessionId, seq, false, {
      apply: (_, event) => event.type === 'session_deleted',
      isFinal: (state) => state,
    });
    await (await deleted.refresh()).commit((isDeleted) => (isDeleted ? undefined : draft));
  }
}
