import { fingerprint, parseArgs, readInput } from '../../core/args.js';
import { describe, messageOf } from '../../core/errors.js';
import type { CallResult, Clearance, StoredArgs } from '../../core/events.js';
import type { GateOptions, Ruling } from '../../core/gate.js';
import type { JsonObject } from '../../core/json.js';
import { clip, LIMITS } from '../../core/limits.js';
import { refusedResult, unknownOutcome } from '../../core/results.js';
import type { Call } from '../../core/run.js';
import type { Scopes } from '../../core/state.js';
import type { Tool } from '../../core/tool.js';
import { type AgentNode, gateOf } from '../../core/tree.js';
import { toolsFor } from '../prompt.js';
import { loadScopes } from '../shared-state.js';
import { askOrDeny, type Candidate, rememberedFor, rule } from './gating.js';
import { type AskAgainPlan, recheck } from './recheck.js';
import type { Scene } from './scene.js';
import { findTool } from './toolbox.js';
import { runUserCode } from './user-code.js';

/** A tool that kills its process would otherwise be started for ever. */
const MOST_ATTEMPTS = 3;

const UNKNOWN_WARNING =
  'The same call was started before and its outcome is unknown. ' +
  'It may have taken effect already, or may still take effect: check first.';
const SUCCEEDED_WARNING = 'The same call has already succeeded in this session. Approving it does it once more.';

export interface RunPlan {
  readonly kind: 'run';
  readonly candidate: Candidate;
  readonly clearance?: Clearance;
}

export interface AskPlan {
  readonly kind: 'ask';
  readonly candidate: Candidate;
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
export async function lookUp(
  { services, cursor, run }: Scene,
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
  const names = toolsFor(cursor.state, node).map((spec) => spec.name);
  return `There is no tool ${describe(call.name)}; ${names.length > 0 ? `expected one of ${names.join(', ')}` : 'this agent has none'}`;
}

export function candidateFor(
  scene: Scene,
  call: Call,
  found: { node: AgentNode; tool: Tool },
  { args, types }: StoredArgs,
): Candidate {
  let loaded: Promise<Scopes> | undefined;
  const scopes = (): Promise<Scopes> => {
    loaded ??= loadScopes(scene.services.records, scene.cursor.state);
    return loaded;
  };
  return { call, ...found, args: { args, types }, scopes };
}

/** Whether the call is among `earlier` ones, as it was written or as its schema made it. */
function isAmong(earlier: ReadonlySet<string>, { call, args }: Candidate, input: JsonObject): boolean {
  return earlier.size > 0 && [input, args.args].some((form) => earlier.has(fingerprint(call.name, form)));
}

/** Tells the approver that this call repeats one which took effect, or may have. */
export function repeatWarning({ cursor }: Scene, candidate: Candidate, input: JsonObject): string | undefined {
  if (isAmong(cursor.state.uncertain, candidate, input)) return UNKNOWN_WARNING;
  return !candidate.tool.readOnly && isAmong(cursor.state.succeeded, candidate, input) ? SUCCEEDED_WARNING : undefined;
}

function callsBefore({ run }: Scene, call: Call): readonly Call[] {
  const calls = run.turn?.calls ?? [];
  return calls.slice(0, calls.indexOf(call));
}

/** Whether a gated call is known not to have been approved and succeeded. */
function blocks({ ticket, started, result }: Call): boolean {
  if (!result) return ticket?.status === 'denied' || ticket?.status === 'expired';
  return result.status !== 'ok' && Boolean(ticket ?? started?.approval ?? result.denied_by ?? result.gated);
}

/** Where a tool has a gate, only a person may repeat what might have happened already, even if the gate asks nobody. */
function needsPersonToRepeat({ node, tool }: Candidate, ruling: Ruling): boolean {
  return ruling.kind === 'approve' || (ruling.kind === 'free' && gateOf(node, tool) !== false && !tool.readOnly);
}

/** Parses and gates a call that nobody has seen yet. */
async function planFresh(scene: Scene, call: Call, found: { node: AgentNode; tool: Tool }): Promise<Plan> {
  let input: JsonObject;
  let parsed: StoredArgs;
  try {
    const written = readInput(call.arguments);
    parsed = await runUserCode(scene.services, LIMITS.hookSeconds, () => parseArgs(found.tool, written));
    input = written;
  } catch (error) {
    return failure(messageOf(error), gateOf(found.node, found.tool) !== false || undefined);
  }
  const { denied } = scene.cursor.state.memory;
  for (const args of denied.size > 0 ? [input, parsed.args] : []) {
    const reason = denied.get(fingerprint(call.name, args));
    if (reason === undefined) continue;
    const notes = ['The same call was already denied in this run, so nobody was asked again.'];
    return settle({ status: 'denied', reason, denied_by: 'repeat', notes });
  }
  const candidate = candidateFor(scene, call, found, parsed);
  const uncertain = isAmong(scene.cursor.state.uncertain, candidate, input);
  let ruling = await rule(scene, candidate);
  if (uncertain && needsPersonToRepeat(candidate, ruling)) ruling = askOrDeny(scene, candidate, {});
  switch (ruling.kind) {
    case 'free':
      return { kind: 'run', candidate };
    case 'deny':
      return settle({ status: 'denied', reason: ruling.reason, denied_by: 'policy' });
    case 'approve':
      return { kind: 'run', candidate, clearance: { by: 'policy', reason: ruling.reason } };
    case 'ask': {
      const clearance = uncertain ? undefined : rememberedFor(scene, candidate, ruling.options);
      if (clearance) return { kind: 'run', candidate, clearance };
      return { kind: 'ask', candidate, input, options: ruling.options };
    }
  }
}

/** What to do with an open call whose request, if any, is settled and whose lease, if any, is over. */
export async function planCall(scene: Scene, call: Call): Promise<Plan> {
  const { ticket, started } = call;
  if (ticket && ticket.status !== 'approved') return settle(refusedResult(ticket));
  const found = await lookUp(scene, call);
  if (started) {
    const repeatable = typeof found !== 'string' && (found.tool.idempotent || found.tool.readOnly);
    if (!repeatable || call.attempts >= MOST_ATTEMPTS) {
      return settle(unknownOutcome(`The process running ${call.name} stopped before its result was stored`));
    }
    return { kind: 'run', candidate: candidateFor(scene, call, found, started), clearance: started.approval };
  }
  if (typeof found === 'string') return failure(found);
  if (ticket) return recheck(scene, candidateFor(scene, call, found, ticket.asked), ticket);
  const plan = await planFresh(scene, call, found);
  const earlier = callsBefore(scene, call);
  const blocker = earlier.find(blocks);
  const wasHeld = earlier.some((each) => each.ticket);
  if (!blocker || plan.kind === 'settle' || (plan.kind === 'ask' && !wasHeld)) return plan;
  const what =
    blocker.result?.status === 'error' || blocker.result?.status === 'unknown' ? 'did not succeed' : 'was not approved';
  return settle({ status: 'skipped', reason: `Not run, because the earlier call to ${blocker.name} ${what}.` });
}
