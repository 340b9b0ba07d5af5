import { type GateOptions, type GateResult, readGateAnswer } from '../../core/agent/gate.js';
import { ownerWarning } from '../../core/agent/inspect.js';
import { OWNER } from '../../core/agent/people.js';
import type { Tool } from '../../core/agent/tool.js';
import { type AgentNode, gateOf } from '../../core/agent/tree.js';
import { whyUnapprovableFor } from '../../core/approval/terms.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { reviveArgs } from '../../core/journal/args.js';
import type { Clearance, StoredArgs } from '../../core/journal/events.js';
import type { Call } from '../../core/journal/run.js';
import type { Scopes } from '../../core/journal/state.js';
import { readOnlyContext } from './context.js';
import type { StepContext } from './scene.js';
import { reportFailure, runUserCode } from './user-code.js';

/** A call whose tool is known and whose arguments are parsed. */
export interface ParsedCall {
  readonly call: Call;
  readonly node: AgentNode;
  readonly tool: Tool;
  readonly args: StoredArgs;
  /** Loads state on first use. */
  scopes(): Promise<Scopes>;
}

function gateFailed({ tool }: ParsedCall): GateResult {
  return { kind: 'deny', reason: `The gate of ${tool.name} failed; the operator's log says why` };
}

/** Denies when nobody could approve on these options. */
export function askOrDeny(step: StepContext, parsedCall: ParsedCall, options: GateOptions): GateResult {
  const { directory } = step.services;
  const problem = whyUnapprovableFor(directory, options, step.run.requester);
  if (!problem) return { kind: 'ask', options };
  const reason = `The gate of ${parsedCall.tool.name} ${problem}`;
  reportFailure(step, parsedCall, 'gate', reason);
  // A mistake in the gate is for operators. One that lies in who started the run is for that caller to mend.
  return directory.whyUnapprovable(options) ? gateFailed(parsedCall) : { kind: 'deny', reason };
}

const warned = new WeakSet<Tool>();

/** What start-up says of a fixed gate, for a function, whose answer it could not know. */
function warnOnce({ services }: StepContext, tool: Tool, options: GateOptions): void {
  const [warning] = ownerWarning(`The gate of "${tool.name}"`, options, services.directory);
  if (!warning || warned.has(tool)) return;
  warned.add(tool);
  services.telemetry.problem('A gate function left a decision to the requester', warning);
}

/** What a call's gate answers, or `undefined` if it throws, hangs or answers nonsense. */
export async function askGate(step: StepContext, parsedCall: ParsedCall): Promise<GateResult | undefined> {
  const { call, node, tool, args } = parsedCall;
  const gate = gateOf(node, tool);
  // Outside the try: a store that fails is a reason to retry the step, and none to deny the call.
  const scopes = typeof gate === 'function' ? await parsedCall.scopes() : undefined;
  try {
    const answer =
      typeof gate === 'function' && scopes
        ? await runUserCode(step.services, LIMITS.hookSeconds, async (signal) =>
            gate(reviveArgs(args), readOnlyContext(step, call, scopes, signal)),
          )
        : gate;
    const gateResult = readGateAnswer(answer, 'its answer');
    if (gateResult.kind === 'ask' && typeof gate === 'function') warnOnce(step, tool, gateResult.options);
    return 'reason' in gateResult ? { ...gateResult, reason: clip(gateResult.reason, LIMITS.reasonChars) } : gateResult;
  } catch (error) {
    reportFailure(step, parsedCall, 'gate', error);
    return undefined;
  }
}

/** Gates a call that nobody has approved. A gate that fails denies. */
export async function gateCall(step: StepContext, parsedCall: ParsedCall): Promise<GateResult> {
  const gateResult = (await askGate(step, parsedCall)) ?? gateFailed(parsedCall);
  return gateResult.kind === 'ask' ? askOrDeny(step, parsedCall, gateResult.options) : gateResult;
}

/** An earlier "always allow" that serves this call: same tool and group, from someone who could approve it now. */
export function rememberedFor(
  { services, journal, run }: StepContext,
  { node, tool }: ParsedCall,
  options: GateOptions,
): Clearance | undefined {
  const { directory, tree } = services;
  if (!options.allowRemember || (options.quorum ?? 1) !== 1) return undefined;
  const group = directory.deciders(options);
  const found = journal.state.remembered.findLast(
    ({ name, agent, approvers, by }) =>
      name === tool.name &&
      (agent === node.name || tree.agents.get(agent)?.tools.get(name) === tool) &&
      approvers === group &&
      (group === OWNER || directory.includes(group, by)) &&
      !(options.excludeRequester && by === directory.personOf(run.requester)),
  );
  return found && { by: 'remembered', decided_by: [found.by], request: found.request };
}
