import { type Access, escalatedTo } from './access.js';
import { isoTime } from './ids.js';
import { sameJson } from './json.js';
import type { Directory } from './people.js';
import { type ApprovalRequest, pendingTickets, type Ticket, versionsOf } from './request.js';
import { openRequestOf, type RunState } from './run.js';
import type { CallSummary, CallView, RequestView, Run } from './wire.js';

export function requesterName(directory: Directory, run: RunState): string {
  return directory.personOf(run.requester) ?? run.requester.principal ?? run.requester.id;
}

export function callSummary(ticket: Ticket, now: number): CallSummary {
  const { id, name, args, hint, facts, warning, approvers, quorum, expires_at } = ticket.asked;
  const { again } = ticket.original;
  const previous = versionsOf(ticket).at(-2)?.facts ?? again?.facts;
  return {
    id,
    name,
    args,
    status: ticket.status,
    hint,
    facts,
    previous_facts: sameJson(previous, facts) ? undefined : previous,
    asked_again: again?.cause,
    warning,
    approvers,
    escalated_to: escalatedTo(ticket, ticket.asked, now),
    quorum,
    votes: ticket.votes.map(({ by, approved, at, channel, reason }) => ({ by, approved, at, channel, reason })),
    expires_at,
    edited_by: ticket.edits.at(-1)?.by,
  };
}

export function callView(access: Access, ticket: Ticket): CallView {
  const { asked } = ticket;
  const canDecide = access.canDecide(ticket);
  const notReached = [...ticket.unreached.keys()].filter((person) => !ticket.votes.some(({ by }) => by === person));
  return {
    ...callSummary(ticket, access.now),
    preview: asked.preview,
    preview_format: asked.preview_format,
    input: asked.allow_edit ? asked.input : undefined,
    original_args: ticket.edits.length > 0 ? ticket.original.args : undefined,
    can_decide: canDecide,
    can_edit: canDecide && asked.allow_edit === true,
    can_remember: canDecide && asked.allow_remember === true,
    not_reached: notReached.length > 0 ? notReached : undefined,
    asked_again_in: ticket.askedAgainIn,
    result: ticket.status === 'approved' ? ticket.result : undefined,
  };
}

export function visibleCalls(access: Access, tickets: readonly Ticket[]): CallView[] {
  return tickets.filter((ticket) => access.maySee(ticket)).map((ticket) => callView(access, ticket));
}

/** The earliest deadline among the calls still open. */
export function expiresAt(request: ApprovalRequest): string {
  return isoTime(Math.min(...pendingTickets(request).map((ticket) => Date.parse(ticket.asked.expires_at))));
}

export function requestView(access: Access, request: ApprovalRequest, tickets = request.tickets): RequestView {
  const { run } = access;
  return {
    request_id: request.id,
    run_id: run.id,
    session_id: run.sessionId,
    agent: request.event.agent,
    requester: requesterName(access.directory, run),
    prompt: request.event.prompt,
    requested_at: request.event.at,
    run_status: run.end?.status ?? (openRequestOf(run) ? 'pending_approval' : 'running'),
    tools: visibleCalls(access, tickets),
  };
}

/** An approver who is not the owner gets the status and their own calls, and nothing the model or a tool said. */
export function runView(access: Access): Run {
  const { run, isOwner } = access;
  const { end } = run;
  const base = { run_id: run.id, session_id: run.sessionId, agent: run.agent, usage: isOwner ? run.usage : undefined };
  if (end?.status === 'complete') return { status: end.status, ...base, output: isOwner ? end.output : undefined };
  if (end?.status === 'failed') {
    const message = isOwner ? end.error.message : 'The run failed; its owner can see why';
    return { status: end.status, ...base, error: { code: end.error.code, message } };
  }
  if (end) {
    const started = (end.closed ?? []).filter(({ status }) => status === 'unknown');
    const started_calls = isOwner ? started.map(({ call, name }) => ({ id: call, name })) : undefined;
    return { status: end.status, ...base, started_calls };
  }
  const request = openRequestOf(run);
  if (!request) return { status: 'running', ...base };
  const tools = visibleCalls(access, pendingTickets(request));
  return { status: 'pending_approval', ...base, request_id: request.id, expires_at: expiresAt(request), tools };
}
