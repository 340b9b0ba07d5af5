import { maskArgs } from '../agent/sensitive.js';
import type { CallApproval, RequestState } from '../journal/request.js';
import type { CallSummary, CallView, RequestView } from '../wire/types.js';
import type { Access } from './access.js';
import { callView, requestView } from './views.js';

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
    votes: summary.votes.map(({ by, approved, at, channel }) => ({ by, approved, at, channel })),
    expires_at,
    edited_by,
  };
}

/** A request as a mail about `approvals` may show it. The prompt and the explanation go if any call of the request has sensitive arguments. */
export function mailedView(access: Access, request: RequestState, approvals: readonly CallApproval[]): RequestView {
  const tools = approvals.map((approval): CallView => {
    const view = callView(access, approval);
    const { can_decide, can_edit, can_remember } = view;
    return approval.asked.sensitive ? { ...maskedSummary(view, approval), can_decide, can_edit, can_remember } : view;
  });
  const view = requestView(access, request, []);
  const isMasked = request.approvals.some(({ asked }) => asked.sensitive);
  return { ...view, ...(isMasked && { prompt: '', explanation: undefined }), tools };
}
