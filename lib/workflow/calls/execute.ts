import { reviveArgs } from '../../core/args.js';
import { codeOf, messageOf, messageWithCauses } from '../../core/errors.js';
import type { CallResult, CallStarted, Effects } from '../../core/events.js';
import { isoTime } from '../../core/ids.js';
import { clip, LIMITS } from '../../core/limits.js';
import { unknownOutcome } from '../../core/results.js';
import type { Call } from '../../core/run.js';
import { isShared, type Scopes } from '../../core/state.js';
import { DEFAULT_TOOL_TIMEOUT_SECONDS, type Tool } from '../../core/tool.js';
import { ownRun } from '../steps/open-session.js';
import { type CallContext, executingContext } from './context.js';
import { readReturn, storeReturn } from './outcome.js';
import type { RunPlan } from './plan.js';
import type { Scene } from './scene.js';
import { runUserCode } from './user-code.js';

/** How far two functions' clocks are allowed to differ. */
export const CLOCK_SKEW_MS = 5_000;

type Attempt = { readonly ctx: CallContext; readonly returned: unknown } | { readonly result: CallResult };

export interface Claimable {
  readonly plan: RunPlan;
  stands(): boolean;
}

export function timeoutOf(tool: Tool): number {
  return tool.timeoutSeconds ?? DEFAULT_TOOL_TIMEOUT_SECONDS;
}

/** Gives an open call its result, if `stands` still holds. */
export async function finishCall(
  scene: Scene,
  call: Call,
  result: CallResult & Effects,
  stands: () => boolean,
): Promise<boolean> {
  const event = { type: 'call_finished', run: scene.run.seq, call: call.id, name: call.name, ...result } as const;
  return (await scene.cursor.commit(() => (stands() ? event : undefined))) !== undefined;
}

/** For the audit trail alone: the model already has another result for this call. */
function noteLateResult({ services, run }: Scene, call: Call, attempt: Attempt): Promise<void> {
  const result: CallResult =
    'result' in attempt
      ? attempt.result
      : { status: 'ok', value: clip(readReturn(attempt.returned).text, LIMITS.inlineResultChars) };
  const position = { sessionId: run.sessionId, seq: run.turn?.seq ?? run.seq };
  return services.ledger.note(position, {
    type: 'late_result',
    run: run.seq,
    call: call.id,
    name: call.name,
    ...result,
  });
}

async function runTool(scene: Scene, { candidate, clearance }: RunPlan, scopes: Scopes): Promise<Attempt> {
  const { call, tool, args } = candidate;
  const { stopped, telemetry } = scene.services;
  const work = async (signal: AbortSignal): Promise<Attempt> => {
    const ctx = executingContext(scene, call, scopes, signal, clearance);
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
      noteLateResult(scene, call, attempt).catch((error) => telemetry.problem('A late result was not recorded', error));
    }
    return attempt;
  };
  // A refund can succeed and still time out, so a timeout is no error that the model might simply retry.
  return runUserCode(scene.services, timeoutOf(tool), work).catch((error) => ({
    result: unknownOutcome(`${tool.name} ${messageOf(error)}, and may still be running`),
  }));
}

async function record(scene: Scene, call: Call, attempt: Attempt): Promise<void> {
  const isOpen = (): boolean => ownRun(scene.cursor, scene.run) !== undefined && !call.result;
  // Shared state is written ahead of the result, so look first whether the run was cancelled meanwhile.
  if ('ctx' in attempt && attempt.ctx.state.changes()?.some(([key]) => isShared(key))) await scene.cursor.refresh();
  if (isOpen()) {
    const result = 'result' in attempt ? attempt.result : await storeReturn(scene, call, attempt.ctx, attempt.returned);
    if (await finishCall(scene, call, result, isOpen)) return;
  }
  await noteLateResult(scene, call, attempt);
}

/** Stores that a call starts, unless another attempt got there first. It is never taken back: the tool may have run. */
async function claimCall(
  { services, cursor, run }: Scene,
  { plan, stands }: Claimable,
  deadline: number,
): Promise<boolean> {
  const { call, tool, args } = plan.candidate;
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
  return (await cursor.commit(() => (stands() ? claim : undefined))) !== undefined;
}

/** Deleting a session frees its places in the journal, so a slow claim can win one that was taken long before. */
async function isOpenAfterClaim({ cursor, run }: Scene): Promise<boolean> {
  return ownRun(await cursor.refresh(), run) !== undefined;
}

/** Claims the calls in order, runs those it won side by side, and records their results in order. */
export async function executeCalls(scene: Scene, calls: readonly Claimable[], deadline: number): Promise<void> {
  const scopes = await calls[0]?.plan.candidate.scopes();
  const won: RunPlan[] = [];
  for (const call of calls) {
    if (!(await claimCall(scene, call, deadline))) break;
    won.push(call.plan);
  }
  if (!scopes || won.length === 0 || !(await isOpenAfterClaim(scene))) return;
  const running = won.map((plan) => ({ call: plan.candidate.call, attempt: runTool(scene, plan, scopes) }));
  for (const { call, attempt } of running) await record(scene, call, await attempt);
}
