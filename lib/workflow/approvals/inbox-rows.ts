import { OWNER } from '../../core/agent/people.js';
import { sha256 } from '../../core/base/hash.js';
import type { ApprovalDecided, AskedCall, Stored } from '../../core/journal/events.js';
import { pendingApprovals, type RequestState, versionsOf } from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import type { Records } from '../ports.js';

/*
 * An open request has a row in the inbox of each group that it asks. A row is only a pointer: it is written before
 * its event, removed after the request settles, and checked against the journal when read. Its value is the time of
 * writing. A vote that leaves the request open writes the row again, which tells readers that their copy is old.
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
  value: string,
): Promise<void> {
  const key = rowKey(run, requestId);
  await Promise.all([...new Set(groups)].map((group) => records.put(inboxOf(group, run.requester.id), key, value)));
}

export function writtenAtOfRow(value: string): number {
  return Date.parse(value.split(' ')[0] ?? '');
}

/** The `seq` of the vote that was about to be stored when the row was written, or 0. */
export function voteSeqOfRow(value: string): number {
  return Number(value.split(' ')[1] ?? 0);
}

function groupsAsked(calls: readonly AskedCall[], escalatedBy: number): string[] {
  return calls.flatMap(({ approvers, escalate }) =>
    escalate && Date.parse(escalate.at) <= escalatedBy ? [approvers, escalate.to] : [approvers],
  );
}

/** Goes before a vote is stored. If the request will stay open, it writes the rows of every group that it then asks. */
export async function markInboxes(
  records: Records,
  run: PartialRun,
  request: RequestState,
  { votes, at, seq }: Stored<ApprovalDecided>,
): Promise<void> {
  const open = pendingApprovals(request).map(({ asked }) => asked);
  if (open.every(({ id }) => votes.some(({ call, outcome }) => call === id && outcome))) return;
  const calls = [...open, ...votes.flatMap(({ edit }) => edit ?? [])];
  await addToInboxes(records, run, request.id, groupsAsked(calls, Date.parse(at)), `${at} ${seq}`);
}

export async function removeFromInboxes(records: Records, run: PartialRun, request: RequestState): Promise<void> {
  const groups = groupsAsked(request.approvals.flatMap(versionsOf), Number.POSITIVE_INFINITY);
  const key = rowKey(run, request.id);
  await Promise.all([...new Set(groups)].map((group) => records.remove(inboxOf(group, run.requester.id), key)));
}
