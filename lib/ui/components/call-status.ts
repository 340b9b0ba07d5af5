import { runKindOf } from '../../core/journal/events.js';
import type { CallStatus, CallView, RequestView } from '../../core/wire/types.js';
import { count } from './wording.js';

/** A call's status, as a reader is told it. */
export interface StatusLabel {
  readonly tone: 'open' | 'good' | 'bad' | 'warn' | 'quiet';
  readonly title: string;
  readonly detail?: string;
  /** When the call ended with no decision. */
  readonly endedAt?: string;
  /** It was approved, and its result is still to come. */
  readonly underWay?: boolean;
}

/** Only an agent run has a prompt. */
export function hasPrompt(request: RequestView): boolean {
  return runKindOf(request) === 'agent';
}

/** A call is expired from the moment its deadline passes, even before the journal records the expiry. */
export function statusOf(call: CallView, now: number): CallStatus {
  return call.status === 'pending' && now >= Date.parse(call.expires_at) ? 'expired' : call.status;
}

function afterApproval(request: RequestView, call: CallView): StatusLabel {
  const hasEnded = request.run_status !== 'running' && request.run_status !== 'pending_approval';
  const isGate = runKindOf(request) === 'gate';
  if (isGate && !call.result && !call.asked_again_in && (!hasEnded || request.run_status === 'complete')) {
    return { tone: 'good', title: 'Approved', detail: 'Whoever asked may now go ahead.' };
  }
  if (call.asked_again_in !== undefined) {
    const mail = call.approvers === 'owner' ? '' : ' Its approvers are sent a new mail, with the link that decides it.';
    const detail = `Its facts or its gate changed before it could run, so it was asked again in a new request.${mail}`;
    return { tone: 'quiet', title: 'Approved, then asked again', detail };
  }
  if (call.result === 'denied') {
    const detail = 'It was checked again just before it would have started, and was denied then.';
    return { tone: 'bad', title: 'Approved, but not run', detail };
  }
  if (call.result === 'expired') {
    return { tone: 'quiet', title: 'Approved, but not run', detail: 'Whoever asked did not use the approval in time.' };
  }
  if (call.result === 'unreported' || (isGate && call.result === 'running')) {
    return {
      tone: 'good',
      title: 'Approved and used',
      detail: 'Whoever asked went ahead, and has reported no result.',
    };
  }
  if (call.exit_code !== undefined) {
    const detail = `The command ran, and ended with exit code ${call.exit_code}.`;
    return { tone: 'bad', title: 'Approved, but it failed', detail };
  }
  if (call.result === 'ok') return { tone: 'good', title: 'Approved and ran' };
  if (call.result === 'error') {
    return { tone: 'bad', title: 'Approved, but it failed', detail: 'The person who asked can see the error.' };
  }
  if (call.result === 'unknown' || (call.result === 'running' && hasEnded)) {
    const detail = 'It started and did not report back. Check whether it took effect before anyone tries again.';
    return { tone: 'warn', title: 'Approved, outcome unknown', detail };
  }
  if (call.result === 'running') return { tone: 'good', title: 'Approved and running', underWay: true };
  if (call.result !== undefined || hasEnded) {
    return { tone: 'quiet', title: 'Approved, but not run', detail: 'It was stopped before it could start.' };
  }
  const detail = request.run_status === 'running' ? undefined : 'It runs once the rest of the request is decided.';
  return { tone: 'good', title: 'Approved, not yet run', detail, underWay: true };
}

export function statusLabelOf(request: RequestView, call: CallView, now: number): StatusLabel {
  switch (statusOf(call, now)) {
    case 'approved':
      return afterApproval(request, call);
    case 'denied':
      return { tone: 'bad', title: 'Denied', detail: 'It will not go ahead.' };
    case 'expired':
      return {
        tone: 'quiet',
        title: 'Expired',
        detail: 'It was not approved in time, which counts as a denial.',
        endedAt: call.expires_at,
      };
    case 'cancelled':
      return {
        tone: 'quiet',
        title: 'Cancelled',
        detail: 'The request ended before this was decided. It did not run.',
        endedAt: call.cancelled_at,
      };
    case 'pending': {
      if (call.can_decide) return { tone: 'open', title: 'Needs your decision' };
      const missing = count(call.quorum - call.votes.length, call.votes.length > 0 ? 'more approval' : 'approval');
      return { tone: 'warn', title: `Waiting for ${missing}` };
    }
  }
}
