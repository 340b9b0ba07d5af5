import { DEFAULT_TOOL_TIMEOUT_SECONDS, type Tool } from '../../core/agent/tool.js';
import { codeOf, messageOf, messageWithCauses } from '../../core/base/errors.js';
import { isoTime } from '../../core/base/ids.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { reviveArgs } from '../../core/journal/args.js';
import type { CallResult, CallStarted, Effects } from '../../core/journal/events.js';
import { unknownOutcome } from '../../core/journal/results.js';
import type { Call } from '../../core/journal/run.js';
import { isShared, type Scopes } from '../../core/journal/state.js';
import { ifStillOpen } from '../steps/open-session.js';
import { type CallContext, executingContext } from './context.js';
import type { RunPlan } from './plan.js';
import { readReturn, storeReturn } from './result.js';
import type { StepContext } from './scene.js';
import { runUserCode } from './user-code.js';

/** How far two functions' clocks are allowed to differ. */
export const CLOCK_SKEW_MS = 5_000;

type Attempt = { readonly ctx: CallContext; readonly returned: unknown } | { readonly result: CallResult };

export interface Claimable {
  readonly plan: RunPlan;
  isUnchanged(): boolean;
}

export function timeoutOf(tool: Tool): number {
  return tool.timeoutSeconds ?? DEFAULT_TOOL_TIMEOUT_SECONDS;
}

/** Gives an open call its result, if `isUnchanged` still holds. */
export async function finishCall(
  step: StepContext,
  call: Call,
  result: CallResult & Effects,
  isUnchanged: () => boolean,
): Promise<boolean> {
  const event = { type: 'call_finished', run: step.run.seq, call: call.id, name: call.name, ...result } as const;
  return (await step.journal.commit(() => (isUnchanged() ? event : undefined))) !== undefined;
}

/** For the audit trail alone: the model already has another result for this call. */
function noteLateResult({ services, run }: StepContext, call: Call, attempt: Attempt): Promise<void> {
  const result: CallResult =
    'result' in attempt
      ? attempt.result
      : { status: 'ok', value: clip(readReturn(attempt.returned).text, LIMITS.inlineResultChars) };
  const position = { sessionId: run.sessionId, seq: run.turn?.seq ?? run.seq };
  return services.journals.note(position, {
    type: 'late_result',
    run: run.seq,
    call: call.id,
    name: call.name,
    ...result,
  });
}

async function runTool(step: StepContext, { parsedCall, clearance }: RunPlan, scopes: Scopes): Promise<Attempt> {
  const { call, tool, args } = parsedCall;
  const { stopped, telemetry } = step.services;
  const work = async (signal: AbortSignal): Promise<Attempt> => {
    const ctx = executingContext(step, call, scopes, signal, clearance);
    let attempt: Attempt;
    try {
      attempt = { ctx, returned: await tool.execute(reviveArgs(args), ctx) };
    } catch (error) {
      const reason = clip(messageWithCauses(error), LIMITS.reasonChars);
      // A tool that was cut short by the process stopping may have taken effect before it threw.
      const isUnknown = codeOf(error) === 'outcome_unknown' || stopped?.aborted;
      attempt = { result: isUnknown ? unknownOutcome(reason) : { status: 'error', reason } };
    }
    if (signal.aborted && !stopped?.aborted) {
      noteLateResult(step, call, attempt).catch((error) => telemetry.problem('A late result was not recorded', error));
    }
    return attempt;
  };
  // A refund can succeed and still time out, so a timeout is no error that the model might simply retry.
  return runUserCode(step.services, timeoutOf(tool), work).catch((error) => ({
    result: unknownOutcome(`${tool.name} ${messageOf(error)}, and may still be running`),
  }));
}

async function record(step: StepContext, call: Call, attempt: Attempt): Promise<void> {
  const isOpen = (): boolean => ifStillOpen(step.journal, step.run) !== undefined && !call.result;
  // Shared state is written ahead of the result, so look first whether the run was cancelled meanwhile.
  if ('ctx' in attempt && attempt.ctx.state.changes()?.some(([key]) => isShared(key))) await step.journal.refresh();
  if (isOpen()) {
    const result = 'result' in attempt ? attempt.result : await storeReturn(step, call, attempt.ctx, attempt.returned);
    if (await finishCall(step, call, result, isOpen)) return;
  }
  await noteLateResult(step, call, attempt);
}

/** Stores that a call starts, unless another attempt got there first. It is never taken back: the tool may have run. */
async function claimCall(
  { services, journal, run }: StepContext,
  { plan, isUnchanged }: Claimable,
  deadline: number,
): Promise<boolean> {
  const { call, tool, args } = plan.parsedCall;
  const end = Number.isFinite(deadline) ? deadline : services.clock.now() + timeoutOf(tool) * 1000;
  const claim: CallStarted = {
    type: 'call_started',
    run: run.seq,
    call: call.id,
    name: call.name,
    ...args,
    lease_until: isoTime(end + CLOCK_SKEW_MS),
    approval: plan.clearance,
  };
  return (await journal.commit(() => (isUnchanged() ? claim : undefined))) !== undefined;
}

/** Deleting a session frees its places in the journal, so a slow claim can win one that was taken long before. */
async function isOpenAfterClaim({ journal, run }: StepContext): Promise<boolean> {
  return ifStillOpen(await journal.refresh(), run) !== undefined;
}

/** Claims the calls in order, runs those it won side by side, and records their results in order. */
export async function executeCalls(step: StepContext, calls: readonly Claimable[], deadline: number): Promise<void> {
  const scopes = await calls[0]?.plan.parsedCall.scopes();
  const won: RunPlan[] = [];
  for (const call of calls) {
    if (!(await claimCall(step, call, deadline))) break;
    won.push(call.plan);
  }
  if (!scopes || won.length === 0 || !(await isOpenAfterClaim(step))) return;
  const running = won.map((plan) => ({ call: plan.parsedCall.call, attempt: runTool(step, plan, scopes) }));
  for (const { call, attempt } of running) await record(step, call, await attempt);
}
