import { OWNER } from '../../core/agent/people.js';
import { sha256 } from '../../core/base/hash.js';
import type { AskedCall } from '../../core/journal/events.js';
import { type RequestState, versionsOf } from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import type { Records } from '../ports.js';

/*
 * An open request has a row in the inbox of each group that it asks. A row is only a pointer: it is written before
 * its event, removed after the request settles, and checked against the journal when read.
 */

export function inboxOf(group: string, ownerId: string): string {
  return group === OWNER ? `inbox/owner/${sha256(ownerId)}` : `inbox/group/${group}`;
}

/** Oldest first, by a time that every attempt at the same request agrees on. */
function rowKey(run: PartialRun, requestId: string): string {
  return `${run.startedAt} ${requestId}`;
}

export function requestIdOfRow(key: string): string {
  return key.slice(key.indexOf(' ') + 1);
}

export async function addToInboxes(
  records: Records,
  run: PartialRun,
  requestId: string,
  groups: readonly string[],
  at: string,
): Promise<void> {
  const key = rowKey(run, requestId);
  await Promise.all([...new Set(groups)].map((group) => records.put(inboxOf(group, run.requester.id), key, at)));
}

export async function removeFromInboxes(records: Records, run: PartialRun, request: RequestState): Promise<void> {
  const groups = request.approvals
    .flatMap(versionsOf)
    .flatMap(({ approvers, escalate }: AskedCall) => (escalate ? [approvers, escalate.to] : [approvers]));
  const key = rowKey(run, request.id);
  await Promise.all([...new Set(groups)].map((group) => records.remove(inboxOf(group, run.requester.id), key)));
}
