import type { CallResult, CallStarted, Effects, JournalEvent, RunFinished, RunStarted, Stored } from './events.js';
import { runIdOf } from './ids.js';
import type { Json } from './json.js';
import { addUsage, type ModelCall, NO_USAGE, type Usage } from './model.js';
import type { Caller } from './people.js';
import { type ApprovalRequest, applyToRequest, isOpen, openRequest, pendingTickets, type Ticket } from './request.js';

export interface Call extends ModelCall {
  /** Its latest asking. */
  ticket?: Ticket;
  /** Askings that ended in an approval which no longer held when the call was about to run. */
  earlierTickets: readonly Ticket[];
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
  readonly requests: ApprovalRequest[];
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
          requests: [openRequest(sessionId, event)],
        };
  const { agent, prompt, at } = event;
  return { id: runIdOf(sessionId, known.seq), sessionId, agent, prompt, steps: 0, lastEventAt: at, ...known };
}

export function requestAt(run: RunState, seq: number): ApprovalRequest | undefined {
  return run.requests.findLast((request) => request.event.seq === seq);
}

/** The request that the run is waiting on. Only the newest can be open. */
export function openRequestOf(run: RunState): ApprovalRequest | undefined {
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
export function ticketsOf({ earlierTickets, ticket }: Call): readonly Ticket[] {
  return ticket ? [...earlierTickets, ticket] : [];
}

function markTicket(run: RunState, callId: string, result: Ticket['result']): void {
  const ticket =
    callById(run, callId)?.ticket ??
    (run.turn
      ? undefined
      : run.requests.flatMap(({ tickets }) => tickets).findLast(({ original }) => original.id === callId));
  if (ticket) ticket.result = result;
}

function finishCall(run: RunState, callId: string, result: CallResult & Effects): void {
  markTicket(run, callId, result.status);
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
        calls: event.calls.map((call) => ({ attempts: 0, earlierTickets: [], ...call })),
      };
      return;
    case 'approval_requested': {
      const request = openRequest(run.sessionId, event);
      run.requests.push(request);
      for (const ticket of request.tickets) {
        const { id, again } = ticket.original;
        const earlier = again && requestAt(run, again.request)?.tickets.find(({ original }) => original.id === id);
        if (earlier) earlier.askedAgainIn = request.id;
        const call = callById(run, id);
        if (call && earlier) call.earlierTickets = [...call.earlierTickets, earlier];
        if (call) call.ticket = ticket;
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
      markTicket(run, event.call, 'running');
      const call = callById(run, event.call);
      if (call) Object.assign(call, { started: event, attempts: call.attempts + 1 });
      return;
    }
    case 'call_finished':
      finishCall(run, event.call, event);
      if (run.turn?.calls.every((call) => call.result)) completeTurn(run, run.turn.calls);
      return;
    case 'run_finished':
      for (const ticket of run.requests.flatMap(pendingTickets)) ticket.status = 'cancelled';
      for (const closed of event.closed ?? []) finishCall(run, closed.call, closed);
      Object.assign(run, { end: event, agent: event.agent, usage: event.usage });
      return;
  }
}
