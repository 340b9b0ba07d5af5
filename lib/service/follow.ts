import { Access, type Viewer } from '../core/approval/access.js';
import { runView } from '../core/approval/views.js';
import { ForbiddenError } from '../core/base/errors.js';
import { type Position, parseId } from '../core/base/ids.js';
import { shownStateOf } from '../core/base/shown-state.js';
import type { JournalEvent } from '../core/journal/events.js';
import { beginRun, needsModel, openRequestOf, type RunState } from '../core/journal/run.js';
import type { RunUpdate, StatusUpdate } from '../core/wire/types.js';
import type { DraftPiece, JournalStore, RunWatch } from '../workflow/ports.js';
import type { ApiServices, Streaming } from '../workflow/services.js';
import { findRun, notFound } from './find.js';
import { BufferedRunUpdates, RunUpdates } from './run-updates.js';
import { maxWaitMs, untilQuietMs } from './runs.js';
import { rescueIfStranded } from './stranded.js';

/* Follows a run as it goes on. The journal is the truth, and drafts only bring a reply's text sooner. */

export interface FollowOptions {
  /** Leaves out what the events up to this `seq` have to tell. */
  readonly after?: number;
  /** Stays through pauses, each for as long as the platform allows. Otherwise a pause ends the stream. */
  readonly throughPauses?: boolean;
  /** The reader resumes by itself, so where holding is costly a quiet run with no drafts to send ends the stream. */
  readonly isPaced?: boolean;
  /** The reader has gone. */
  readonly signal?: AbortSignal;
}

/** Turns a run's events, and the drafts of its replies, into what one kind of reader is sent. */
export interface Narrator<Update> {
  /** As of the last event that it was given. */
  readonly run: RunState;
  /** The run waits for this reader, so their stream ends. */
  readonly needsReader?: boolean;
  /** One connection can take no more, so the stream ends here, and the reader goes on from its cursor. */
  readonly isFull?: boolean;
  ofEvent(event: JournalEvent): Update[];
  ofDraft(piece: DraftPiece): Update[];
  /** What it held back while there were more events to read. */
  caughtUp?(): Update[];
}

/** Behind the HTTP API, which cuts a request off at 30 s, and shows its client nothing until the stream has ended. */
const BUFFERED: Streaming = { seconds: 20, pauseSeconds: 0 };

/** A reader who stalls holds no more events than this. */
const EVENTS_PER_READ = 16;

/** Watches a run where there are no drafts. */
function watchJournal(store: JournalStore, { sessionId }: Position): RunWatch {
  let last = { seq: 0, attempt: 0 };
  return {
    async next({ seq }, maxMs): ReturnType<RunWatch['next']> {
      last = { seq, attempt: seq === last.seq ? last.attempt + 1 : 0 };
      await store.awaitChange(sessionId, seq, maxMs, last.attempt);
      return { pieces: [], mayHaveEvents: true };
    },
    close: () => undefined,
  };
}

/** One reader's way through one run. Nothing is read until they ask for the next update. */
class Follower<Update> {
  private readonly run: RunState;
  /** The last event that was applied. */
  private seq: number;

  constructor(
    private readonly services: ApiServices,
    private readonly viewer: Viewer,
    private readonly narrator: Narrator<Update>,
    private readonly options: FollowOptions,
  ) {
    this.run = narrator.run;
    this.seq = this.run.seq - 1;
  }

  private async *newEvents(): AsyncGenerator<Update> {
    const { run } = this;
    for (let more = true; more && !run.end; ) {
      const page = await this.services.journals.store.read(run.sessionId, this.seq + 1, EVENTS_PER_READ);
      for (const event of page.events) {
        if (run.end) return;
        // Events go missing only ahead of a deletion.
        if (event.type === 'session_deleted' || event.seq !== this.seq + 1) throw notFound('run', run.id);
        this.seq = event.seq;
        const updates = this.narrator.ofEvent(event);
        if (event.seq > (this.options.after ?? 0)) yield* updates;
        if (this.narrator.isFull) return;
      }
      more = page.more;
    }
  }

  private status(): StatusUpdate {
    const { directory, clock } = this.services;
    const run = runView(new Access(directory, this.run, this.viewer, clock.now()));
    return { type: 'run', run, cursor: String(this.seq) };
  }

  async *follow(): AsyncGenerator<Update | StatusUpdate> {
    const { run, narrator } = this;
    const { streaming = BUFFERED, journals, clock } = this.services;
    const { throughPauses, signal } = this.options;
    // Real time, whatever the clock: it is a connection that is being held.
    const end = performance.now() + streaming.seconds * 1000;
    const watch = streaming.drafts?.watch(run) ?? watchJournal(journals.store, run);
    let pause = { id: '', end: Number.POSITIVE_INFINITY };
    let told = '';
    const isBrief = this.services.isHoldingCostly && this.options.isPaced && !(streaming.drafts && run.isStreamed);
    try {
      yield* this.newEvents();
      // A narrator that is full has not read to the end, so its run may only seem overdue.
      if (!narrator.isFull && (await rescueIfStranded(this.services, run))) yield* this.newEvents();
      while (!signal?.aborted && !narrator.isFull) {
        const request = openRequestOf(run);
        const now = performance.now();
        // As for a held request, a pause is reported once its approvers have been mailed.
        const beforeStop = maxWaitMs(run, {}, clock.now());
        const stay = throughPauses && !narrator.needsReader ? streaming.pauseSeconds * 1000 : 0;
        if (!request) pause = { id: '', end: Number.POSITIVE_INFINITY };
        else if (request.id !== pause.id) pause = { id: request.id, end: now + Math.max(stay, beforeStop) };
        const isSettled = beforeStop <= 0;
        const untilQuiet = isBrief && !request ? untilQuietMs(run, clock.now()) : Number.POSITIVE_INFINITY;
        const left = Math.min(end - now, pause.end - now, untilQuiet);
        if (left <= 0 || (isSettled && (!request || !stay))) break;

        const status = request && !isSettled ? undefined : this.status();
        const shown = status && shownStateOf(status.run);
        if (status) yield* narrator.caughtUp?.() ?? [];
        if (status && shown && shown !== told) {
          told = shown;
          yield status;
        }
        const at = { seq: this.seq, step: run.isStreamed && needsModel(run) ? run.steps : undefined };
        const { pieces, mayHaveEvents } = await watch.next(at, isSettled ? left : Math.min(left, beforeStop), signal);
        for (const piece of pieces) yield* narrator.ofDraft(piece);
        if (mayHaveEvents) yield* this.newEvents();
      }
      yield this.status();
    } finally {
      watch.close();
    }
  }
}

/** The run as it began. Its first event names its owner, so the rest is read only once, by the follower. */
async function ownRunAtStart(services: ApiServices, viewer: Viewer, runId: string): Promise<RunState> {
  const { journals, directory, clock } = services;
  const at = parseId('run', runId);
  const start = at && (await journals.store.read(at.sessionId, at.seq, 1)).events[0];
  if (!at || start?.type !== 'run_started' || start.seq !== at.seq) throw notFound('run', runId);
  const run = beginRun(at.sessionId, start);
  if (new Access(directory, run, viewer, clock.now()).isOwner) return run;
  // Only someone who may see the run learns that it exists.
  await findRun(services, viewer, runId);
  throw new ForbiddenError("Only the run's owner may stream it; read the run instead");
}

/**
 * A run's updates, for its owner, from its start until it ends, pauses or the stream's time is up. The last update is
 * always the run as it then stands. A viewer who may not follow the run is refused before there is any stream.
 */
export async function narrateRun<Update, Chosen extends Narrator<Update>>(
  services: ApiServices,
  viewer: Viewer,
  runId: string,
  options: FollowOptions,
  narratorFor: (run: RunState) => Chosen & Narrator<Update>,
): Promise<{ narrator: Chosen; updates: AsyncGenerator<Update | StatusUpdate> }> {
  const narrator = narratorFor(await ownRunAtStart(services, viewer, runId));
  return { narrator, updates: new Follower(services, viewer, narrator, options).follow() };
}

/** As `narrateRun`, in the updates of `GET /agent/runs/{run_id}/stream`. */
export async function followRun(
  services: ApiServices,
  viewer: Viewer,
  runId: string,
  options: FollowOptions,
): Promise<AsyncGenerator<RunUpdate>> {
  const narratorFor = (run: RunState): RunUpdates =>
    services.streaming ? new RunUpdates(run) : new BufferedRunUpdates(run, options.after);
  return (await narrateRun(services, viewer, runId, options, narratorFor)).updates;
}
