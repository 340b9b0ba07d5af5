import type { Facts } from '../../core/agent/facts.js';
import type { GateOptions } from '../../core/agent/gate.js';
import { specOf } from '../../core/agent/tool-spec.js';
import { conversationOf } from '../../core/approval/conversation.js';
import { joinedTerms, postponed, type Terms, termsOf } from '../../core/approval/terms.js';
import { requestIdOf } from '../../core/base/ids.js';
import { type JsonObject, jsonBytes, sameJson } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { ApprovalRequested, AskedAgain, AskedCall, BudgetUse } from '../../core/journal/events.js';
import type { CallApproval } from '../../core/journal/request.js';
import { addToInboxes } from '../approvals/inbox-rows.js';
import type { Charge } from './budgets.js';
import { repeatWarning } from './earlier-calls.js';
import { previewOf, type Rehearsal, readFacts, type StoredPreview, titlesOf, unreadableFacts } from './hooks.js';
import { finishCall } from './result.js';
import { marksOf, type ParsedCall, type StepContext, type Watched } from './step-context.js';

/* Writes the request that people decide: each call's arguments, preview, facts and terms. */

export const PROMPT_EXCERPT_CHARS = 2_000;

export interface AskPlan {
  readonly kind: 'ask';
  readonly parsedCall: ParsedCall;
  /** The arguments as the model wrote them. */
  readonly input: JsonObject;
  readonly options: GateOptions;
  readonly charges?: readonly Charge[];
  /** `options` are a budget's, and the tool's gate asks nobody. */
  readonly onlyExcess?: boolean;
}

export interface AskAgainPlan {
  readonly kind: 'ask-again';
  readonly parsedCall: ParsedCall;
  readonly approval: CallApproval;
  readonly cause: AskedAgain['cause'];
  readonly facts?: Facts;
  /** The gate's stricter options, or a budget's. Without any, the call keeps the terms of `approval`. */
  readonly options?: GateOptions;
  readonly charges?: readonly Charge[];
}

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
    explanation: clip(run.turn?.text?.trim() ?? '', PROMPT_EXCERPT_CHARS) || undefined,
    conversation:
      run.kind === 'agent' && calls.some((call) => call.show_conversation) ? conversationOf(journal.state) : undefined,
    usage: run.usage,
    calls,
    kind: run.kind === 'call' ? run.kind : undefined,
    outside_agent: run.isOutside || undefined,
    before_claim: run.claim && true,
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

/** Adds the call's budgets to its terms. An excess that the same group decides is asked in the same request. */
function withBudgets(
  step: StepContext,
  { parsedCall, charges }: AskPlan | AskAgainPlan,
  terms: Terms,
  now: number,
): Terms & Pick<AskedCall, 'budgets'> {
  let joined = terms;
  const budgets = charges?.map(({ use, isOver, over }): BudgetUse => {
    const overTerms = isOver && over ? termsFor(step, parsedCall, over, now) : undefined;
    if (overTerms?.approvers !== terms.approvers) return use;
    joined = joinedTerms(joined, overTerms);
    return { ...use, excess: true };
  });
  return Object.assign({}, joined, { budgets });
}

/** Adds what is made from the call as it will be shown: its titles, and the schema for its edit form. */
export function withLabels(step: StepContext, parsedCall: ParsedCall, call: AskedCall): AskedCall {
  const schema = call.allow_edit && step.run.kind !== 'gate' ? specOf(parsedCall.tool).parameters : undefined;
  const fits = schema && jsonBytes(schema) <= LIMITS.editSchemaBytes;
  return Object.assign({}, call, titlesOf(step, parsedCall, call), { schema: fits ? schema : undefined });
}

/** Opens one request for `first` and as many of the `later` calls as fit. */
export async function askPeople(step: StepContext, first: Watched<AskPlan>, later: Watched<AskPlan>[]): Promise<void> {
  const { services } = step;
  const asked: (Watched<AskPlan> & { facts?: Facts; preview?: StoredPreview; before?: Rehearsal })[] = [];
  const previewChars = Math.floor(LIMITS.requestPreviewChars / (1 + later.length));
  const lookUntil = services.clock.now() + LIMITS.hookSeconds * 1000;
  let rehearsal: Rehearsal | undefined;
  let bytes = 0;
  for (const { isUnchanged, plan } of [first, ...later]) {
    const isFirst = plan === first.plan;
    // Facts are read one call after another, so slow ones could otherwise outlast this step at every attempt.
    if (!isFirst && plan.parsedCall.tool.facts && services.clock.now() > lookUntil) break;
    const read = await readFacts(step, plan.parsedCall, rehearsal);
    if (!read && isFirst) {
      const result = {
        status: 'error',
        reason: unreadableFacts(plan.parsedCall),
        gated: true,
        ...marksOf(plan.parsedCall),
      } as const;
      await finishCall(step, plan.parsedCall.call, result, isUnchanged);
      return;
    }
    bytes += jsonBytes([
      plan.parsedCall.args,
      read?.facts,
      plan.options.allowEdit && specOf(plan.parsedCall.tool).parameters,
    ]);
    if (!read || (!isFirst && bytes > LIMITS.requestArgumentBytes)) break;
    // A call with facts gets its preview now, or many edits of one large file would each keep a copy of it for later.
    const forPreview = read.facts
      ? { preview: await previewOf(step, plan.parsedCall, previewChars, rehearsal) }
      : { before: rehearsal };
    asked.push({ isUnchanged, plan, facts: read.facts, ...forPreview });
    rehearsal = read.rehearsal;
  }
  const previews = await Promise.all(
    asked.map(({ plan, preview, before }) => preview ?? previewOf(step, plan.parsedCall, previewChars, before)),
  );
  const now = services.clock.now();
  const calls = asked.map(({ plan, facts }, index): AskedCall => {
    const { parsedCall, input, options } = plan;
    return withLabels(step, parsedCall, {
      id: parsedCall.call.id,
      name: parsedCall.call.name,
      ...parsedCall.args,
      input: sameJson(input, parsedCall.args.args) ? undefined : input,
      ...previews[index],
      facts,
      sensitive: marksOf(parsedCall).sensitive,
      warning: repeatWarning(step, parsedCall, input),
      only_excess: plan.onlyExcess,
      ...withBudgets(step, plan, termsFor(step, parsedCall, options, now), now),
    });
  });
  await openRequest(step, calls, () => asked.every(({ isUnchanged }) => isUnchanged()));
}

/**
 * Puts an approved call to people again, alone. The approved calls after it are checked in their turn: this one may
 * move their facts once more, and each asking counts against a call's limit.
 */
export async function askAgain(step: StepContext, { plan, isUnchanged }: Watched<AskAgainPlan>): Promise<void> {
  const { parsedCall, approval, cause, facts, options } = plan;
  const { asked } = approval;
  const { preview, preview_format } = await previewOf(step, parsedCall, LIMITS.requestPreviewChars);
  const now = step.services.clock.now();
  const sinceAsked = now - Date.parse(approval.requestedAt);
  const terms = options ? termsFor(step, parsedCall, options, now) : postponed(asked, sinceAsked);
  const sensitive = new Set([...(asked.sensitive ?? []), ...(marksOf(parsedCall).sensitive ?? [])]);
  const call: AskedCall = {
    ...asked,
    id: parsedCall.call.id,
    preview,
    preview_format,
    facts,
    again: { cause, request: approval.request, facts: asked.facts },
    warning: repeatWarning(step, parsedCall, asked.input ?? asked.args),
    // An edit may have added to the tool's paths.
    sensitive: sensitive.size > 0 ? [...sensitive] : undefined,
    only_excess: cause === 'budget' || (cause === 'facts' && asked.only_excess) || undefined,
    ...withBudgets(step, plan, terms, now),
  };
  await openRequest(step, [withLabels(step, parsedCall, call)], isUnchanged);
}
