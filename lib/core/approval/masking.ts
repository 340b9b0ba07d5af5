import { maskArgs } from '../agent/sensitive.js';
import type { CallApproval, RequestState } from '../journal/request.js';
import type { CallSummary, CallView, RequestView, VoteView } from '../wire/types.js';
import type { Access } from './access.js';
import { callView, requestView } from './views.js';

function withoutReason({ by, approved, at, channel }: VoteView): VoteView {
  return { by, approved, at, channel };
}

/**
 * A call as mail and the shared channels may show it. For a tool with sensitive arguments, those are masked, and all
 * free text is left out, since any of it could quote them. Fields are listed one by one, so a new one starts out hidden.
 */
export function maskedSummary(summary: CallSummary, { asked }: CallApproval): CallSummary {
  if (!asked.sensitive) return summary;
  const { id, name, status, asked_again, warning, approvers, escalated_to, quorum, expires_at, edited_by } = summary;
  return {
    id,
    name,
    title: asked.masked_title,
    args: maskArgs(asked.args, asked.sensitive, asked.input),
    masked: true,
    status,
    asked_again,
    warning,
    approvers,
    escalated_to,
    quorum,
    require_sign_in: summary.require_sign_in,
    votes: summary.votes.map(withoutReason),
    expires_at,
    edited_by,
  };
}

/** A request as a mail about `approvals` may show it. The prompt and the explanation go if any call of the request has sensitive arguments. */
export function mailedView(access: Access, request: RequestState, approvals: readonly CallApproval[]): RequestView {
  const tools = approvals.map((approval): CallView => {
    const view = callView(access, approval);
    if (!approval.asked.sensitive) return view;
    const { can_decide, can_edit, can_remember } = view;
    const void_votes = view.void_votes?.map(withoutReason);
    return { ...maskedSummary(view, approval), void_votes, can_decide, can_edit, can_remember };
  });
  const view = requestView(access, request, []);
  const isMasked = request.approvals.some(({ asked }) => asked.sensitive);
  return { ...view, ...(isMasked && { prompt: '', explanation: undefined }), tools };
}
