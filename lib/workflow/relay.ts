import type { ApprovalDecided, JournalEvent, RunStarted, SessionDeleted, Stored } from '../core/events.js';
import { requestIdOf, runIdOf } from '../core/ids.js';
import { type ApprovalRequest, isOpen } from '../core/request.js';
import { blobFolder } from '../core/session.js';
import type { Payload } from './ports.js';
import type { RelayServices } from './services.js';
import { release, wake } from './wake.js';

/** The events after which something outside the journal has to happen, or someone is waiting to hear. */
export const RELAYED_TYPES: readonly JournalEvent['type'][] = [
  'run_started',
  'approval_requested',
  'approval_reminded',
  'approval_escalated',
  'approval_decided',
  'approval_expired',
  'artifact_saved',
  'run_finished',
  'session_deleted',
];

export function firstPayload(sessionId: string, event: Stored<RunStarted>): Payload {
  return { runId: runIdOf(sessionId, event.seq), hops: 0, next: event.gate ? 'tools' : 'model' };
}

/** A vote that leaves the request open needs no step. An edit does: others must be mailed about it. */
export function needsWaking(request: ApprovalRequest, event: ApprovalDecided): boolean {
  return !isOpen(request) || event.votes.some((vote) => vote.edit);
}

/** Removes a deleted session's data. Safe to repeat, and to run while the id is in use again. */
export async function purge(
  { ledger, blobs }: RelayServices,
  sessionId: string,
  event: Stored<SessionDeleted>,
): Promise<void> {
  try {
    await blobs.removeFolder(blobFolder(sessionId, event.epoch));
  } finally {
    // A file that cannot be removed is no reason to keep the prompts.
    await ledger.journal.removeBefore(sessionId, event.seq);
  }
}

/** Does what should follow an event, in case its writer died first. Everything here is safe to repeat. */
export async function relay(services: RelayServices, sessionId: string, event: JournalEvent): Promise<void> {
  if (event.type === 'run_started') return services.scheduler.start(firstPayload(sessionId, event));
  if (event.type === 'session_deleted') return purge(services, sessionId, event);
  if (event.type !== 'approval_decided' && event.type !== 'approval_expired' && event.type !== 'run_finished') return;
  if (event.request === undefined) return;
  const { run } = (await services.ledger.run({ sessionId, seq: event.request })).state;
  const request = run?.requests[0];
  if (!run || !request) return wake(services, requestIdOf(sessionId, event.request));
  if (event.type === 'approval_decided' ? needsWaking(request, event) : !isOpen(request)) {
    await release(services, run, request);
  }
}
