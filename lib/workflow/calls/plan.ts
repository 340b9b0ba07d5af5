import type { GateOptions, GateResult } from '../../core/agent/gate.js';
import type { Tool } from '../../core/agent/tool.js';
import { type AgentNode, gateOf } from '../../core/agent/tree.js';
import { describe, messageOf } from '../../core/base/errors.js';
import type { JsonObject } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { fingerprint, parseArgs, readInput } from '../../core/journal/args.js';
import type { CallResult, Clearance, StoredArgs } from '../../core/journal/events.js';
import { refusedResult, unknownOutcome } from '../../core/journal/results.js';
import type { Call } from '../../core/journal/run.js';
import type { Scopes } from '../../core/journal/state.js';
import { toolsFor } from '../model/prompt.js';
import { loadScopes } from '../store/shared-state.js';
import { askOrDeny, gateCall, type ParsedCall, rememberedFor } from './gating.js';
import { type AskAgainPlan, recheck } from './recheck.js';
import type { StepContext } from './scene.js';
import { findTool } from './toolsets.js';
import { runUserCode } from './user-code.js';

/** A tool that kills its process would otherwise be started for ever. */
const MOST_ATTEMPTS = 3;

const UNKNOWN_WARNING =
  'The same call was started before and its outcome is unknown. ' +
  'It may have taken effect already, or may still take effect: check first.';
const SUCCEEDED_WARNING = 'The same call has already succeeded in this session. Approving it does it once more.';

export interface RunPlan {
  readonly kind: 'run';
  readonly parsedCall: ParsedCall;
  readonly clearance?: Clearance;
}

export interface AskPlan {
  readonly kind: 'ask';
  readonly parsedCall: ParsedCall;
  readonly input: JsonObject;
  readonly options: GateOptions;
}

export type Plan = RunPlan | AskPlan | AskAgainPlan | { readonly kind: 'settle'; readonly result: CallResult };

function settle(result: CallResult): Plan {
  return { kind: 'settle', result };
}

function failure(reason: string, gated?: boolean): Plan {
  return settle({ status: 'error', reason: clip(reason, LIMITS.reasonChars), gated });
}

/** The call's tool in the agent that made the call, or why there is none. */
export async function findCallTool(
  { services, journal, run }: StepContext,
  call: Call,
): Promise<{ node: AgentNode; tool: Tool } | string> {
  const node = services.tree.agents.get(run.agent);
  if (!node) return `The agent "${run.agent}" no longer exists, so ${call.name} did not run`;
  try {
    const tool =
      node.tools.get(call.name) ?? (await runUserCode(services, LIMITS.hookSeconds, () => findTool(node, call.name)));
    if (tool) return { node, tool };
  } catch (error) {
    return `The tool ${describe(call.name)} did not run, because loading it failed: ${messageOf(error)}`;
  }
  const names = toolsFor(journal.state, node).map((spec) => spec.name);
  return `There is no tool ${describe(call.name)}; ${names.length > 0 ? `expected one of ${names.join(', ')}` : 'this agent has none'}`;
}

export function parsedCallOf(
  step: StepContext,
  call: Call,
  found: { node: AgentNode; tool: Tool },
  { args, types }: StoredArgs,
): ParsedCall {
  let loaded: Promise<Scopes> | undefined;
  const scopes = (): Promise<Scopes> => {
    loaded ??= loadScopes(step.services.records, step.journal.state);
    return loaded;
  };
  return { call, ...found, args: { args, types }, scopes };
}

/** Whether the call is among `earlier` ones, as it was written or as its schema made it. */
function isAmong(earlier: ReadonlySet<string>, { call, args }: ParsedCall, input: JsonObject): boolean {
  return earlier.size > 0 && [input, args.args].some((form) => earlier.has(fingerprint(call.name, form)));
}

/** Tells the approver that this call repeats one which took effect, or may have. */
export function repeatWarning({ journal }: StepContext, parsedCall: ParsedCall, input: JsonObject): string | undefined {
  if (isAmong(journal.state.uncertain, parsedCall, input)) return UNKNOWN_WARNING;
  return !parsedCall.tool.readOnly && isAmong(journal.state.succeeded, parsedCall, input)
    ? SUCCEEDED_WARNING
    : undefined;
}

function callsBefore({ run }: StepContext, call: Call): readonly Call[] {
  const calls = run.turn?.calls ?? [];
  return calls.slice(0, calls.indexOf(call));
}

/** Whether a gated call is known not to have been approved and succeeded. */
function blocks({ approval, started, result }: Call): boolean {
  if (!result) return approval?.status === 'denied' || approval?.status === 'expired';
  return result.status !== 'ok' && Boolean(approval ?? started?.approval ?? result.denied_by ?? result.gated);
}

/** Where a tool has a gate, only a person may repeat what might have happened already, even if the gate asks nobody. */
function needsPersonToRepeat({ node, tool }: ParsedCall, gateResult: GateResult): boolean {
  return (
    gateResult.kind === 'approve' || (gateResult.kind === 'free' && gateOf(node, tool) !== false && !tool.readOnly)
  );
}

/** Parses and gates a call that nobody has seen yet. */
async function planFresh(step: StepContext, call: Call, found: { node: AgentNode; tool: Tool }): Promise<Plan> {
  let input: JsonObject;
  let parsed: StoredArgs;
  try {
    const written = readInput(call.arguments);
    parsed = await runUserCode(step.services, LIMITS.hookSeconds, () => parseArgs(found.tool, written));
    input = written;
  } catch (error) {
    return failure(messageOf(error), gateOf(found.node, found.tool) !== false || undefined);
  }
  const { denied } = step.journal.state.memory;
  for (const args of denied.size > 0 ? [input, parsed.args] : []) {
    const reason = denied.get(fingerprint(call.name, args));
    if (reason === undefined) continue;
    const notes = ['The same call was already denied in this run, so nobody was asked again.'];
    return settle({ status: 'denied', reason, denied_by: 'repeat', notes });
  }
  const parsedCall = parsedCallOf(step, call, found, parsed);
  const uncertain = isAmong(step.journal.state.uncertain, parsedCall, input);
  let gateResult = await gateCall(step, parsedCall);
  if (uncertain && needsPersonToRepeat(parsedCall, gateResult)) gateResult = askOrDeny(step, parsedCall, {});
  switch (gateResult.kind) {
    case 'free':
      return { kind: 'run', parsedCall };
    case 'deny':
      return settle({ status: 'denied', reason: gateResult.reason, denied_by: 'policy' });
    case 'approve':
      return { kind: 'run', parsedCall, clearance: { by: 'policy', reason: gateResult.reason } };
    case 'ask': {
      const clearance = uncertain ? undefined : rememberedFor(step, parsedCall, gateResult.options);
      if (clearance) return { kind: 'run', parsedCall, clearance };
      return { kind: 'ask', parsedCall, input, options: gateResult.options };
    }
  }
}

/** What to do with an open call whose request, if any, is settled and whose lease, if any, is over. */
export async function planCall(step: StepContext, call: Call): Promise<Plan> {
  const { approval, started } = call;
  if (approval && approval.status !== 'approved') return settle(refusedResult(approval));
  const found = await findCallTool(step, call);
  if (started) {
    const repeatable = typeof found !== 'string' && (found.tool.idempotent || found.tool.readOnly);
    if (!repeatable || call.attempts >= MOST_ATTEMPTS) {
      return settle(unknownOutcome(`The process running ${call.name} stopped before its result was stored`));
    }
    return { kind: 'run', parsedCall: parsedCallOf(step, call, found, started), clearance: started.approval };
  }
  if (typeof found === 'string') return failure(found);
  if (approval) return recheck(step, parsedCallOf(step, call, found, approval.asked), approval);
  const plan = await planFresh(step, call, found);
  const earlier = callsBefore(step, call);
  const blocker = earlier.find(blocks);
  const wasHeld = earlier.some((each) => each.approval);
  if (!blocker || plan.kind === 'settle' || (plan.kind === 'ask' && !wasHeld)) return plan;
  const what =
    blocker.result?.status === 'error' || blocker.result?.status === 'unknown' ? 'did not succeed' : 'was not approved';
  return settle({ status: 'skipped', reason: `Not run, because the earlier call to ${blocker.name} ${what}.` });
}
