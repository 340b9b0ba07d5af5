import type { Channel, Reservation } from '../journal/events.js';
import type { CallView, LogRow, RequestView } from '../wire/types.js';
import type { AuditEntry } from './trail-entries.js';

/* What the inbox's services hand to its pages. None of it is on the wire. */

/** One version of one call. An edit gives a call a new id, and a call that is asked again has a new request. */
export interface CallRef {
  readonly requestId: string;
  readonly callId: string;
}

/** A call and the request that holds it, as one person sees them. */
export interface ShownCall {
  readonly request: RequestView;
  readonly call: CallView;
}

/** A call with no more than this left is due soon. */
export const SOON_HOURS = 4;

export const WAITING_FLAGS = ['soon', 'budget', 'again', 'second'] as const;
export type WaitingFlag = (typeof WAITING_FLAGS)[number];

export interface WaitingFilter {
  /** Words that must all occur, in any case. */
  readonly search?: string;
  readonly tool?: string;
  readonly group?: string;
  readonly flag?: WaitingFlag;
}

export interface WaitingList {
  /** One page of the calls that match, soonest deadline first. */
  readonly calls: readonly ShownCall[];
  /** Counts from 1. */
  readonly page: number;
  readonly pageSize: number;
  readonly matching: number;
  readonly total: number;
  readonly dueSoon: number;
  /** The requests that there was no time to read. They are in none of the counts. */
  readonly unread: number;
  readonly tools: readonly string[];
  /** Changes whenever the list would. */
  readonly version: string;
}

/** Where a call stands that someone was shown. It has no `shown` if they may not see it, or it has been deleted. */
export interface Standing {
  readonly ref: CallRef;
  readonly shown?: ShownCall;
}

export interface PastDecision extends ShownCall {
  readonly at: string;
  readonly channel: Channel;
  readonly approved: boolean;
  readonly reason?: string;
  readonly edited: boolean;
  /** `void`: someone edited the call afterwards. `uncounted`: it was an edit that was no vote. */
  readonly weight: 'counted' | 'void' | 'uncounted';
  readonly resolution?: { readonly by: string; readonly took_effect: boolean };
}

export interface UnknownOutcome {
  readonly row: LogRow;
  /** The call with nothing masked, for someone who was asked about it. */
  readonly call?: CallView;
}

export interface LoggedCall {
  readonly row: LogRow;
  /** What the session's journal says of the call. Absent once the session has been deleted. */
  readonly trail?: readonly AuditEntry[];
  /** Whether the journal's event still has the hash that the log kept. */
  readonly matchesLog: boolean;
}

export const OUTCOMES = ['unasked', 'approved', 'denied', 'expired', 'open'] as const;
export type OutcomeCounts = Record<(typeof OUTCOMES)[number], number>;

export interface Figures {
  /** `denied` is by people or by a rule, and `open` is whatever nobody settled, cancelled calls included. */
  readonly calls: OutcomeCounts;
  /** Of the calls that people decided or let expire, the share that they approved. */
  readonly approvalRate?: number;
  /** From the proposal to the deciding vote, in seconds. */
  readonly medianWait?: number;
  readonly slowWait?: number;
}

export interface BudgetFigures {
  readonly name: string;
  /** The amount in each period, over all of the budget's keys. */
  readonly amounts: readonly number[];
  readonly total: number;
  readonly keys: number;
  /** Calls whose amounts the log does not hold, since their tool has sensitive arguments. */
  readonly hidden: number;
  /** As the budget's latest call met it, if that call's session is still there. */
  readonly limit?: Pick<Reservation, 'max' | 'window_seconds'>;
}

export interface Statistics {
  readonly unit: 'hour' | 'day' | 'week';
  /** When each period starts, in epoch milliseconds. */
  readonly starts: readonly number[];
  readonly periods: readonly Figures[];
  readonly overall: Figures;
  readonly budgets: readonly BudgetFigures[];
  /** Set if the range was too large to read whole: the time up to which it was read. */
  readonly readUntil?: string;
}
