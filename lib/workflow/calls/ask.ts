import type { Facts } from '../../core/agent/facts.js';
import type { GateOptions } from '../../core/agent/gate.js';
import { postponed, type Terms, termsOf } from '../../core/approval/terms.js';
import { requestIdOf } from '../../core/base/ids.js';
import { jsonBytes, sameJson } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { ApprovalRequested, AskedCall } from '../../core/journal/events.js';
import { openCalls } from '../../core/journal/run.js';
import { addToInboxes } from '../approvals/inbox-rows.js';
import { watchCall } from './claim.js';
import { previewOf, type Rehearsal, readFacts, unreadableFacts } from './evidence.js';
import { finishCall } from './execute.js';
import type { ParsedCall } from './gating.js';
import { type AskPlan, planCall, repeatWarning } from './plan.js';
import type { AskAgainPlan } from './recheck.js';
import type { StepContext } from './scene.js';

export const PROMPT_EXCERPT_CHARS = 2_000;

/** Puts calls to people, unless `isUnchanged` says that another attempt got there first. */
export async function openRequest(
  { services, journal, run }: StepContext,
  calls: AskedCall[],
  isUnchanged: () => boolean,
): Promise<void> {
  const event: ApprovalRequested = {
    type: 'approval_requested',
    run: run.seq,
    agent: run.agent,
    requester: run.requester,
    run_started_at: run.startedAt,
    prompt: clip(run.prompt, PROMPT_EXCERPT_CHARS),
    usage: run.usage,
    calls,
  };
  const groups = calls.map((call) => call.approvers);
  await journal.commit(
    () => (isUnchanged() ? event : undefined),
    ({ seq, at }) => addToInboxes(services.records, run, requestIdOf(run.sessionId, seq), groups, at),
  );
}

function termsFor({ services, run }: StepContext, { node }: ParsedCall, options: GateOptions, now: number): Terms {
  const timeout = options.timeoutSeconds ?? node.approvalTimeoutSeconds;
  return termsOf(services.directory, options, run.requester, now, now + timeout * 1000);
}

/** Opens one request for `first` and the gated calls after it, as many as fit. */
export async function askPeople(step: StepContext, first: AskPlan, isFirstUnchanged: () => boolean): Promise<void> {
  const { services, run } = step;
  const later = await Promise.all(
    openCalls(run)
      .filter((call) => call !== first.parsedCall.call && !call.approval && !call.started)
      .map(async (call) => ({ isUnchanged: watchCall(step, call), plan: await planCall(step, call) })),
  );
  const asked: { isUnchanged: () => boolean; plan: AskPlan; facts?: Facts; before?: Rehearsal }[] = [];
  const lookUntil = services.clock.now() + LIMITS.hookSeconds * 1000;
  let rehearsal: Rehearsal | undefined;
  let bytes = 0;
  for (const { isUnchanged, plan } of [{ isUnchanged: isFirstUnchanged, plan: first }, ...later]) {
    if (plan.kind !== 'ask') continue;
    // Facts are read one call after another, so slow ones could otherwise outlast this step at every attempt.
    if (plan !== first && plan.parsedCall.tool.facts && services.clock.now() > lookUntil) break;
    const read = await readFacts(step, plan.parsedCall, rehearsal);
    if (!read && plan === first) {
      const result = { status: 'error', reason: unreadableFacts(plan.parsedCall), gated: true } as const;
      await finishCall(step, plan.parsedCall.call, result, isUnchanged);
      return;
    }
    bytes += jsonBytes([plan.parsedCall.args, read?.facts]);
    if (!read || (plan !== first && bytes > LIMITS.requestArgumentBytes)) break;
    asked.push({ isUnchanged, plan, facts: read.facts, before: rehearsal });
    rehearsal = read.rehearsal;
  }
  const previewChars = Math.floor(LIMITS.requestPreviewChars / asked.length);
  const previews = await Promise.all(
    asked.map(({ plan, before }) => previewOf(step, plan.parsedCall, previewChars, before)),
  );
  const now = services.clock.now();
  const calls = asked.map(
    ({ plan: { parsedCall, input, options }, facts }, index): AskedCall => ({
      id: parsedCall.call.id,
      name: parsedCall.call.name,
      ...parsedCall.args,
      input: sameJson(input, parsedCall.args.args) ? undefined : input,
      ...previews[index],
      facts,
      warning: repeatWarning(step, parsedCall, input),
      ...termsFor(step, parsedCall, options, now),
    }),
  );
  await openRequest(step, calls, () => asked.every(({ isUnchanged }) => isUnchanged()));
}

/**
 * Puts an approved call to people again, alone. The approved calls after it are checked in their turn: this one may
 * move their facts once more, and each asking counts against a call's limit.
 */
export async function askAgain(step: StepContext, plan: AskAgainPlan, isUnchanged: () => boolean): Promise<void> {
  const { parsedCall, approval, cause, facts, options } = plan;
  const { asked } = approval;
  const { preview, preview_format } = await previewOf(step, parsedCall, LIMITS.requestPreviewChars);
  const now = step.services.clock.now();
  const sinceAsked = now - Date.parse(approval.requestedAt);
  const call: AskedCall = {
    ...asked,
    id: parsedCall.call.id,
    preview,
    preview_format,
    facts,
    again: { cause, request: approval.request, facts: asked.facts },
    warning: repeatWarning(step, parsedCall, asked.input ?? asked.args),
    ...(options ? termsFor(step, parsedCall, options, now) : postponed(asked, sinceAsked)),
  };
  await openRequest(step, [call], isUnchanged);
}
