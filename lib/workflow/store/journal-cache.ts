import { LRUCache } from 'lru-cache';
import type { Clock } from '../../core/base/clock.js';
import type { Position } from '../../core/base/ids.js';
import { type Draft, type JournalEvent, runSeqOf } from '../../core/journal/events.js';
import type { RequestState } from '../../core/journal/request.js';
import {
  applyToPartialRun,
  applyToRun,
  beginPartialRun,
  beginRun,
  type PartialRun,
  type RunState,
} from '../../core/journal/run.js';
import { applyToSession, emptySession, type SessionState } from '../../core/journal/session.js';
import type { JournalStore, Telemetry } from '../ports.js';
import { type Fold, FoldedJournal, type JournalPorts } from './folded-journal.js';

/** `run` is missing if no run or request starts at the position, or if its session was deleted. */
export interface RunSlot<Run> {
  readonly begun: boolean;
  readonly run?: Run;
}

export type SessionJournal = FoldedJournal<SessionState>;
export type RunJournal<Run extends PartialRun> = FoldedJournal<RunSlot<Run>>;

/** A request, and its run from that request on. */
export interface OpenedRequest {
  readonly journal: RunJournal<PartialRun>;
  readonly run: PartialRun;
  readonly request: RequestState;
}

/** How much is kept of each kind of fold. */
export interface CacheSize {
  readonly journals: number;
  readonly bytes: number;
}

const FUNCTION_CACHE_SIZE: CacheSize = { journals: 256, bytes: 32 * 1024 * 1024 };

function cacheOf<S>({ journals, bytes }: CacheSize): LRUCache<string, FoldedJournal<S>> {
  return new LRUCache<string, FoldedJournal<S>>({
    max: journals,
    maxSize: bytes,
    // A session too large to be kept would be read whole at every step, so none counts for more than half.
    sizeCalculation: (journal): number => Math.min(journal.bytes + 1, Math.floor(bytes / 2)),
  });
}

function keep<S>(cache: LRUCache<string, FoldedJournal<S>>, journal: FoldedJournal<S>): FoldedJournal<S> {
  // Setting a value that is already there would keep its old size.
  cache.delete(journal.sessionId);
  cache.set(journal.sessionId, journal);
  return journal;
}

/** Gives an event to a fold of its session: by default the kept one, whose place any other takes. */
function offerTo<S>(
  cache: LRUCache<string, FoldedJournal<S>>,
  sessionId: string,
  event: JournalEvent,
  journal = cache.peek(sessionId),
): void {
  journal?.offer(event);
  if (event.type === 'session_deleted') cache.delete(sessionId);
  // Keeping it again counts what it has grown by.
  else if (journal) keep(cache, journal);
}

/** Folds the run that `begin` finds in the event at `seq`, up to the run's end. */
function runFold<Run extends PartialRun>(
  seq: number,
  begin: (event: JournalEvent) => Run | undefined,
  apply: (run: Run, event: JournalEvent) => void,
): Fold<RunSlot<Run>> {
  return {
    apply(slot, event): RunSlot<Run> {
      if (!slot.begun) return { begun: true, run: event.seq === seq ? begin(event) : undefined };
      if (event.type === 'session_deleted') return { begun: true };
      if (slot.run && runSeqOf(event) === slot.run.seq) apply(slot.run, event);
      return slot;
    },
    isFinal: ({ begun, run }) => begun && (!run || run.end !== undefined),
  };
}

type RunFoldOf<Run> = (position: Position) => Fold<RunSlot<Run>>;

/** Folds a run from its request at `position` on. */
export function requestFold({ sessionId, seq }: Position): Fold<RunSlot<PartialRun>> {
  const begin = (event: JournalEvent): PartialRun | undefined =>
    event.type === 'approval_requested' ? beginPartialRun(sessionId, event) : undefined;
  return runFold(seq, begin, applyToPartialRun);
}

/** Folds the run that starts at `position`. */
function wholeRunFold({ sessionId, seq }: Position): Fold<RunSlot<RunState>> {
  const begin = (event: JournalEvent): RunState | undefined =>
    event.type === 'run_started' ? beginRun(sessionId, event) : undefined;
  return runFold(seq, begin, applyToRun);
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

const UNTRIMMED: Fold<SessionState> = {
  apply: (session, event) => (event.type === 'context_trimmed' ? session : applyToSession(session, event)),
};

/**
 * Opens folded journals and keeps the recent ones, so that a warm process reads only what others have written since.
 * Of each session it keeps one run, and one request.
 */
export class JournalCache {
  readonly store: JournalStore;
  private readonly ports: JournalPorts;
  private readonly sessions: LRUCache<string, SessionJournal>;
  private readonly untrimmed: LRUCache<string, SessionJournal>;
  private readonly owners: LRUCache<string, FoldedJournal<Ownership>>;
  private readonly runs: LRUCache<string, RunJournal<RunState>>;
  private readonly requests: LRUCache<string, RunJournal<PartialRun>>;
  private readonly held = new Map<string, { holders: number; journal?: SessionJournal }>();

  constructor(store: JournalStore, clock: Clock, telemetry: Telemetry, size = FUNCTION_CACHE_SIZE) {
    this.store = store;
    this.ports = { store, clock, telemetry, onStored: (sessionId, event) => this.handOn(sessionId, event) };
    this.sessions = cacheOf(size);
    this.runs = cacheOf(size);
    this.requests = cacheOf({ ...FUNCTION_CACHE_SIZE, journals: size.journals });
    this.untrimmed = cacheOf(FUNCTION_CACHE_SIZE);
    this.owners = new LRUCache({ max: FUNCTION_CACHE_SIZE.journals });
  }

  /** Gives an event that one fold has stored to the others of its session, and begins those that start with it. */
  private handOn(sessionId: string, event: JournalEvent): void {
    (this.held.get(sessionId)?.journal ?? this.sessions.peek(sessionId))?.offer(event);
    const position = { sessionId, seq: event.seq };
    const newRun = event.type === 'run_started' ? this.unread(position, wholeRunFold) : undefined;
    const newRequest = event.type === 'approval_requested' ? this.unread(position, requestFold) : undefined;
    offerTo(this.runs, sessionId, event, newRun);
    offerTo(this.requests, sessionId, event, newRequest);
  }

  private unread<Run extends PartialRun>(position: Position, foldOf: RunFoldOf<Run>): RunJournal<Run> {
    return new FoldedJournal(this.ports, position.sessionId, position.seq, { begun: false }, foldOf(position));
  }

  private async follow<S>(
    cache: LRUCache<string, FoldedJournal<S>>,
    id: string,
    empty: () => S,
    fold: Fold<S>,
  ): Promise<FoldedJournal<S>> {
    return keep(cache, await (cache.get(id) ?? new FoldedJournal(this.ports, id, 1, empty(), fold)).refresh());
  }

  async session(id: string): Promise<SessionJournal> {
    const hold = this.held.get(id);
    if (hold?.journal) return hold.journal.refresh();
    const journal = await this.follow(this.sessions, id, () => emptySession(id), { apply: applyToSession });
    if (hold) hold.journal = journal;
    return journal;
  }

  /**
   * Keeps a session, however full the cache is, until the returned function is called. Runs that take steps in turn
   * would otherwise each drop the session that is needed next, and every step would read a whole journal.
   */
  hold(id: string): () => void {
    const hold = this.held.get(id) ?? { holders: 0 };
    hold.holders += 1;
    this.held.set(id, hold);
    return () => {
      hold.holders -= 1;
      if (hold.holders > 0) return;
      this.held.delete(id);
      if (hold.journal) keep(this.sessions, hold.journal);
    };
  }

  /** A session with every message in its `history`, those that have left the prompt included. It is for reading only. */
  async wholeSession(id: string): Promise<SessionState> {
    const { state } = await this.session(id);
    if (state.trim.from > 0) return (await this.follow(this.untrimmed, id, () => emptySession(id), UNTRIMMED)).state;
    this.untrimmed.delete(id);
    return state;
  }

  /** Works on a damaged journal too, since that is the one its owner most needs to audit. */
  async ownerOf(id: string): Promise<Ownership> {
    return (await this.follow(this.owners, id, () => ({ epoch: 0 }), OWNERSHIP)).state;
  }

  private async followRun<Run extends PartialRun>(
    cache: LRUCache<string, RunJournal<Run>>,
    position: Position,
    foldOf: RunFoldOf<Run>,
  ): Promise<RunJournal<Run>> {
    const kept = cache.get(position.sessionId);
    if (kept?.from === position.seq && kept.state.run) {
      if (!kept.state.run.end) return keep(cache, await kept.refresh());
      // An ended run reads no further, so it would never learn that its session was deleted.
      if ((await this.store.lastSeq(position.sessionId)) === kept.head.seq) return kept;
    }
    const journal = await this.unread(position, foldOf).refresh();
    // Looking up an old one must not push out the one that is going on.
    return journal.state.run && !journal.state.run.end ? keep(cache, journal) : journal;
  }

  /** The run that starts at `position`. Reads no further than its end. */
  run(position: Position): Promise<RunJournal<RunState>> {
    return this.followRun(this.runs, position, wholeRunFold);
  }

  /** The request at `position`, unless there is none or its session was deleted. Reads nothing before it. */
  async request(position: Position): Promise<OpenedRequest | undefined> {
    const journal = await this.followRun(this.requests, position, requestFold);
    const { run } = journal.state;
    const request = run?.requests[0];
    return run && request && { journal, run, request };
  }

  /** A fold of the caller's own, from `position` on. It is not kept. */
  foldFrom<S>({ sessionId, seq }: Position, state: S, fold: Fold<S>): Promise<FoldedJournal<S>> {
    return new FoldedJournal(this.ports, sessionId, seq, state, fold).refresh();
  }

  /** Adds an event that changes no state, about the one at `position`, unless that has been deleted since. */
  async note(position: Position, draft: Draft): Promise<void> {
    const deleted = await this.foldFrom<boolean>(position, false, {
      apply: (_, event) => event.type === 'session_deleted',
      isFinal: (state) => state,
    });
    await deleted.commit((isDeleted) => (isDeleted ? undefined : draft));
  }
}
