import { type ApproverDirectory, callerName, OWNER } from '../agent/people.js';
import { isoTime } from '../base/ids.js';
import { sameJson } from '../base/json.js';
import type { AskedCall } from '../journal/events.js';
import { type CallApproval, pendingApprovals, type RequestState, versionsOf } from '../journal/request.js';
import { type ClaimState, openRequestOf, type PartialRun } from '../journal/run.js';
import type { CallSummary, CallView, ClaimView, RequestView, Run, VoteView } from '../wire/types.js';
import { type Access, escalatedTo } from './access.js';
import { customerCall, customerRequest, customerRun } from './customer-view.js';

export function requesterName(directory: ApproverDirectory, run: PartialRun): string {
  return directory.personOf(run.requester) ?? callerName(run.requester);
}

function voteView({ by, approved, at, channel, reason }: VoteView): VoteView {
  return { by, approved, at, channel, reason };
}

export function callSummary(approval: CallApproval, now: number): CallSummary {
  const { id, name, title, args, hint, facts, warning, approvers, quorum, require_sign_in, expires_at } =
    approval.asked;
  const { again } = approval.original;
  const previous = versionsOf(approval).at(-2)?.facts ?? again?.facts;
  return {
    id,
    name,
    title,
    args,
    status: approval.status,
    hint,
    facts,
    previous_facts: sameJson(previous, facts) ? undefined : previous,
    asked_again: again?.cause,
    budgets: approval.asked.budgets?.map(({ key: _key, ...budget }) => budget),
    warning,
    approvers,
    escalated_to: escalatedTo(approval, approval.asked, now),
    quorum,
    require_sign_in,
    votes: approval.votes.map(voteView),
    expires_at,
    edited_by: approval.edits.at(-1)?.by,
  };
}

/** Each person's latest approval that an edit voided, unless they have voted again. */
function voidVotes({ edits, votes }: CallApproval): VoteView[] | undefined {
  const latest = new Map(edits.flatMap(({ voided = [] }) => voided).map((vote) => [vote.by, vote]));
  for (const { by } of votes) latest.delete(by);
  return latest.size > 0 ? [...latest.values()].map(voteView) : undefined;
}

/** "Always allow" works only where one approval is enough, from a member of the gate's own group, and never for an excess. */
function canRemember({ directory }: Access, asked: AskedCall, person?: string): boolean {
  const isMember = asked.approvers === OWNER || directory.includes(asked.approvers, person);
  return asked.allow_remember === true && asked.quorum === 1 && !asked.only_excess && isMember;
}

/** Whether the viewer could see the call if they signed in, but holds only a link. */
export function needsSignIn(access: Access, approval: CallApproval): boolean {
  return access.maySee(approval) && access.mustSignIn(approval.asked);
}

export function callView(access: Access, approval: CallApproval): CallView {
  const { asked } = approval;
  const canDecide = access.canDecide(approval);
  const notReached = [...approval.unreached.keys()].filter((person) => !approval.votes.some(({ by }) => by === person));
  // An edit may have lifted `requireSignIn`. What the call was before then stays hidden from a link.
  const hidesPast = versionsOf(approval).some((version) => access.mustSignIn(version));
  const summary = callSummary(approval, access.now);
  const view: CallView = Object.assign(summary, {
    previous_facts: hidesPast ? undefined : summary.previous_facts,
    preview: asked.preview,
    preview_format: asked.preview_format,
    input: asked.allow_edit ? asked.input : undefined,
    original_args: approval.edits.length > 0 && !hidesPast ? approval.original.args : undefined,
    edit_reason: approval.edits.at(-1)?.reason,
    void_votes: hidesPast ? undefined : voidVotes(approval),
    remembered_by: approval.votes.find(({ remember, by }) => remember && canRemember(access, asked, by))?.by,
    cancelled_at: approval.status === 'cancelled' ? access.run.end?.at : undefined,
    exit_code: approval.exitCode,
    schema: canDecide ? asked.schema : undefined,
    can_decide: canDecide,
    can_edit: canDecide && asked.allow_edit === true,
    can_remember: canDecide && canRemember(access, asked, access.viewer.person),
    not_reached: notReached.length > 0 ? notReached : undefined,
    asked_again_in: approval.askedAgainIn,
    result: approval.status === 'approved' ? approval.result : undefined,
  });
  return access.customer ? customerCall(view) : view;
}

export function visibleCalls(access: Access, approvals: readonly CallApproval[]): CallView[] {
  return approvals.filter((approval) => access.maySee(approval)).map((approval) => callView(access, approval));
}

/** The earliest deadline among the calls still open. */
export function expiresAt(request: RequestState): string {
  return isoTime(Math.min(...pendingApprovals(request).map((approval) => Date.parse(approval.asked.expires_at))));
}

export function requestView(access: Access, request: RequestState, approvals = request.approvals): RequestView {
  const { run, customer } = access;
  const view: RequestView = {
    request_id: request.id,
    run_id: run.id,
    session_id: run.sessionId,
    agent: request.event.agent,
    kind: run.kind,
    requester: requesterName(access.directory, run),
    prompt: request.event.prompt,
    explanation: request.event.explanation,
    requested_at: request.event.at,
    run_status: run.claim ? 'complete' : (run.end?.status ?? (openRequestOf(run) ? 'pending_approval' : 'running')),
    tools: visibleCalls(access, approvals),
  };
  return customer ? customerRequest(view, customer) : view;
}

function claimView({ started, result }: ClaimState, isOwner: boolean): ClaimView {
  const { status = 'running', value, reason } = result ?? {};
  return { status, claimed_at: started?.at, report_by: started?.lease_until, ...(isOwner && { value, reason }) };
}

/** An approver who is not the owner gets the status and their own calls, and nothing the model or a tool said. */
function staffRunView(access: Access): Run {
  const { run, isOwner } = access;
  const { end, claim } = run;
  const base = { run_id: run.id, session_id: run.sessionId, agent: run.agent, usage: isOwner ? run.usage : undefined };
  // The run stays open for its claim and its report. To callers it is complete, as every decided gate run is.
  if (claim) {
    const after =
      (claim.started ?? claim.result) ? { claim: claimView(claim, isOwner) } : { claim_by: claim.cleared.claim_by };
    return { status: 'complete', ...base, output: isOwner ? claim.cleared.output : undefined, ...after };
  }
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
  const tools = visibleCalls(access, pendingApprovals(request));
  return { status: 'pending_approval', ...base, request_id: request.id, expires_at: expiresAt(request), tools };
}

export function runView(access: Access): Run {
  const view = staffRunView(access);
  return access.customer ? customerRun(view, access.run) : view;
}
