import { reviveArgs } from '../../core/args.js';
import { messageOf } from '../../core/errors.js';
import type { AskedCall, Clearance, StoredArgs } from '../../core/events.js';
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
import { within } from './timeout.js';

/** A call whose tool is known and whose arguments are parsed. */
export interface Candidate {
  readonly call: Call;
  readonly node: AgentNode;
  readonly tool: Tool;
  readonly args: StoredArgs;
  /** Loads state on first use. */
  scopes(): Promise<Scopes>;
}

/** Denies when nobody could approve on these options. */
export function askOrDeny({ services, run }: Scene, tool: Tool, options: GateOptions): Ruling {
  const obstacle = obstacleFor(services.directory, options, run.requester);
  return obstacle ? { kind: 'deny', reason: `The gate of ${tool.name} ${obstacle}` } : { kind: 'ask', options };
}

const warned = new WeakSet<Tool>();

/** What start-up says of a fixed gate, for a function, whose answer it could not know. */
function warnOnce({ services }: Scene, tool: Tool, options: GateOptions): void {
  const [warning] = ownerWarning(`The gate of "${tool.name}"`, options, services.directory);
  if (!warning || warned.has(tool)) return;
  warned.add(tool);
  services.telemetry.problem('A gate function left a decision to the requester', warning);
}

/** Asks a call's gate. One that throws, hangs or answers nonsense denies. */
export async function rule(scene: Scene, candidate: Candidate): Promise<Ruling> {
  const { call, node, tool, args } = candidate;
  const gate = gateOf(node, tool);
  // Outside the try: a store that fails is a reason to retry the step, and none to deny the call.
  const scopes = typeof gate === 'function' ? await candidate.scopes() : undefined;
  let ruling: Ruling;
  try {
    const answer =
      typeof gate === 'function' && scopes
        ? await within(scene.services.clock, LIMITS.hookSeconds, async (signal) =>
            gate(reviveArgs(args), lookingContext(scene, call, scopes, signal)),
          )
        : gate;
    ruling = readGateAnswer(answer, 'its answer');
  } catch (error) {
    ruling = { kind: 'deny', reason: `The gate of ${tool.name} failed: ${messageOf(error)}` };
  }
  if (ruling.kind === 'ask') {
    if (typeof gate === 'function') warnOnce(scene, tool, ruling.options);
    return askOrDeny(scene, tool, ruling.options);
  }
  return ruling.kind === 'free' ? ruling : { ...ruling, reason: clip(ruling.reason, LIMITS.reasonChars) };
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

/** The tool's preview, in at most `chars`. A preview that fails says so, and the approver still has the arguments. */
export async function previewOf(
  scene: Scene,
  candidate: Candidate,
  chars: number,
): Promise<Pick<AskedCall, 'preview' | 'preview_format'>> {
  const { call, tool, args } = candidate;
  if (!tool.preview) return {};
  const scopes = await candidate.scopes();
  const bounded = (text: string): string =>
    text.length > chars ? `${clip(text, chars)}\n[The preview is cut: ${text.length - chars} more characters.]` : text;
  try {
    const preview = await within(scene.services.clock, LIMITS.hookSeconds, async (signal) =>
      tool.preview?.(reviveArgs(args), lookingContext(scene, call, scopes, signal)),
    );
    if (preview === undefined || typeof preview === 'string') return { preview: preview && bounded(preview) };
    if (typeof preview?.diff === 'string') return { preview: bounded(preview.diff), preview_format: 'diff' };
    throw new Error('it returned neither text nor { diff }');
  } catch (error) {
    return { preview: bounded(`The preview failed: ${messageOf(error)}`) };
  }
}
