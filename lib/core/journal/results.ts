import type { CallResult, Outcome, RunFinished } from './events.js';
import { type CallApproval, denialReason } from './request.js';
import { approvalsOf, type Call, openCalls, openRequestOf, type RunState } from './run.js';

export function unknownOutcome(cause: string): CallResult {
  return {
    status: 'unknown',
    reason: `${cause}. It may or may not have taken effect: check before repeating it, and tell the user.`,
  };
}

/** The result of a call that people did not approve. */
export function refusedResult(approval: CallApproval): CallResult {
  const reason = denialReason(approval);
  return approval.status === 'expired'
    ? { status: 'expired', reason }
    : { status: 'denied', reason, denied_by: 'people' };
}

/** A call's result as the model reads it. */
export function resultText(call: Call, result: CallResult): string {
  const edited = approvalsOf(call).some(({ edits }) => edits.length > 0) ? call.approval?.asked.args : undefined;
  const { status, value = null, reason, notes = [] } = result;
  if (status === 'ok' && !edited && notes.length === 0) {
    return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
  }
  const told = [...(edited ? ['A person edited the arguments; edited_arguments replaced yours.'] : []), ...notes];
  return JSON.stringify({
    status: status === 'unknown' ? 'outcome unknown' : status === 'expired' ? 'denied' : status,
    ...(status === 'ok' ? { result: value } : status === 'error' ? { error: reason } : { reason }),
    edited_arguments: edited,
    note: told.join(' ') || undefined,
  });
}

function closingResult(call: Call, cause: string): CallResult {
  if (call.started) return unknownOutcome(`The run ${cause} after this call started`);
  if (call.approval?.status === 'denied' || call.approval?.status === 'expired') return refusedResult(call.approval);
  return { status: 'skipped', reason: `Not run: the run ${cause} first.` };
}

/** The event that ends a run, with a result for each call still open. */
export function endRun(run: RunState, outcome: Outcome): RunFinished {
  const cause = outcome.status === 'cancelled' ? 'was cancelled' : 'failed';
  const closed = openCalls(run).map((call) => ({ call: call.id, name: call.name, ...closingResult(call, cause) }));
  const unused = openCalls(run).flatMap((call) => (call.started ? [] : (call.reservations ?? [])));
  return {
    type: 'run_finished',
    run: run.seq,
    ...outcome,
    agent: run.agent,
    usage: run.usage,
    request: openRequestOf(run)?.event.seq,
    give_back: unused.length > 0 ? unused : undefined,
    closed: closed.length > 0 ? closed : undefined,
  };
}
