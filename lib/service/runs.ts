import type { Viewer } from '../core/approval/access.js';
import { runView } from '../core/approval/views.js';
import { ForbiddenError } from '../core/base/errors.js';
import { awaitsFirstMail, pendingApprovals } from '../core/journal/request.js';
import { endRun } from '../core/journal/results.js';
import { openRequestOf, ownCallOf, type PartialRun } from '../core/journal/run.js';
import type { Run } from '../core/wire/types.js';
import { resumeWaits } from '../workflow/approvals/wake.js';
import { relay } from '../workflow/relay/relay.js';
import type { ApiServices } from '../workflow/services.js';
import { type FoundRun, findRun, notFound } from './find.js';
import { rescueIfStranded } from './stranded.js';

export interface Hold {
  readonly seconds: number;
  /** Hold through pauses too. */
  readonly untilEnd?: boolean;
  /** Hold also while a claim has no result. */
  readonly untilResult?: boolean;
  /** Hold through this one pause. */
  readonly afterRequest?: string;
  /** The caller asks again by itself, so where holding is costly it may be answered early. */
  readonly isPaced?: boolean;
  /** The caller has gone. */
  readonly signal?: AbortSignal;
}

/** A pause is reported once its approvers have been mailed, unless that takes longer than this. */
const MAIL_GRACE_MS = 3_000;

/** A run with no event for this long is in a slow tool, or needs the very function that its caller holds. */
const QUIET_MS = 2_000;

/** How much longer a paced caller may be held, unless the run moves meanwhile. */
export function untilQuietMs(run: PartialRun, now: number): number {
  // A working agent has at least one reply of its model ahead, and a second of holding costs more than three polls.
  if (run.kind === 'agent' && !openRequestOf(run)) return 0;
  return Date.parse(run.lastEventAt) + QUIET_MS - now;
}

/** With the client's jitter and a retry or two, someone who waits for people learns the answer within ten seconds. */
const RETRY_AFTER_SECONDS = { working: 1, waiting: 6 } as const;

/** How long the caller should leave before it reads this run again. `undefined` where it can be held instead. */
export function retryAfterSeconds({ isHoldingCostly }: ApiServices, run: Run): number | undefined {
  if (!isHoldingCostly) return undefined;
  if (run.status === 'running') return RETRY_AFTER_SECONDS.working;
  const isWaiting = run.status === 'pending_approval' || (run.status === 'complete' && run.claim?.status === 'running');
  return isWaiting ? RETRY_AFTER_SECONDS.waiting : undefined;
}

/** How much longer the run is worth waiting for. */
export function maxWaitMs(run: PartialRun, hold: Omit<Hold, 'seconds'>, now: number): number {
  const request = openRequestOf(run);
  if (run.end || (run.claim && (run.claim.result || !run.claim.started || !hold.untilResult))) return 0;
  if (!request || hold.untilEnd || hold.afterRequest === request.id) return Number.POSITIVE_INFINITY;
  return pendingApprovals(request).some(awaitsFirstMail) ? Date.parse(run.lastEventAt) + MAIL_GRACE_MS - now : 0;
}

/**
 * Waits until the run has ended or needs people, and returns it. If the time is up first, returns it as it is.
 * Where holding is costly, a paced caller is held only while the run moves, and never for people or for a model.
 */
export async function nextStop(services: ApiServices, { journal, run, access }: FoundRun, hold: Hold): Promise<Run> {
  // Real time, whatever the clock: it is a connection that is being held.
  const end = performance.now() + hold.seconds * 1000;
  const isBrief = services.isHoldingCostly && hold.isPaced;
  let mailDeadline = Number.POSITIVE_INFINITY;
  for (let attempt = 0; !hold.signal?.aborted; attempt += 1) {
    const now = services.clock.now();
    const wait = maxWaitMs(run, isBrief ? {} : hold, now);
    mailDeadline = Number.isFinite(wait) ? Math.min(mailDeadline, performance.now() + wait) : Number.POSITIVE_INFINITY;
    const untilQuiet = isBrief ? untilQuietMs(run, now) : Number.POSITIVE_INFINITY;
    const left = Math.min(Math.min(end, mailDeadline) - performance.now(), untilQuiet);
    if (left <= 0) break;
    await services.journals.store.awaitChange(run.sessionId, journal.head.seq, left, attempt);
    await journal.refresh();
    if (!journal.state.run) throw notFound('run', run.id);
  }
  return runView(access());
}

export async function getRun(services: ApiServices, viewer: Viewer, runId: string, hold: Hold): Promise<Run> {
  const found = await findRun(services, viewer, runId);
  if (await rescueIfStranded(services, found.run)) await found.journal.refresh();
  return nextStop(services, found, hold);
}

/** Ends a gate run's wait for its opener. If this fails, the relay does it. */
export function wakeForOpener(services: ApiServices, runId: string): Promise<void> {
  return resumeWaits(services, runId).catch((error) =>
    services.telemetry.problem('Waking a run failed', error, { run_id: runId }),
  );
}

/** No call starts once this returns. A run that has already ended, or a gate run that was claimed, is returned as it is. */
export async function cancelRun(services: ApiServices, viewer: Viewer, runId: string): Promise<Run> {
  const { journal, run, access } = await findRun(services, viewer, runId);
  if (!access().isOwner) throw new ForbiddenError("Only the run's owner may cancel it; deny its calls instead");
  const isClaimed = (): boolean => run.kind === 'gate' && Boolean(ownCallOf(run)?.started);
  const event = await journal.commit((slot) =>
    slot.run && !run.end && !isClaimed() ? endRun(run, { status: 'cancelled', by: viewer.name }) : undefined,
  );
  if (event) {
    await relay(services, run.sessionId, event).catch((error) =>
      services.telemetry.problem('Waking a cancelled run failed', error, { run_id: runId }),
    );
  }
  return runView(access());
}
