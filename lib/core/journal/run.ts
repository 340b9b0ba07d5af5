import { addUsage, type ModelCall, NO_USAGE, type Usage } from '../agent/model.js';
import type { Caller } from '../agent/people.js';
import { runIdOf } from '../base/ids.js';
import type { Json } from '../base/json.js';
import type { CallResult, CallStarted, Effects, JournalEvent, RunFinished, RunStarted, Stored } from './events.js';
import {
  applyToRequest,
  type CallApproval,
  foldRequest,
  isOpen,
  pendingApprovals,
  type RequestState,
} from './request.js';

export interface Call extends ModelCall {
  /** Its latest asking. */
  approval?: CallApproval;
  /** Askings that ended in an approval which no longer held when the call was about to run. */
  earlierApprovals: readonly CallApproval[];
  started?: CallStarted;
  attempts: number;
  result?: CallResult & Effects;
}

/** One reply's calls. */
export interface Turn {
  readonly seq: number;
  readonly nonce: string;
  readonly calls: readonly Call[];
}

/**
 * One run, folded from its `run_started` or from one of its `approval_requested` events. In the second case it
 * knows nothing of what came before that request, which is enough to decide and to report.
 */
export interface RunState {
  readonly id: string;
  readonly sessionId: string;
  readonly seq: number;
  readonly requester: Caller;
  readonly startedAt: string;
  readonly prompt: string;
  readonly gate?: RunStarted['gate'];
  readonly requests: RequestState[];
  agent: string;
  /** Model replies so far. */
  steps: number;
  usage: Usage;
  turn?: Turn;
  /** Set once a turn in which a tool skipped summarization has all its results. */
  final?: { readonly output: Json };
  end?: Stored<RunFinished>;
  lastEventAt: string;
}

/** The run that `event` opens a view of, if it is one of the two kinds that do. */
export function beginRun(sessionId: string, event: JournalEvent): RunState | undefined {
  if (event.type !== 'run_started' && event.type !== 'approval_requested') return undefined;
  const known =
    event.type === 'run_started'
      ? { seq: event.seq, requester: event.by, startedAt: event.at, gate: event.gate, usage: NO_USAGE, requests: [] }
      : {
          seq: event.run,
          requester: event.requester,
          startedAt: event.run_started_at,
          usage: event.usage,
          requests: [foldRequest(sessionId, event)],
        };
  const { agent, prompt, at } = event;
  return { id: runIdOf(sessionId, known.seq), sessionId, agent, prompt, steps: 0, lastEventAt: at, ...known };
}

export function requestAt(run: RunState, seq: number): RequestState | undefined {
  return run.requests.findLast((request) => request.event.seq === seq);
}

/** The request that the run is waiting on. Only the newest can be open. */
export function openRequestOf(run: RunState): RequestState | undefined {
  const request = run.requests.at(-1);
  return request && isOpen(request) ? request : undefined;
}

export function openCalls(run: RunState): Call[] {
  return run.turn?.calls.filter((call) => !call.result) ?? [];
}

export function callById(run: RunState, id: string): Call | undefined {
  return run.turn?.calls.find((call) => call.id === id);
}

/** Each asking of a call, oldest first. */
export function approvalsOf({ earlierApprovals, approval }: Call): readonly CallApproval[] {
  return approval ? [...earlierApprovals, approval] : [];
}

function markResult(run: RunState, callId: string, result: CallApproval['result']): void {
  const approval =
    callById(run, callId)?.approval ??
    (run.turn
      ? undefined
      : run.requests.flatMap(({ approvals }) => approvals).findLast(({ original }) => original.id === callId));
  if (approval) approval.result = result;
}

function applyResult(run: RunState, callId: string, result: CallResult & Effects): void {
  markResult(run, callId, result.status);
  const call = callById(run, callId);
  if (call) call.result = result;
}

/** Transfers and `skipSummarization` wait for the whole turn. Where several calls ask, the last one wins. */
function completeTurn(run: RunState, calls: readonly Call[]): void {
  for (const { result } of calls) {
    if (result?.transfer_to) run.agent = result.transfer_to;
    if (result?.final) run.final = { output: result.final.output ?? result.value ?? null };
  }
}

/** Applies one of the run's own events. */
export function applyToRun(run: RunState, event: JournalEvent): void {
  run.lastEventAt = event.at;
  switch (event.type) {
    case 'model_replied':
      run.agent = event.agent;
      run.steps += 1;
      run.usage = addUsage(run.usage, event.usage);
      run.turn = {
        seq: event.seq,
        nonce: event.nonce,
        calls: event.calls.map((call) => ({ attempts: 0, earlierApprovals: [], ...call })),
      };
      return;
    case 'approval_requested': {
      const request = foldRequest(run.sessionId, event);
      run.requests.push(request);
      for (const approval of request.approvals) {
        const { id, again } = approval.original;
        const earlier = again && requestAt(run, again.request)?.approvals.find(({ original }) => original.id === id);
        if (earlier) earlier.askedAgainIn = request.id;
        const call = callById(run, id);
        if (call && earlier) call.earlierApprovals = [...call.earlierApprovals, earlier];
        if (call) call.approval = approval;
      }
      return;
    }
    case 'approval_decided':
    case 'approval_expired':
    case 'approval_notified':
    case 'approval_reminded':
    case 'approval_escalated': {
      const request = requestAt(run, event.request);
      if (request) applyToRequest(request, event);
      return;
    }
    case 'call_started': {
      markResult(run, event.call, 'running');
      const call = callById(run, event.call);
      if (call) Object.assign(call, { started: event, attempts: call.attempts + 1 });
      return;
    }
    case 'call_finished':
      applyResult(run, event.call, event);
      if (run.turn?.calls.every((call) => call.result)) completeTurn(run, run.turn.calls);
      return;
    case 'run_finished':
      for (const approval of run.requests.flatMap(pendingApprovals)) approval.status = 'cancelled';
      for (const closed of event.closed ?? []) applyResult(run, closed.call, closed);
      Object.assign(run, { end: event, agent: event.agent, usage: event.usage });
      return;
  }
}
