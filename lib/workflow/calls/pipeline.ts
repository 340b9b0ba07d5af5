import type { GateOptions } from '../../core/agent/gate.js';
import { OWNER } from '../../core/agent/people.js';
import { DEFAULT_TOOL_TIMEOUT_SECONDS, type Tool } from '../../core/agent/tool.js';
import { gateOf } from '../../core/agent/tree.js';
import { needsPersonToRepeat } from '../../core/approval/terms.js';
import { CLOCK_SKEW_MS } from '../../core/base/clock.js';
import { messageOf, messageWithCauses, saysOutcomeUnknown } from '../../core/base/errors.js';
import { isoTime } from '../../core/base/ids.js';
import { type JsonObject, sameJson } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { readInput, reviveArgs } from '../../core/journal/args.js';
import type { AskedCall, CallResult, CallStarted, Clearance, Draft, GateRequest } from '../../core/journal/events.js';
import { type CallApproval, decidersOf } from '../../core/journal/request.js';
import { approvedOutput, endRun, refusedResult, unknownOutcome } from '../../core/journal/results.js';
import { approvalsOf, type Call, claimDueAt, openCalls } from '../../core/journal/run.js';
import { isShared, type Scopes } from '../../core/journal/state.js';
import { type AskAgainPlan, type AskPlan, askAgain, askPeople } from './ask.js';
import {
  type Charge,
  currentApprovals,
  giveBackUnused,
  lookAtBudgets,
  type Reserved,
  reserveAll,
  reserveCharges,
} from './budgets.js';
import { executingContext } from './context.js';
import {
  earlierDenial,
  hasNewDoubt,
  hasUnknownOutcome,
  isCustomersRepeat,
  rememberedApproval,
  termsForRepeat,
} from './earlier-calls.js';
import { askGate, askOrDeny, gateCall, gateFailure, parseInput, readFacts, unreadableFacts } from './hooks.js';
import { type Attempt, finishCall, noteLateResult, storeReturn } from './result.js';
import {
  isRunOpen,
  marksOf,
  type ParsedCall,
  parsedCallOf,
  type StepContext,
  type Watched,
  watchCall,
} from './step-context.js';
import { type FoundTool, findCallTool } from './toolsets.js';
import { runUserCode } from './user-code.js';

/*
 * One call's way from its proposal to its result, in the order of this file:
 *
 *   parse → gate → ask people → check again → reserve budget → claim → act → store the result
 *
 * `advanceCall` takes a call as far as it can go now. If people must be asked, the run pauses, and a later step brings
 * the call here again. Planning stores nothing, so two attempts at one step may both plan; only one wins each write.
 *
 * Every kind of run comes this way. The call of a gate run leaves at the claim, since the run's opener acts on it.
 */

/** Kept back from a tool's time, so that its result can still be written. */
const RESULT_MARGIN_MS = 5_000;
/** A tool that kills its process would otherwise be started for ever. */
const MOST_ATTEMPTS = 3;
const MOST_CONCURRENT_CALLS = 16;

interface RunPlan {
  readonly kind: 'run';
  readonly parsedCall: ParsedCall;
  /** What let a gated call through. */
  readonly clearance?: Clearance;
  /** The arguments as the model wrote them, unless people have been asked. */
  readonly input?: JsonObject;
  readonly charges?: readonly Charge[];
}

/** What happens to a call next: it runs, people are asked, or it gets a result without running. */
type Plan = RunPlan | AskPlan | AskAgainPlan | { readonly kind: 'finish'; readonly result: CallResult };

/**
 * Moves the run's first open call on. Returns false if its tool needs more time than this invocation has left.
 * `isFirst` says that the invocation has done nothing yet, so that a new one would have no more time.
 */
export async function advanceCall(step: StepContext, call: Call, isFirst: boolean): Promise<boolean> {
  const isUnchanged = watchCall(step, call);
  const plan = await planCall(step, call);
  if (plan.kind === 'finish') {
    await finishCall(step, call, plan.result, isUnchanged);
  } else if (plan.kind === 'ask') {
    await askPeople(step, { plan, isUnchanged }, await laterCallsToAsk(step, call));
  } else if (plan.kind === 'ask-again') {
    await askAgain(step, { plan, isUnchanged });
  } else if (step.run.kind === 'gate') {
    await leaveToOpener(step, step.run.gate, { plan, isUnchanged });
  } else if (hasTimeFor(step, plan)) {
    await runCalls(step, await withReadOnlyNeighbours(step, { plan, isUnchanged }));
  } else if (isFirst && !call.started) {
    const reason =
      `${call.name} did not run: its timeout of ${timeoutOf(plan.parsedCall.tool)} s does not fit the time that ` +
      "the tools' function has; raise the function's timeout or lower timeoutSeconds";
    await finishCall(step, call, { status: 'error', reason }, isUnchanged);
  } else {
    return false;
  }
  await giveBackUnused(step, call);
  return true;
}

/** Plans an open call whose request, if it has one, is settled, and whose lease, if it has one, is over. */
async function planCall(step: StepContext, call: Call): Promise<Plan> {
  const { approval, started } = call;
  if (approval && approval.status !== 'approved') return finish(refusedResult(approval));
  const found = await findCallTool(step, call);
  if (started) return planRestart(step, call, started, found);
  if (typeof found === 'string') return failed(found);
  if (approval)
    return applyBudgets(step, await checkAgain(step, parsedCallOf(step, call, found, approval.asked), approval));
  const plan = unlessBlocked(step, call, await applyBudgets(step, await parse(step, call, found)));
  return plan.kind === 'finish' ? finish({ ...plan.result, ...marksOf({ call, ...found }) }) : plan;
}

function finish(result: CallResult): Plan {
  return { kind: 'finish', result };
}

function failed(reason: string, gated?: boolean): Plan {
  return finish({ status: 'error', reason: clip(reason, LIMITS.reasonChars), gated });
}

function deniedByPolicy(reason: string): Plan {
  return finish({ status: 'denied', reason, denied_by: 'policy' });
}

/* Parse */

async function parse(step: StepContext, call: Call, found: FoundTool): Promise<Plan> {
  let input: JsonObject;
  let parsedCall: ParsedCall;
  try {
    input = readInput(call.arguments);
    parsedCall = await parseInput(step, call, found, input);
  } catch (error) {
    return failed(messageOf(error), marksOf({ call, ...found }).guarded);
  }
  return applyGate(step, parsedCall, input);
}

/* Gate */

async function applyGate(step: StepContext, parsedCall: ParsedCall, input: JsonObject): Promise<Plan> {
  const { node, tool } = parsedCall;
  const reason = earlierDenial(step, parsedCall, input);
  if (reason !== undefined) {
    const notes = ['The same call was already denied in this run, so nobody was asked again.'];
    return finish({ status: 'denied', reason, denied_by: 'repeat', notes });
  }
  const mayHaveRun = hasUnknownOutcome(step, parsedCall, input);
  let answer = await gateCall(step, parsedCall);
  if (mayHaveRun && needsPersonToRepeat(step.run.kind, answer.kind, gateOf(node, tool), tool)) {
    answer = askOrDeny(step, parsedCall, termsForRepeat(step));
    if (answer.kind === 'deny') {
      return deniedByPolicy(`The same call has an unknown outcome, so its repeat needs a person. ${answer.reason}`);
    }
  }
  switch (answer.kind) {
    case 'free':
      return { kind: 'run', parsedCall, input };
    case 'deny':
      return deniedByPolicy(answer.reason);
    case 'approve':
      return { kind: 'run', parsedCall, input, clearance: { by: 'policy', reason: answer.reason } };
    case 'ask': {
      const { options } = answer;
      const clearance = mayHaveRun ? undefined : rememberedApproval(step, parsedCall, options);
      return clearance ? { kind: 'run', parsedCall, input, clearance } : { kind: 'ask', parsedCall, input, options };
    }
  }
}

/** Whether a gated call is known not to have been approved and succeeded. */
function blocksLaterCalls({ approval, started, result }: Call): boolean {
  if (!result) return approval?.status === 'denied' || approval?.status === 'expired';
  return result.status !== 'ok' && Boolean(approval ?? started?.approval ?? result.denied_by ?? result.gated);
}

/** Skips a call that follows a gated one which did not succeed, since the model may have meant it to depend on that. */
function unlessBlocked({ run }: StepContext, call: Call, plan: Plan): Plan {
  const calls = run.turn?.calls ?? [];
  const earlier = calls.slice(0, calls.indexOf(call));
  const blocker = earlier.find(blocksLaterCalls);
  const waitedForPeople = earlier.some((each) => each.approval);
  // A call that only passes a budget is skipped wherever a smaller amount would be.
  const gateAsks = plan.kind === 'ask' && !plan.onlyExcess;
  if (!blocker || plan.kind === 'finish' || (gateAsks && !waitedForPeople)) return plan;
  const what =
    blocker.result?.status === 'error' || blocker.result?.status === 'unknown' ? 'did not succeed' : 'was not approved';
  return finish({ status: 'skipped', reason: `Not run, because the earlier call to ${blocker.name} ${what}.` });
}

/* Ask people. `ask.ts` writes the request, and the run pauses until it is settled. */

/**
 * The reply's other calls that need people, so that one request can hold them all. One that only passes a budget waits
 * for its turn, since the calls before it can have it skipped and can change what is spent.
 */
async function laterCallsToAsk(step: StepContext, first: Call): Promise<Watched<AskPlan>[]> {
  const planned = await Promise.all(
    openCalls(step.run)
      .filter((call) => call !== first && !call.approval && !call.started)
      .map(async (call) => ({ isUnchanged: watchCall(step, call), plan: await planCall(step, call) })),
  );
  return planned.flatMap(({ plan, isUnchanged }) =>
    plan.kind === 'ask' && !plan.onlyExcess ? [{ plan, isUnchanged }] : [],
  );
}

/* Check again */

/**
 * Checks an approved call just before it starts, since the world may have moved during the pause. A gate function can
 * now only deny it or name stricter terms, and facts that differ from those shown send it back to people. So does an
 * unknown outcome of the same call earlier in its request.
 */
async function checkAgain(step: StepContext, parsedCall: ParsedCall, latest: CallApproval): Promise<Plan> {
  const { call, node, tool } = parsedCall;
  // The approval that the gate asked for. Later ones can only be about an excess.
  const approval = approvalsOf(call).findLast(({ asked }) => !asked.only_excess) ?? latest;
  const { asked } = approval;
  const answer = typeof gateOf(node, tool) === 'function' ? await askGate(step, parsedCall) : undefined;
  if (answer?.kind === 'deny') return deniedByPolicy(answer.reason);
  // An approval of an excess does not stand in for a gate that fails.
  if (!answer && asked.only_excess && typeof gateOf(node, tool) === 'function') {
    return deniedByPolicy(gateFailure(parsedCall));
  }
  const options =
    answer?.kind === 'ask' && isStricter(step, answer.options, asked, parsedCall) ? answer.options : undefined;
  const stricter = options && askOrDeny(step, parsedCall, options);
  if (stricter?.kind === 'deny') return deniedByPolicy(stricter.reason);

  // A request that was stored without facts showed none, so there is nothing to compare.
  const read = asked.facts || options ? await readFacts(step, parsedCall) : {};
  if (!read) return failed(unreadableFacts(parsedCall));
  const haveMoved = asked.facts !== undefined && !sameJson(asked.facts, read.facts);
  const cause = options ? 'gate' : haveMoved ? 'facts' : hasNewDoubt(step, parsedCall, asked) && 'repeat';
  if (!cause) {
    const decided_by = [...new Set([approval, ...currentApprovals(call)].flatMap(decidersOf))];
    const clearance = { by: 'people', decided_by, request: latest.request } as const;
    return { kind: 'run', parsedCall, clearance };
  }
  // Asking again keeps the earlier terms, under which a customer would allow their own repeat.
  if (!options && asked.approvers === OWNER && isCustomersRepeat(step, parsedCall)) {
    const repeat = askOrDeny(step, parsedCall, { approvers: OWNER });
    if (repeat.kind === 'deny') return deniedByPolicy(repeat.reason);
  }
  if (!mayAskAgain(call)) {
    return deniedByPolicy(
      `${tool.name} was approved ${LIMITS.askingsPerCall} times, and each time a change made it need approval again`,
    );
  }
  return { kind: 'ask-again', parsedCall, approval, cause, facts: read.facts, options };
}

function isStricter(step: StepContext, options: GateOptions, asked: AskedCall, parsedCall: ParsedCall): boolean {
  // An approval of an excess is none for the gate, which so far has asked nobody.
  if (asked.only_excess) return !rememberedApproval(step, parsedCall, options);
  return step.services.directory.deciders(options) !== asked.approvers || (options.quorum ?? 1) > asked.quorum;
}

/** Askings about an excess are counted apart, so that they cannot use up those about facts and gates. */
function mayAskAgain(call: Call, forBudgets = 0): boolean {
  const askings = approvalsOf(call).filter(({ original }) => (original.again?.cause === 'budget') === forBudgets > 0);
  return askings.length < LIMITS.askingsPerCall * Math.max(forBudgets, 1);
}

/* Reserve budget. Looking comes first, also before people are asked, so that nobody approves what a limit denies. */

/** Adds the tool's budgets to a plan. They can deny the call or have people asked, and never let it through. */
async function applyBudgets(step: StepContext, plan: Plan): Promise<Plan> {
  if (plan.kind === 'finish' || !plan.parsedCall.tool.budgets?.length) return plan;
  const { parsedCall } = plan;
  const { call } = parsedCall;
  const charges = await lookAtBudgets(step, parsedCall, plan.kind === 'run' ? currentApprovals(call) : []);
  if (!Array.isArray(charges)) return finish(charges);
  const excesses = charges.flatMap(({ isOver, over, use }) =>
    isOver && over ? [{ options: over, name: use.name }] : [],
  );
  for (const { options, name } of excesses) {
    const answer = askOrDeny(step, parsedCall, options, true);
    if (answer.kind === 'deny')
      return finish({ status: 'denied', reason: answer.reason, denied_by: 'policy', budget: name });
  }
  const options = excesses[0]?.options;
  if (plan.kind !== 'run' || !options) return { ...plan, charges };
  const { approval } = call;
  if (!approval)
    return { kind: 'ask', parsedCall, input: plan.input ?? parsedCall.args.args, options, charges, onlyExcess: true };
  if (!mayAskAgain(call, charges.length))
    return deniedByPolicy(`The amount of ${call.name} changed each time that it was approved`);
  return { kind: 'ask-again', parsedCall, approval, cause: 'budget', facts: approval.asked.facts, options, charges };
}

/** Reserves what the call adds to its budgets. `undefined` if it may not be claimed on this plan. */
async function reserveBudgets(
  step: StepContext,
  { plan, isUnchanged }: Watched<RunPlan>,
): Promise<Reserved | undefined> {
  const { call } = plan.parsedCall;
  if (plan.charges) return reserveCharges(step, call, plan.charges, isUnchanged);
  // A call that starts again keeps its reservations, which must still fit at the later time.
  const reserved = await reserveAll(step, call.started?.reservations ?? []);
  if (!reserved) await finishCall(step, call, lostProcess(call), isUnchanged);
  return reserved;
}

/* Claim */

/** Who acts on a claimed call, and until when. */
type Lease = Pick<CallStarted, 'lease_until' | 'claimant' | 'report_optional' | 'output'>;

function lostProcess(call: Call): CallResult {
  return unknownOutcome(`The process running ${call.name} stopped before its result was stored`);
}

/** A call that was claimed and has no result lost its process. Only a tool that is safe to repeat starts again. */
function planRestart(step: StepContext, call: Call, started: CallStarted, found: FoundTool | string): Plan {
  const isRepeatable = typeof found !== 'string' && (found.tool.idempotent || found.tool.readOnly);
  if (!isRepeatable || call.attempts >= MOST_ATTEMPTS) {
    return finish(lostProcess(call));
  }
  return { kind: 'run', parsedCall: parsedCallOf(step, call, found, started), clearance: started.approval };
}

function timeoutOf(tool: Tool): number {
  return tool.timeoutSeconds ?? DEFAULT_TOOL_TIMEOUT_SECONDS;
}

function hasTimeFor({ services, deadline }: StepContext, { parsedCall }: RunPlan): boolean {
  return services.clock.now() + timeoutOf(parsedCall.tool) * 1000 + RESULT_MARGIN_MS <= deadline;
}

/** Whether a call may start beside the read-only ones before it, without seeing what they do or return. */
async function canJoin(step: StepContext, call: Call, group: readonly Watched<RunPlan>[]): Promise<boolean> {
  const found = await findCallTool(step, call);
  if (typeof found === 'string' || !found.tool.readOnly || found.tool.budgets?.length || call.started) return false;
  const gate = gateOf(found.node, found.tool);
  // A gate function and facts are asked again before the call, and must then see what the calls before it did.
  if (call.approval) return !call.approval.asked.facts && typeof gate !== 'function';
  return gate === false && group.every(({ plan }) => !plan.clearance);
}

async function withReadOnlyNeighbours(step: StepContext, first: Watched<RunPlan>): Promise<Watched<RunPlan>[]> {
  const group = [first];
  if (!first.plan.parsedCall.tool.readOnly) return group;
  const open = openCalls(step.run);
  for (const call of open.slice(open.indexOf(first.plan.parsedCall.call) + 1, MOST_CONCURRENT_CALLS)) {
    const isUnchanged = watchCall(step, call);
    const plan = (await canJoin(step, call, group)) ? await planCall(step, call) : undefined;
    if (plan?.kind !== 'run' || !hasTimeFor(step, plan)) break;
    group.push({ plan, isUnchanged });
  }
  return group;
}

/** Claims the calls in order, runs those that it won side by side, and stores their results in order. */
async function runCalls(step: StepContext, calls: readonly Watched<RunPlan>[]): Promise<void> {
  const first = calls[0]?.plan.parsedCall;
  if (!first) return;
  // A call that starts again may have run before, so it cannot be told that it did not. Its step fails, unclaimed.
  if (first.call.started) await first.scopes();
  // Any other reads shared state while it stores its claim.
  const loading = scopesOrNone(step, first);
  const won: RunPlan[] = [];
  for (const call of calls) {
    const reserved = await reserveBudgets(step, call);
    if (!reserved || !(await claimCall(step, call, reserved, leaseFor(step, call.plan)))) break;
    won.push(call.plan);
  }
  if (won.length === 0) return;
  // A claim that a power cut could lose would let the call run again.
  await step.services.journals.store.flushed?.();
  const [scopes, isOpen] = await Promise.all([loading, isOpenAfterClaim(step)]);
  if (!isOpen) return;
  const running = won.map((plan) => ({
    call: plan.parsedCall.call,
    attempt: scopes ? act(step, plan, scopes) : withoutState(plan),
  }));
  for (const { call, attempt } of running) await storeResult(step, call, await attempt);
}

/** Tries twice and never throws: a step that failed after its claim would report an unknown outcome for a tool that never ran. */
function scopesOrNone({ services, run }: StepContext, { scopes }: ParsedCall): Promise<Scopes | undefined> {
  return scopes()
    .catch(scopes)
    .catch((error) => void services.telemetry.problem('Shared state could not be read', error, { run_id: run.id }));
}

function withoutState({ parsedCall }: RunPlan): Attempt {
  const reason = `${parsedCall.call.name} did not run, because shared state could not be read. It is safe to call again.`;
  return { result: { status: 'error', reason } };
}

/** Covers the function's hard timeout, since a tool that ignores its own may run until then. */
function leaseFor({ services, deadline }: StepContext, { parsedCall }: RunPlan): Lease {
  const end = Number.isFinite(deadline) ? deadline : services.clock.now() + timeoutOf(parsedCall.tool) * 1000;
  return { lease_until: isoTime(end + CLOCK_SKEW_MS) };
}

/**
 * A claimable gate run comes here twice: once to be cleared, and again, after all the checks, when its opener claims it.
 * Any other gate run is never heard of again, so its budgets are reserved at once, and for good.
 */
async function leaveToOpener(step: StepContext, gate: GateRequest, watched: Watched<RunPlan>): Promise<void> {
  const { services, journal, run } = step;
  const { parsedCall, clearance, charges } = watched.plan;
  const { id, name, approval } = parsedCall.call;
  const output = approvedOutput(gate, parsedCall.call, clearance);
  const after = (seconds = 0): string => isoTime(services.clock.now() + seconds * 1000);
  // Once people have been asked, the opener may be gone, so it has to claim the call itself.
  const claimant = step.claimant ?? (approval ? undefined : gate.claim?.claimant);
  if (gate.claim ? claimant : charges) {
    const reserved = await reserveBudgets(step, watched);
    if (!reserved) return;
    const claimBy = Math.min(reserved.claimBy, claimDueAt(run) ?? reserved.claimBy);
    const { action_seconds, report_optional } = gate.claim ?? {};
    const lease = { lease_until: after(action_seconds), claimant, report_optional };
    await claimCall(step, watched, { ...reserved, claimBy }, claimant && !run.claim ? { ...lease, output } : lease);
    return;
  }
  const event: Draft = gate.claim
    ? { type: 'call_cleared', run: run.seq, call: id, name, output, claim_by: after(gate.claim.within_seconds) }
    : endRun(run, { status: 'complete', output });
  await journal.commit(() => (watched.isUnchanged() ? event : undefined));
}

/** Stores that a call starts, unless another attempt got there first. It is never taken back: the tool may have run. */
async function claimCall(
  step: StepContext,
  { plan, isUnchanged }: Watched<RunPlan>,
  { reservations, claimBy }: Reserved,
  lease: Lease,
): Promise<boolean> {
  const { services, journal, run } = step;
  const { call, args } = plan.parsedCall;
  const claim: CallStarted = {
    type: 'call_started',
    run: run.seq,
    call: call.id,
    name: call.name,
    ...args,
    ...lease,
    approval: plan.clearance,
    reservations: reservations.length > 0 ? reservations : undefined,
    ...marksOf(plan.parsedCall),
  };
  const mayClaim = (): boolean => isUnchanged(plan.charges && reservations) && services.clock.now() <= claimBy;
  return (await journal.commit(() => (mayClaim() ? claim : undefined))) !== undefined;
}

/**
 * Deleting a session removes its events, which frees their `seq` numbers. A stalled step can then store its claim under
 * a number that another claim once held, and would run the tool a second time. Reading on shows it the deletion.
 */
async function isOpenAfterClaim(step: StepContext): Promise<boolean> {
  await step.journal.refresh();
  return isRunOpen(step);
}

/* Act */

async function act(step: StepContext, { parsedCall, clearance }: RunPlan, scopes: Scopes): Promise<Attempt> {
  const { call, tool, args } = parsedCall;
  const { stopped, telemetry } = step.services;
  const execute = async (signal: AbortSignal): Promise<Attempt> => {
    const ctx = executingContext(step, call, scopes, signal, clearance);
    let attempt: Attempt;
    try {
      attempt = { ctx, returned: await tool.execute(reviveArgs(args), ctx) };
    } catch (error) {
      const reason = clip(messageWithCauses(error), LIMITS.reasonChars);
      // A tool that was cut short by the process stopping may have taken effect before it threw.
      const isUnknown = saysOutcomeUnknown(error) || stopped?.aborted;
      attempt = { result: isUnknown ? { ...unknownOutcome(reason), threw: true } : { status: 'error', reason } };
    }
    if (signal.aborted && !stopped?.aborted) {
      noteLateResult(step, call, attempt).catch((error) => telemetry.problem('A late result was not recorded', error));
    }
    return attempt;
  };
  // A refund can succeed and still time out, so a timeout is no error that the model might simply retry.
  return runUserCode(step.services, timeoutOf(tool), ({ signal }) => execute(signal)).catch((error) => ({
    result: unknownOutcome(`${tool.name} ${messageOf(error)}, and may still be running`),
  }));
}

/* Store the result */

async function storeResult(step: StepContext, call: Call, attempt: Attempt): Promise<void> {
  const isCallOpen = (): boolean => isRunOpen(step) && !call.result;
  // Shared state is written ahead of the result, so look first whether the run was cancelled meanwhile.
  if ('ctx' in attempt && attempt.ctx.state.changes()?.some(([key]) => isShared(key))) await step.journal.refresh();
  if (isCallOpen()) {
    const result = 'result' in attempt ? attempt.result : await storeReturn(step, call, attempt.ctx, attempt.returned);
    if (await finishCall(step, call, result, isCallOpen)) return;
  }
  await noteLateResult(step, call, attempt);
}
