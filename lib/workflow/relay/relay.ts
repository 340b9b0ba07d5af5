import { requestIdOf, runIdOf } from '../../core/base/ids.js';
import {
  type ApprovalDecided,
  type JournalEvent,
  type RunStarted,
  runSeqOf,
  type SessionDeleted,
  type Stored,
} from '../../core/journal/events.js';
import { isOpen, type RequestState } from '../../core/journal/request.js';
import { blobFolder } from '../../core/journal/session.js';
import { removeSessionRows } from '../approvals/history-rows.js';
import { readTokens, resumeWaits, wakeRun } from '../approvals/wake.js';
import type { NextStep } from '../ports.js';
import type { RelayServices } from '../services.js';
import { giveBack } from '../store/budget-journal.js';
import { logSession } from './log.js';
import { reportsOutcome } from './outcomes.js';

/** The events after which something outside the journal has to happen, or someone is waiting to hear. */
export const RELAYED_TYPES: readonly JournalEvent['type'][] = [
  'run_started',
  'approval_requested',
  'approval_reminded',
  'approval_escalated',
  'approval_decided',
  'approval_expired',
  'artifact_saved',
  'outcome_resolved',
  'run_finished',
  'session_deleted',
];

/** Whether an attempt to claim a gate run wrote the event, so that the run's wait for that claim has to end. */
export function followsClaim(event: JournalEvent): boolean {
  if (event.type === 'approval_requested') return event.before_claim === true;
  return event.type === 'call_started' && event.claimant !== undefined && !event.output;
}

/** Most results need nothing to follow them, so `call_finished` is relayed only where it is news. */
export function isRelayed(event: JournalEvent): boolean {
  return RELAYED_TYPES.includes(event.type) || reportsOutcome(event) || followsClaim(event);
}

export function firstStep(sessionId: string, event: Stored<RunStarted>): NextStep {
  return { runId: runIdOf(sessionId, event.seq), hops: 0, next: (event.gate ?? event.call) ? 'tools' : 'model' };
}

/** A vote that leaves the request open needs no step. An edit does: others must be mailed about it. */
export function needsWaking(request: RequestState, event: ApprovalDecided): boolean {
  return !isOpen(request) || event.votes.some((vote) => vote.edit);
}

/** Removes a deleted session's data. Safe to repeat, and to run while the id is in use again. */
export async function purge(
  { journals, blobs, records, telemetry, log }: RelayServices,
  sessionId: string,
  event: Stored<SessionDeleted>,
): Promise<void> {
  // The log outlives the session, so its rows are written first. If that fails, nothing is removed yet.
  if (log) await logSession({ journals, telemetry, log }, sessionId, event.epoch);
  try {
    await removeSessionRows(journals.store, records, sessionId, event).catch((error) =>
      telemetry.problem("Rows of history were left for the inbox's next reading to remove", error),
    );
    await blobs.removeFolder(blobFolder(sessionId, event.epoch));
  } finally {
    // A file that cannot be removed is no reason to keep the prompts.
    await journals.store.removeBefore(sessionId, event.seq);
  }
}

/** Does what should follow an event, in case its writer died first. Everything here is safe to repeat. */
export async function relay(services: RelayServices, sessionId: string, event: JournalEvent): Promise<void> {
  if (event.type === 'run_started') return services.scheduler.start(firstStep(sessionId, event));
  if (event.type === 'session_deleted') return purge(services, sessionId, event);
  if (followsClaim(event)) return resumeWaits(services, runIdOf(sessionId, runSeqOf(event) ?? 0));
  if ('give_back' in event) await giveBack(services, event.give_back);
  if (event.type === 'run_finished' && event.awaited_opener)
    return resumeWaits(services, runIdOf(sessionId, event.run));
  if (event.type !== 'approval_decided' && event.type !== 'approval_expired' && event.type !== 'run_finished') return;
  if (event.request === undefined) return;
  const requestId = requestIdOf(sessionId, event.request);
  // With no token, the decider has woken the run or its wait is still to begin, and either of those clears the inboxes.
  if (event.type === 'approval_decided' && (await readTokens(services, requestId)).length === 0) return;
  const opened = await services.journals.request({ sessionId, seq: event.request });
  if (!opened) return resumeWaits(services, requestId);
  const { run, request } = opened;
  if (event.type === 'approval_decided' ? needsWaking(request, event) : !isOpen(request)) {
    await wakeRun(services, run, request);
  }
}
