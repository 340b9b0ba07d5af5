import { OWNER } from '../agent/people.js';
import { requestIdOf } from '../base/ids.js';
import type {
  ApprovalDecided,
  ApprovalExpired,
  ApprovalMailed,
  ApprovalRequested,
  AskedCall,
  CallResult,
  Channel,
  NoticeKind,
  ResultStatus,
  Stored,
} from './events.js';

export const DEFAULT_DENIAL = 'Denied by user';
export const TIMED_OUT = 'Approval timed out';

/** How long after each failure a mail is tried again. */
const MAIL_RETRY_SECONDS = [0, 10, 60, 300, 1_800, 10_800];

export type CallStatus = 'pending' | 'approved' | 'denied' | 'expired' | 'cancelled';

interface CountedVote {
  readonly by: string;
  readonly approved: boolean;
  readonly at: string;
  readonly channel: Channel;
  readonly reason?: string;
  readonly remember?: boolean;
}

interface Edit {
  readonly by: string;
  readonly call: AskedCall;
  /** The editor's reason, where the edit was no vote and so no vote holds it. */
  readonly reason?: string;
  /** The votes on the call that it replaced. */
  readonly voided?: readonly CountedVote[];
}

/** One call of a request: what people were shown, their edits and votes, and what came of it. */
export interface CallApproval {
  readonly request: number;
  readonly requestedAt: string;
  /** The call as the model made it. */
  readonly original: AskedCall;
  readonly edits: Edit[];
  /** The call now up for decision: the last edit, or the original. */
  asked: AskedCall;
  /** Votes on `asked`. */
  votes: CountedVote[];
  status: CallStatus;
  /** The mail that was attempted for `asked`. */
  mailed: Set<NoticeKind>;
  /** Whose latest mail about `asked` failed, and which mail that was. */
  unreached: Map<string, NoticeKind>;
  /** When mail last failed, and how many retries there have been since the mail's first attempt. */
  mailFailure?: { readonly at: string; readonly retries: number };
  result?: ResultStatus | 'running';
  /** Set if the call was a command, and ended with a code other than 0. */
  exitCode?: number;
  /** The id of the later request that took this approved call up again. */
  askedAgainIn?: string;
}

export interface RequestState {
  readonly id: string;
  readonly event: Stored<ApprovalRequested>;
  readonly approvals: readonly CallApproval[];
}

export function foldRequest(sessionId: string, event: Stored<ApprovalRequested>): RequestState {
  const approvals = event.calls.map(
    (call): CallApproval => ({
      request: event.seq,
      requestedAt: event.at,
      original: call,
      edits: [],
      asked: call,
      votes: [],
      status: 'pending',
      mailed: new Set(),
      unreached: new Map(),
    }),
  );
  return { id: requestIdOf(sessionId, event.seq), event, approvals };
}

function applyMail(approval: CallApproval, { type, at, sent, failed = [], retry }: Stored<ApprovalMailed>): void {
  const missed = failed.filter(({ calls }) => calls?.includes(approval.asked.id) ?? true).map(({ to }) => to);
  // A retry passes over those who have voted or left the group, and they need no more mail either.
  const done = retry ? [...approval.unreached.keys()].filter((to) => !missed.includes(to)) : sent;
  for (const to of done) approval.unreached.delete(to);
  for (const to of missed) approval.unreached.set(to, approval.unreached.get(to) ?? type);
  if (missed.length > 0) approval.mailFailure = { at, retries: retry ? (approval.mailFailure?.retries ?? 0) + 1 : 0 };
  approval.mailed.add(type);
}

export function applyToRequest(
  request: RequestState,
  event: Stored<ApprovalDecided | ApprovalExpired | ApprovalMailed>,
): void {
  for (const approval of request.approvals) {
    if (event.type !== 'approval_decided') {
      if (!event.calls.includes(approval.asked.id)) continue;
      if (event.type === 'approval_expired') approval.status = 'expired';
      else applyMail(approval, event);
      continue;
    }
    const vote = event.votes.find(({ call }) => call === approval.asked.id);
    if (!vote) continue;
    if (vote.edit) {
      const reason = vote.uncounted ? vote.reason : undefined;
      approval.edits.push({ by: event.by, call: vote.edit, reason, voided: approval.votes });
      approval.asked = vote.edit;
      approval.votes = [];
      approval.mailed = new Set();
      approval.unreached = new Map();
    }
    const { approved, reason, remember } = vote;
    if (!vote.uncounted)
      approval.votes.push({ by: event.by, approved, at: event.at, channel: event.channel, reason, remember });
    approval.status = vote.outcome ?? 'pending';
  }
}

/** The code other than 0 that a command ended with. The `execute` tool writes it on the last line of its result. */
export function exitCodeOf({ asked }: CallApproval, { value }: CallResult): number | undefined {
  if (typeof asked.args.command !== 'string' || typeof value !== 'string') return undefined;
  return Number(/(?:^|\n)\[exit code (\d+)\]$/.exec(value.slice(-32))?.[1]) || undefined;
}

export function pendingApprovals(request: RequestState): CallApproval[] {
  return request.approvals.filter((approval) => approval.status === 'pending');
}

export function isOpen(request: RequestState): boolean {
  return request.approvals.some((approval) => approval.status === 'pending');
}

export function versionsOf(approval: CallApproval): AskedCall[] {
  return [approval.original, ...approval.edits.map((edit) => edit.call)];
}

export function isOverdue(approval: CallApproval, now: number): boolean {
  return now >= Date.parse(approval.asked.expires_at);
}

/** The people whose votes settled a call. */
export function decidersOf(approval: CallApproval): string[] {
  if (approval.status !== 'approved' && approval.status !== 'denied') return [];
  return approval.votes.filter((vote) => vote.approved === (approval.status === 'approved')).map((vote) => vote.by);
}

/** Why a call was not approved. */
export function denialReason(approval: CallApproval): string {
  return approval.status === 'expired' ? TIMED_OUT : (approval.votes.at(-1)?.reason ?? DEFAULT_DENIAL);
}

/** Whether the first mail is still to be sent. The owner gets none: they hold the run. */
export function awaitsFirstMail(approval: CallApproval): boolean {
  return approval.asked.approvers !== OWNER && !approval.mailed.has('approval_notified');
}

/** When a reminder or an escalation is due, unless it is done or the gate has none. */
export function mailTime(approval: CallApproval, kind: 'approval_reminded' | 'approval_escalated'): number {
  const at = kind === 'approval_reminded' ? approval.asked.remind_at : approval.asked.escalate?.at;
  return at === undefined || approval.mailed.has(kind) ? Number.POSITIVE_INFINITY : Date.parse(at);
}

/** When mail that failed is next tried again, unless none failed or the retries are used up. */
export function mailRetryTime({ unreached, mailFailure }: CallApproval): number {
  if (unreached.size === 0 || !mailFailure) return Number.POSITIVE_INFINITY;
  return Date.parse(mailFailure.at) + (MAIL_RETRY_SECONDS[mailFailure.retries] ?? Number.POSITIVE_INFINITY) * 1000;
}

/** When the request next needs attention if nobody decides: a mail to send, or a deadline. */
export function dueAt(request: RequestState): number {
  return Math.min(
    ...pendingApprovals(request).flatMap((approval) => [
      Date.parse(approval.asked.expires_at),
      mailTime(approval, 'approval_reminded'),
      mailTime(approval, 'approval_escalated'),
      mailRetryTime(approval),
    ]),
  );
}
