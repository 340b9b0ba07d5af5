import { reviveArgs } from '../../core/args.js';
import type { Clearance, StoredArgs } from '../../core/events.js';
import { type GateOptions, type Ruling, readGateAnswer } from '../../core/gate.js';
import { ownerWarning } from '../../core/inspect.js';
import { clip, LIMITS } from '../../core/limits.js';
import { OWNER } from '../../core/people.js';
import type { Call } from '../../core/run.js';
import type { Scopes } from '../../core/state.js';
import { obstacleFor } from '../../core/terms.js';
import type { Tool } from '../../core/tool.js';
import { type AgentNode, gateOf } from '../../core/tree.js';
import { lookingContext } from './context.js';
import type { Scene } from './scene.js';
import { reportFailure, runUserCode } from './user-code.js';

/** A call whose tool is known and whose arguments are parsed. */
export interface Candidate {
  readonly call: Call;
  readonly node: AgentNode;
  readonly tool: Tool;
  readonly args: StoredArgs;
  /** Loads state on first use. */
  scopes(): Promise<Scopes>;
}

function gateFailed({ tool }: Candidate): Ruling {
  return { kind: 'deny', reason: `The gate of ${tool.name} failed; the operator's log says why` };
}

/** Denies when nobody could approve on these options. */
export function askOrDeny(scene: Scene, candidate: Candidate, options: GateOptions): Ruling {
  const { directory } = scene.services;
  const obstacle = obstacleFor(directory, options, scene.run.requester);
  if (!obstacle) return { kind: 'ask', options };
  const reason = `The gate of ${candidate.tool.name} ${obstacle}`;
  reportFailure(scene, candidate, 'gate', reason);
  // A mistake in the gate is for operators. One that lies in who started the run is for that caller to mend.
  return directory.obstacle(options) ? gateFailed(candidate) : { kind: 'deny', reason };
}

const warned = new WeakSet<Tool>();

/** What start-up says of a fixed gate, for a function, whose answer it could not know. */
function warnOnce({ services }: Scene, tool: Tool, options: GateOptions): void {
  const [warning] = ownerWarning(`The gate of "${tool.name}"`, options, services.directory);
  if (!warning || warned.has(tool)) return;
  warned.add(tool);
  services.telemetry.problem('A gate function left a decision to the requester', warning);
}

/** What a call's gate answers, or `undefined` if it throws, hangs or answers nonsense. */
export async function askGate(scene: Scene, candidate: Candidate): Promise<Ruling | undefined> {
  const { call, node, tool, args } = candidate;
  const gate = gateOf(node, tool);
  // Outside the try: a store that fails is a reason to retry the step, and none to deny the call.
  const scopes = typeof gate === 'function' ? await candidate.scopes() : undefined;
  try {
    const answer =
      typeof gate === 'function' && scopes
        ? await runUserCode(scene.services, LIMITS.hookSeconds, async (signal) =>
            gate(reviveArgs(args), lookingContext(scene, call, scopes, signal)),
          )
        : gate;
    const ruling = readGateAnswer(answer, 'its answer');
    if (ruling.kind === 'ask' && typeof gate === 'function') warnOnce(scene, tool, ruling.options);
    return 'reason' in ruling ? { ...ruling, reason: clip(ruling.reason, LIMITS.reasonChars) } : ruling;
  } catch (error) {
    reportFailure(scene, candidate, 'gate', error);
    return undefined;
  }
}

/** Gates a call that nobody has approved. A gate that fails denies. */
export async function rule(scene: Scene, candidate: Candidate): Promise<Ruling> {
  const ruling = (await askGate(scene, candidate)) ?? gateFailed(candidate);
  return ruling.kind === 'ask' ? askOrDeny(scene, candidate, ruling.options) : ruling;
}

/** An earlier "always allow" that serves this call: same tool and group, from someone who could approve it now. */
export function rememberedFor(
  { services, cursor, run }: Scene,
  { node, tool }: Candidate,
  options: GateOptions,
): Clearance | undefined {
  const { directory, tree } = services;
  if (!options.allowRemember || (options.quorum ?? 1) !== 1) return undefined;
  const group = directory.deciders(options);
  const found = cursor.state.remembered.findLast(
    ({ name, agent, approvers, by }) =>
      name === tool.name &&
      (agent === node.name || tree.agents.get(agent)?.tools.get(name) === tool) &&
      approvers === group &&
      (group === OWNER || directory.includes(group, by)) &&
      !(options.excludeRequester && by === directory.personOf(run.requester)),
  );
  return found && { by: 'remembered', decided_by: [found.by], request: found.request };
}
