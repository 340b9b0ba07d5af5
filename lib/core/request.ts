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

/** One call's way through approval. */
export interface Ticket {
  readonly request: number;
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
  result?: ResultStatus | 'running';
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
      original: call,
      edits: [],
      asked: call,
      votes: [],
      status: 'pending',
      mailed: new Set(),
    }),
  );
  return { id: requestIdOf(sessionId, event.seq), event, tickets };
}

export function applyToRequest(
  request: ApprovalRequest,
  event: Stored<ApprovalDecided | ApprovalExpired | ApprovalMailed>,
): void {
  for (const ticket of request.tickets) {
    if (event.type !== 'approval_decided') {
      if (!event.calls.includes(ticket.asked.id)) continue;
      if (event.type === 'approval_expired') ticket.status = 'expired';
      else ticket.mailed.add(event.type);
      continue;
    }
    const vote = event.votes.find(({ call }) => call === ticket.asked.id);
    if (!vote) continue;
    if (vote.edit) {
      ticket.edits.push({ by: event.by, call: vote.edit });
      ticket.asked = vote.edit;
      ticket.votes = [];
      ticket.mailed = new Set();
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

/** When the request next needs attention if nobody decides: a reminder, an escalation or a deadline. */
export function dueAt(request: ApprovalRequest): number {
  return Math.min(
    ...pendingTickets(request).flatMap((ticket) => [
      Date.parse(ticket.asked.expires_at),
      mailTime(ticket, 'approval_reminded'),
      mailTime(ticket, 'approval_escalated'),
    ]),
  );
}
