import { DefinitionError, describe } from '../base/errors.js';
import { isObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { checkKeys, checkName, checkRange } from '../base/options.js';
import { type Gate, readGateAnswer } from './gate.js';
import type { Model } from './model.js';
import { defineTool, isToolset, type Tool, type Toolset } from './tool.js';

export interface Agent {
  readonly name: string;
  /** Tells the other agents of the tree when to transfer here. */
  readonly description?: string;
  /** `'provider:name'` or a model object. A sub-agent inherits its parent's. */
  readonly model?: string | Model;
  /** The model's first message. `{key}` is filled from state; `{key?}` is left empty when the key is unset. */
  readonly instruction?: string;
  readonly tools?: readonly (Tool | Toolset)[];
  readonly subAgents?: readonly Agent[];
  /** Gates by tool name. They win over the tool's own gate and over a sub-agent's. */
  readonly interruptOn?: Readonly<Record<string, Gate>>;
  /** Default 86,400. */
  readonly approvalTimeoutSeconds?: number;
  /** Model replies in one run. Default 50. */
  readonly maxSteps?: number;
}

const AGENT_KEYS = Object.keys({
  name: 0,
  description: 0,
  model: 0,
  instruction: 0,
  tools: 0,
  subAgents: 0,
  interruptOn: 0,
  approvalTimeoutSeconds: 0,
  maxSteps: 0,
} satisfies Record<keyof Agent, 0>);

/** Checks what one agent can know of itself and returns it. The whole tree is checked at start and at synth. */
export function defineAgent(agent: Agent): Agent {
  if (!isObject(agent as unknown)) {
    throw new DefinitionError(
      `The agent is ${describe(agent)}; expected the result of defineAgent; write "export default defineAgent({ … })"`,
    );
  }
  checkName('An agent', agent.name);
  const where = `Agent "${agent.name}"`;
  checkKeys(where, agent, AGENT_KEYS);
  checkRange(`${where}: approvalTimeoutSeconds`, agent.approvalTimeoutSeconds, LIMITS.approvalTimeoutSeconds);
  checkRange(`${where}: maxSteps`, agent.maxSteps, LIMITS.maxSteps);
  const { model, instruction } = agent;
  if (model !== undefined && typeof model !== 'string' && typeof model?.generate !== 'function') {
    throw new DefinitionError(`${where} has model ${describe(model)}; expected 'provider:name' or a model object`);
  }
  if (instruction !== undefined && typeof instruction !== 'string') {
    throw new DefinitionError(`${where} has instruction ${describe(instruction)}; expected text; use {key} for state`);
  }
  for (const list of ['tools', 'subAgents'] as const) {
    if (agent[list] !== undefined && !Array.isArray(agent[list])) {
      throw new DefinitionError(`${where} has ${list}: ${describe(agent[list])}; expected a list; wrap it in [ ]`);
    }
  }
  const names = new Set<string>();
  for (const entry of agent.tools ?? []) {
    for (const name of isToolset(entry) ? (entry.toolNames ?? []) : [defineTool(entry).name]) {
      if (names.has(name)) {
        throw new DefinitionError(`${where} has two tools named "${name}"; expected unique names; rename one`);
      }
      names.add(name);
    }
  }
  for (const [name, gate] of Object.entries(agent.interruptOn ?? {})) {
    if (typeof gate !== 'function') readGateAnswer(gate, `${where}: interruptOn.${name}`);
  }
  return agent;
}
