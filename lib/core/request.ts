import type {
  ApprovalDecided,
  ApprovalExpired,
  ApprovalMailed,
  ApprovalRequested,
  AskedCall,
  NoticeKind,
  ResultStatus,
  Stored,
} from './events.js';
import { requestIdOf } from './ids.js';
import { OWNER } from './people.js';
import type { CallStatus, VoteView } from './wire.js';

export const DEFAULT_DENIAL = 'Denied by user';
export const TIMED_OUT = 'Approval timed out';

/** How long after each failure a mail is tried again. */
const MAIL_RETRY_SECONDS = [0, 10, 60, 300, 1_800, 10_800];

/** One call's way through approval. */
export interface Ticket {
  readonly request: number;
  readonly requestedAt: string;
  /** The call as the model made it. */
  readonly original: AskedCall;
  readonly edits: { readonly by: string; readonly call: AskedCall }[];
  /** The call now up for decision: the last edit, or the original. */
  asked: AskedCall;
  /** Votes on `asked`. */
  votes: (VoteView & { readonly remember?: boolean })[];
  status: CallStatus;
  /** The mail that was attempted for `asked`. */
  mailed: Set<NoticeKind>;
  /** Whose latest mail about `asked` failed, and which mail that was. */
  unreached: Map<string, NoticeKind>;
  /** When mail last failed, and how many retries there have been since the mail's first attempt. */
  mailFailure?: { readonly at: string; readonly retries: number };
  result?: ResultStatus | 'running';
  /** The id of the later request that took this approved call up again. */
  askedAgainIn?: string;
}

export interface ApprovalRequest {
  readonly id: string;
  readonly event: Stored<ApprovalRequested>;
  readonly tickets: readonly Ticket[];
}

export function openRequest(sessionId: string, event: Stored<ApprovalRequested>): ApprovalRequest {
  const tickets = event.calls.map(
    (call): Ticket => ({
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
  return { id: requestIdOf(sessionId, event.seq), event, tickets };
}

function applyMail(ticket: Ticket, { type, at, sent, failed = [], retry }: Stored<ApprovalMailed>): void {
  const missed = failed.filter(({ calls }) => calls?.includes(ticket.asked.id) ?? true).map(({ to }) => to);
  // A retry passes over those who have voted or left the group, and they need no more mail either.
  const done = retry ? [...ticket.unreached.keys()].filter((to) => !missed.includes(to)) : sent;
  for (const to of done) ticket.unreached.delete(to);
  for (const to of missed) ticket.unreached.set(to, ticket.unreached.get(to) ?? type);
  if (missed.length > 0) ticket.mailFailure = { at, retries: retry ? (ticket.mailFailure?.retries ?? 0) + 1 : 0 };
  ticket.mailed.add(type);
}

export function applyToRequest(
  request: ApprovalRequest,
  event: Stored<ApprovalDecided | ApprovalExpired | ApprovalMailed>,
): void {
  for (const ticket of request.tickets) {
    if (event.type !== 'approval_decided') {
      if (!event.calls.includes(ticket.asked.id)) continue;
      if (event.type === 'approval_expired') ticket.status = 'expired';
      else applyMail(ticket, event);
      continue;
    }
    const vote = event.votes.find(({ call }) => call === ticket.asked.id);
    if (!vote) continue;
    if (vote.edit) {
      ticket.edits.push({ by: event.by, call: vote.edit });
      ticket.asked = vote.edit;
      ticket.votes = [];
      ticket.mailed = new Set();
      ticket.unreached = new Map();
    }
    const { approved, reason, remember } = vote;
    if (!vote.uncounted)
      ticket.votes.push({ by: event.by, approved, at: event.at, channel: event.channel, reason, remember });
    ticket.status = vote.outcome ?? 'pending';
  }
}

export function pendingTickets(request: ApprovalRequest): Ticket[] {
  return request.tickets.filter((ticket) => ticket.status === 'pending');
}

export function isOpen(request: ApprovalRequest): boolean {
  return request.tickets.some((ticket) => ticket.status === 'pending');
}

export function versionsOf(ticket: Ticket): AskedCall[] {
  return [ticket.original, ...ticket.edits.map((edit) => edit.call)];
}

export function isOverdue(ticket: Ticket, now: number): boolean {
  return now >= Date.parse(ticket.asked.expires_at);
}

/** The people whose votes settled a ticket. */
export function decidersOf(ticket: Ticket): string[] {
  if (ticket.status !== 'approved' && ticket.status !== 'denied') return [];
  return ticket.votes.filter((vote) => vote.approved === (ticket.status === 'approved')).map((vote) => vote.by);
}

/** Why a ticket was not approved. */
export function refusalOf(ticket: Ticket): string {
  return ticket.status === 'expired' ? TIMED_OUT : (ticket.votes.at(-1)?.reason ?? DEFAULT_DENIAL);
}

/** Whether the first mail is still to be sent. The owner gets none: they hold the run. */
export function awaitsFirstMail(ticket: Ticket): boolean {
  return ticket.asked.approvers !== OWNER && !ticket.mailed.has('approval_notified');
}

/** When a reminder or an escalation is due, unless it is done or the gate has none. */
export function mailTime(ticket: Ticket, kind: 'approval_reminded' | 'approval_escalated'): number {
  const at = kind === 'approval_reminded' ? ticket.asked.remind_at : ticket.asked.escalate?.at;
  return at === undefined || ticket.mailed.has(kind) ? Number.POSITIVE_INFINITY : Date.parse(at);
}

/** When mail that failed is next tried again, unless none failed or the retries are used up. */
export function mailRetryTime({ unreached, mailFailure }: Ticket): number {
  if (unreached.size === 0 || !mailFailure) return Number.POSITIVE_INFINITY;
  return Date.parse(mailFailure.at) + (MAIL_RETRY_SECONDS[mailFailure.retries] ?? Number.POSITIVE_INFINITY) * 1000;
}

/** When the request next needs attention if nobody decides: a mail to send, or a deadline. */
export function dueAt(request: ApprovalRequest): number {
  return Math.min(
    ...pendingTickets(request).flatMap((ticket) => [
      Date.parse(ticket.asked.expires_at),
      mailTime(ticket, 'approval_reminded'),
      mailTime(ticket, 'approval_escalated'),
      mailRetryTime(ticket),
    ]),
  );
}
