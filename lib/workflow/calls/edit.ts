import { pathsAfterEdit } from '../../core/agent/sensitive.js';
import { specOf } from '../../core/agent/tool-spec.js';
import { findUnknownKey } from '../../core/approval/edits.js';
import { termsOf } from '../../core/approval/terms.js';
import { describe, messageOf } from '../../core/base/errors.js';
import { positionOf } from '../../core/base/ids.js';
import { sameJson } from '../../core/base/json.js';
import { LIMITS } from '../../core/base/limits.js';
import type { AskedCall } from '../../core/journal/events.js';
import type { CallApproval, RequestState } from '../../core/journal/request.js';
import { callById, openRequestOf } from '../../core/journal/run.js';
import { openRunOf } from '../../core/journal/session.js';
import type { EditAnswer, EditQuery, ToolServices } from '../services.js';
import { withLabels } from './ask.js';
import { lookAtBudgets } from './budgets.js';
import { repeatWarning } from './earlier-calls.js';
import { gateCall, parseInput, previewOf, type Rehearsal, readFacts, unreadableFacts } from './hooks.js';
import { type ParsedCall, parsedCallOf, type StepContext } from './step-context.js';
import { findCallTool } from './toolsets.js';

const CLOSED: EditAnswer = { kind: 'invalid', reason: 'The call is no longer open; read the request again' };

/** The state and files as if the calls before `approval` had run, leaving out those that will not. */
async function rehearseUpTo(
  step: StepContext,
  request: RequestState,
  approval: CallApproval,
): Promise<Rehearsal | undefined> {
  let rehearsal: Rehearsal | undefined;
  for (const { original, asked, status } of request.approvals.slice(0, request.approvals.indexOf(approval))) {
    const call = callById(step.run, original.id);
    if (!call || !asked.facts || (status !== 'pending' && status !== 'approved')) continue;
    const found = await findCallTool(step, call);
    if (typeof found === 'string') continue;
    rehearsal = (await readFacts(step, parsedCallOf(step, call, found, asked), rehearsal))?.rehearsal ?? rehearsal;
  }
  return rehearsal;
}

async function checkToolEdit(
  step: StepContext,
  request: RequestState,
  approval: CallApproval,
  input: EditQuery['input'],
): Promise<EditAnswer> {
  const { services, run } = step;
  const call = callById(run, approval.original.id);
  if (!call) return CLOSED;
  const found = await findCallTool(step, call);
  if (typeof found === 'string') return { kind: 'invalid', reason: found };
  const unknown = findUnknownKey(input, specOf(found.tool).parameters, approval.asked);
  if (unknown) {
    const expected = unknown.expected.length > 0 ? `one of ${unknown.expected.join(', ')}` : 'none there';
    return {
      kind: 'invalid',
      reason: `The edit has the key ${describe(unknown.path)}; expected ${expected}; correct or remove it`,
    };
  }
  let parsedCall: ParsedCall;
  try {
    parsedCall = await parseInput(step, call, found, input);
  } catch (error) {
    return { kind: 'invalid', reason: messageOf(error) };
  }
  const gateResult = await gateCall(step, parsedCall);
  if (gateResult.kind === 'deny') return { kind: 'denied', reason: gateResult.reason };
  // An edit voids any approval of an excess. If the new amount passes a budget too, that is asked afterwards.
  const charges = await lookAtBudgets(step, parsedCall, []);
  if (!Array.isArray(charges)) return { kind: 'denied', reason: charges.reason ?? '' };
  const old = approval.asked;
  // Where the gate asks nobody about the new arguments, the editor's own vote settles the call.
  let terms: Partial<AskedCall> = { quorum: 1 };
  if (gateResult.kind === 'ask') {
    // An edit never buys more time, and reminders and escalation still count from the request.
    const timeout = gateResult.options.timeoutSeconds ?? found.node.approvalTimeoutSeconds;
    const deadline = Math.min(Date.parse(old.expires_at), services.clock.now() + timeout * 1000);
    terms = termsOf(services.directory, gateResult.options, run.requester, Date.parse(request.event.at), deadline);
  }
  const previewChars = Math.floor(LIMITS.requestPreviewChars / request.approvals.length);
  const before = await rehearseUpTo(step, request, approval);
  const [read, { preview, preview_format }] = await Promise.all([
    readFacts(step, parsedCall, before),
    previewOf(step, parsedCall, previewChars, before),
  ]);
  if (!read) return { kind: 'invalid', reason: unreadableFacts(parsedCall) };
  const edited: AskedCall = {
    ...old,
    ...terms,
    ...parsedCall.args,
    input: sameJson(input, parsedCall.args.args) ? undefined : input,
    preview,
    preview_format,
    facts: read.facts,
    budgets: charges.length > 0 ? charges.map(({ use }) => use) : undefined,
    only_excess: undefined,
    sensitive: old.sensitive && pathsAfterEdit(old.sensitive, [old.args, old.input], parsedCall.args.args),
    warning: repeatWarning(step, parsedCall, input),
  };
  return { kind: 'accepted', call: withLabels(step, parsedCall, edited) };
}

/** Parses and gates edited arguments, and stores nothing. It runs user code, so the API asks the tools' function. */
export async function checkEdit(services: ToolServices, { requestId, callId, input }: EditQuery): Promise<EditAnswer> {
  const journal = await services.journals.session(positionOf('req', requestId).sessionId);
  const run = openRunOf(journal.state);
  const request = run && openRequestOf(run);
  const approval = request?.id === requestId && request.approvals.find(({ asked }) => asked.id === callId);
  if (!run || !request || !approval) return CLOSED;
  return checkToolEdit({ services, journal, run, deadline: Number.POSITIVE_INFINITY }, request, approval, input);
}
