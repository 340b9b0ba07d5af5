import { addUsage, type ModelCall, NO_USAGE, type Usage } from '../agent/model.js';
import type { Caller } from '../agent/people.js';
import { callIdOf, runIdOf } from '../base/ids.js';
import type { Json } from '../base/json.js';
import {
  type ApprovalRequested,
  type CallCleared,
  type CallResult,
  type CallStarted,
  type Effects,
  type GateRequest,
  type JournalEvent,
  type Reservation,
  type RunFinished,
  type RunKind,
  type RunStarted,
  runKindOf,
  type Stored,
} from './events.js';
import {
  applyToRequest,
  type CallApproval,
  exitCodeOf,
  foldRequest,
  isOpen,
  pendingApprovals,
  type RequestState,
} from './request.js';

/** How far a claimable gate run has come since its call was cleared. */
export interface ClaimState {
  readonly cleared: Pick<CallCleared, 'output' | 'claim_by'>;
  started?: Stored<CallStarted>;
  result?: CallResult;
}

/**
 * A run folded from one of its requests onward. That is enough to decide and to report, and it spares a decision the
 * reading of a long run. It knows nothing of earlier requests, or of calls that nobody was asked about.
 */
export interface PartialRun {
  readonly kind: RunKind;
  readonly id: string;
  readonly sessionId: string;
  readonly seq: number;
  readonly requester: Caller;
  /** The requester is an outside agent, which may never decide its own call. */
  readonly isOutside: boolean;
  readonly startedAt: string;
  readonly requests: RequestState[];
  /** Each call's latest approval, by the id that the model's reply gave the call. */
  readonly approvalByCall: Map<string, CallApproval>;
  agent: string;
  usage: Usage;
  claim?: ClaimState;
  end?: Stored<RunFinished>;
  lastEventAt: string;
}

/** A call that was proposed, and how far it has come. */
export interface Call extends ModelCall {
  /** Set once people have been asked about it. */
  approval?: CallApproval;
  /** Earlier approvals, which no longer held when the call was about to run. */
  earlierApprovals: readonly CallApproval[];
  /** What is being reserved for its claim. */
  reserving?: readonly Reservation[];
  /** All that has ever been noted in `reserving`. */
  reservations?: readonly Reservation[];
  started?: CallStarted;
  attempts: number;
  result?: CallResult & Effects;
}

/** One reply's calls, or the one call of a call run or a gate run. */
export interface Turn {
  readonly seq: number;
  readonly nonce: string;
  readonly calls: readonly Call[];
  /** What the model wrote beside the calls. */
  readonly text?: string;
}

interface WholeRun extends PartialRun {
  readonly prompt: string;
  /** The same call, made again, may still join this run. */
  isJoinable: boolean;
  readonly isStreamed: boolean;
  /** Model replies so far. */
  steps: number;
  /** Final answers that did not fit the agent's `output`. */
  corrections: number;
  /** What `maxTokens` counts for the replies that came with no usage. */
  estimatedTokens: number;
  /** The agents that have replied. */
  readonly agents: Set<string>;
  turn?: Turn;
  /** Set once a turn in which a tool skipped summarization has all its results. */
  final?: { readonly output: Json };
}

/** A run folded from its start. Only such a run can be moved on or ended. */
export type RunState = WholeRun &
  ({ readonly kind: 'agent' | 'call' } | { readonly kind: 'gate'; readonly gate: GateRequest });

function turnOf({ seq, nonce }: JournalEvent, calls: readonly ModelCall[], text?: string): Turn {
  return { seq, nonce, text, calls: calls.map((call) => ({ attempts: 0, earlierApprovals: [], ...call })) };
}

export function beginRun(sessionId: string, event: Stored<RunStarted>): RunState {
  const { seq, by, at, agent, prompt, gate, call } = event;
  const proposed = gate ?? call;
  return {
    id: runIdOf(sessionId, seq),
    sessionId,
    seq,
    requester: by,
    isOutside: Boolean(call ?? gate?.outside_agent),
    startedAt: at,
    requests: [],
    approvalByCall: new Map(),
    agent,
    usage: NO_USAGE,
    lastEventAt: at,
    prompt,
    steps: 0,
    corrections: 0,
    estimatedTokens: 0,
    agents: new Set(),
    isJoinable: event.joinable === true,
    isStreamed: event.streamed === true,
    turn:
      proposed &&
      turnOf(event, [{ id: callIdOf(seq, 0), name: proposed.name, arguments: JSON.stringify(proposed.args) }]),
    ...(gate ? { kind: 'gate', gate } : { kind: call ? 'call' : 'agent' }),
  };
}

export function beginPartialRun(sessionId: string, event: Stored<ApprovalRequested>): PartialRun {
  const run: PartialRun = {
    kind: runKindOf(event),
    id: runIdOf(sessionId, event.run),
    sessionId,
    seq: event.run,
    requester: event.requester,
    isOutside: event.outside_agent === true,
    startedAt: event.run_started_at,
    requests: [],
    approvalByCall: new Map(),
    agent: event.agent,
    usage: event.usage,
    lastEventAt: event.at,
  };
  applyToPartialRun(run, event);
  return run;
}

export function requestAt(run: PartialRun, seq: number): RequestState | undefined {
  return run.requests.findLast((request) => request.event.seq === seq);
}

/** The request that the run is waiting on. Only the newest can be open. */
export function openRequestOf(run: PartialRun): RequestState | undefined {
  const request = run.requests.at(-1);
  return request && isOpen(request) ? request : undefined;
}

/** When the run stops waiting for its opener's claim or report. `undefined` if it waits for neither. */
export function claimDueAt({ claim, end }: PartialRun): number | undefined {
  return claim && !claim.result && !end ? Date.parse(claim.started?.lease_until ?? claim.cleared.claim_by) : undefined;
}

/** Whether the call of a gate run can be claimed at `now`. */
export function awaitsClaim(run: PartialRun, now: number): boolean {
  return !run.claim?.started && now < (claimDueAt(run) ?? now);
}

/** The one call that a call run or a gate run is for. An agent's run has none. */
export function ownCallOf(run: RunState): Call | undefined {
  return run.kind === 'agent' ? undefined : run.turn?.calls[0];
}

export function openCalls(run: RunState): Call[] {
  return run.turn?.calls.filter((call) => !call.result) ?? [];
}

export function needsModel(run: RunState): boolean {
  return run.kind === 'agent' && !run.end && !run.final && openCalls(run).length === 0;
}

/** The text of the model's reply, if the event holds one. */
export function replyTextOf(event: JournalEvent): string | undefined {
  if (event.type === 'model_replied') return event.text;
  if (event.type !== 'run_finished' || event.status !== 'complete' || !event.reply) return undefined;
  return event.reply.text ?? String(event.output);
}

export function callById(run: RunState, id: string): Call | undefined {
  return run.turn?.calls.find((call) => call.id === id);
}

/** One approval for each time that people were asked about a call, oldest first. */
export function approvalsOf({ earlierApprovals, approval }: Call): readonly CallApproval[] {
  return approval ? [...earlierApprovals, approval] : [];
}

/**
 * The reservations that can no longer pay for an effect: those that no claim has named or still can, and those of a call
 * whose only attempt threw in time. Once a reservation is among them it stays so, whatever events follow.
 */
export function unusedReservations({ reservations = [], reserving, started, attempts, result }: Call): Reservation[] {
  const hasFailed = attempts === 1 && result?.status === 'error';
  const needed = started ? (hasFailed ? [] : started.reservations) : result ? [] : reserving;
  return reservations.filter(({ id }) => !needed?.some((each) => each.id === id));
}

function markResult(run: PartialRun, callId: string, result: CallResult | 'running'): void {
  const approval = run.approvalByCall.get(callId);
  if (approval) approval.result = result === 'running' ? result : result.status;
  if (approval && result !== 'running') approval.exitCode = exitCodeOf(approval, result);
  if (run.claim && result !== 'running') run.claim.result = result;
}

/** Applies one of the run's own events to its requests and its status. */
export function applyToPartialRun(run: PartialRun, event: JournalEvent): void {
  run.lastEventAt = event.at;
  switch (event.type) {
    case 'model_replied':
      run.agent = event.agent;
      run.usage = addUsage(run.usage, event.usage);
      return;
    case 'approval_requested': {
      const request = foldRequest(run.sessionId, event);
      run.requests.push(request);
      run.claim = undefined;
      for (const approval of request.approvals) {
        const earlier = run.approvalByCall.get(approval.original.id);
        if (earlier) earlier.askedAgainIn = request.id;
        run.approvalByCall.set(approval.original.id, approval);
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
    case 'call_cleared':
      run.claim = { cleared: event };
      return;
    case 'call_started':
      markResult(run, event.call, 'running');
      if (event.output) run.claim = { cleared: { output: event.output, claim_by: event.at } };
      if (run.claim) run.claim.started = event;
      return;
    case 'call_finished':
      markResult(run, event.call, event);
      return;
    case 'run_finished':
      for (const approval of run.requests.flatMap(pendingApprovals)) approval.status = 'cancelled';
      for (const closed of event.closed ?? []) markResult(run, closed.call, closed);
      Object.assign(run, { end: event, agent: event.agent, usage: event.usage });
      return;
  }
}

function updateCall(run: RunState, id: string, change: (call: Call) => Partial<Call>): void {
  const call = callById(run, id);
  if (call) Object.assign(call, change(call));
}

/** Transfers and `skipSummarization` wait for the whole turn. Where several calls ask, the last one wins. */
function completeTurn(run: RunState, calls: readonly Call[]): void {
  for (const { result } of calls) {
    if (result?.transfer_to) run.agent = result.transfer_to;
    if (result?.final) run.final = { output: result.final.output ?? result.value ?? null };
  }
}

/** Applies one of the run's own events, to the calls of its current turn too. */
export function applyToRun(run: RunState, event: JournalEvent): void {
  applyToPartialRun(run, event);
  switch (event.type) {
    case 'model_replied':
      run.steps += 1;
      if (event.correction) run.corrections += 1;
      run.estimatedTokens += event.estimated_tokens ?? 0;
      run.agents.add(event.agent);
      run.turn = turnOf(event, event.calls, event.text);
      return;
    case 'approval_requested':
      for (const { id } of event.calls) {
        updateCall(run, id, (call) => ({
          earlierApprovals: approvalsOf(call),
          approval: run.approvalByCall.get(id),
          reserving: undefined,
        }));
      }
      return;
    case 'call_reserving':
      updateCall(run, event.call, (call) => ({
        reserving: event.reservations,
        reservations: [...(call.reservations ?? []), ...event.reservations],
      }));
      return;
    case 'call_started':
      updateCall(run, event.call, (call) => ({ started: event, attempts: call.attempts + 1 }));
      return;
    case 'call_finished':
      updateCall(run, event.call, () => ({ result: event }));
      if (run.kind === 'agent' && run.turn?.calls.every((call) => call.result)) completeTurn(run, run.turn.calls);
      return;
    case 'run_finished':
      for (const closed of event.closed ?? []) updateCall(run, closed.call, () => ({ result: closed }));
      return;
  }
}
