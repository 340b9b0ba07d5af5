import type { Clock } from '../../core/base/clock.js';
import { CountersignError } from '../../core/base/errors.js';
import { type Head, seal } from '../../core/journal/chain.js';
import type { Draft, JournalEvent, Stored } from '../../core/journal/events.js';
import type { JournalStore, Telemetry } from '../ports.js';

export interface JournalPorts {
  readonly store: JournalStore;
  readonly clock: Clock;
  readonly telemetry: Telemetry;
  /** Hears of each event that this process stores. */
  onStored?(sessionId: string, event: JournalEvent): void;
}

/** How events become a state. `apply` may change the state in place. */
export interface Fold<S> {
  apply(state: S, event: JournalEvent): S;
  /** True once no later event can matter. */
  isFinal?(state: S): boolean;
  /** Reads past missing events, where otherwise they are an error. */
  readonly skipsGaps?: boolean;
}

const PAGE = 200;
const WRITE_ATTEMPTS = 3;

/** About the length of a value as JSON. Unlike writing that JSON, it costs nothing for the length of a text. */
function roughSize(value: unknown): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null) return 4;
  let size = 2;
  if (Array.isArray(value)) for (const item of value) size += roughSize(item) + 1;
  else for (const key in value) size += key.length + 4 + roughSize((value as Record<string, unknown>)[key]);
  return size;
}

/**
 * A state kept in step with one session's journal, and the only way to write to it. Tasks of one process may share
 * one: its state can move at any `await`, so whatever a write depends on is checked inside `commit`.
 */
export class FoldedJournal<S> {
  readonly sessionId: string;
  /** The `seq` of the first event that is folded. */
  readonly from: number;
  state: S;
  head: Head;
  /** Roughly the memory that the state holds. */
  bytes = 0;
  private readonly ports: JournalPorts;
  private readonly fold: Fold<S>;

  constructor(ports: JournalPorts, sessionId: string, from: number, state: S, fold: Fold<S>) {
    this.ports = ports;
    this.sessionId = sessionId;
    this.from = from;
    this.head = { seq: from - 1, hash: null };
    this.state = state;
    this.fold = fold;
  }

  private advance(event: JournalEvent): void {
    if (event.seq <= this.head.seq) return;
    this.state = this.fold.apply(this.state, event);
    this.head = { seq: event.seq, hash: event.hash };
    this.bytes += roughSize(event);
  }

  private get isFinal(): boolean {
    return this.fold.isFinal?.(this.state) === true;
  }

  /** Takes an event that this process has just stored, if it is the next one, so that `refresh` need not read it. */
  offer(event: JournalEvent): void {
    const { seq, hash } = this.head;
    if (event.seq === seq + 1 && (hash === null || event.prev === hash) && !this.isFinal) this.advance(event);
  }

  /** Reads what is new. */
  async refresh(): Promise<this> {
    let from = this.head.seq + 1;
    let more = true;
    while (more && !this.isFinal) {
      const page = await this.ports.store.read(this.sessionId, from, PAGE);
      for (const event of page.events) {
        // Events go missing only ahead of a deletion, so what follows a gap is passed over until that shows.
        const follows = event.seq <= this.head.seq + 1 || event.type === 'session_deleted' || this.fold.skipsGaps;
        if (follows && !this.isFinal) this.advance(event);
        from = event.seq + 1;
      }
      more = page.more;
    }
    if (from > this.head.seq + 1 && !this.isFinal) {
      throw new CountersignError(
        'journal_damaged',
        `Event ${this.head.seq + 1} of session ${this.sessionId} is missing; restore the store from a backup`,
      );
    }
    return this;
  }

  /**
   * Appends what `decide` makes of the latest state, or nothing if it returns nothing. When another writer gets
   * there first, it reads on and asks again. `prepare` runs before each attempt, for rows that must precede it.
   */
  async commit<D extends Draft>(
    decide: (state: S, seq: number) => D | undefined,
    prepare?: (event: Stored<D>) => Promise<void>,
  ): Promise<Stored<D> | undefined> {
    for (;;) {
      const draft = decide(this.state, this.head.seq + 1);
      if (!draft) return undefined;
      if (this.isFinal) throw new Error(`A ${draft.type} event was made for a view that has ended`);
      const event = seal(draft, this.head, this.ports.clock.now());
      await prepare?.(event);
      if (await this.append(event)) {
        this.advance(event);
        this.ports.onStored?.(this.sessionId, event);
        this.ports.telemetry.recorded(this.sessionId, event);
        return event;
      }
      await this.refresh();
    }
  }

  /** A write that reports failure may have happened. Repeating the same event finds out, by its nonce. */
  private async append(event: JournalEvent): Promise<boolean> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await this.ports.store.append(this.sessionId, event);
      } catch (error) {
        if (attempt === WRITE_ATTEMPTS) throw error;
      }
    }
  }
}
