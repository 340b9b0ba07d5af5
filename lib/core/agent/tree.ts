import { DefinitionError } from '../base/errors.js';
import { type Agent, defineAgent } from './agent.js';
import { loadArtifactTool, transferTool } from './builtin-tools.js';
import type { Gate } from './gate.js';
import type { Model } from './model.js';
import { isToolset, type Tool, type Toolset } from './tool.js';

export const DEFAULT_APPROVAL_TIMEOUT_SECONDS = 86_400;
const DEFAULT_MAX_STEPS = 50;

/** An agent with everything it inherits filled in. */
export interface AgentNode {
  readonly name: string;
  readonly model: string | Model;
  readonly instruction: string;
  readonly approvalTimeoutSeconds: number;
  readonly maxSteps: number;
  /** Its own tools, then the built-in ones. */
  readonly tools: ReadonlyMap<string, Tool>;
  readonly toolsets: readonly Toolset[];
  /** Its `interruptOn` under those of the agents above it. */
  readonly interruptOn: ReadonlyMap<string, Gate>;
}

export interface AgentTree {
  /** `undefined` where only gates are served. */
  readonly root: AgentNode | undefined;
  readonly agents: ReadonlyMap<string, AgentNode>;
}

export function gateOf(node: AgentNode, tool: Tool): Gate {
  return node.interruptOn.get(tool.name) ?? tool.requireConfirmation ?? false;
}

/** Whether a tool has a gate or a budget. Calls of such a tool are in the log. */
export function isGuarded(node: AgentNode, tool: Tool): boolean {
  return gateOf(node, tool) !== false || Boolean(tool.budgets?.length);
}

function flatten(agent: Agent, found = new Map<string, Agent>()): Map<string, Agent> {
  defineAgent(agent);
  if (found.has(agent.name)) {
    throw new DefinitionError(`Two agents are named "${agent.name}"; expected each once in the tree; rename one`);
  }
  found.set(agent.name, agent);
  for (const child of agent.subAgents ?? []) flatten(child, found);
  return found;
}

function nodeOf(agent: Agent, parent: AgentNode | undefined, everyone: readonly Agent[]): AgentNode {
  const model = agent.model ?? parent?.model;
  if (model === undefined) {
    throw new DefinitionError(
      `Agent "${agent.name}" has no model; expected one such as 'openai:gpt-6.1-terra'; add it`,
    );
  }
  const tools = new Map<string, Tool>();
  const toolsets: Toolset[] = [];
  for (const entry of agent.tools ?? []) {
    if (isToolset(entry)) toolsets.push(entry);
    else tools.set(entry.name, entry);
  }
  const others = everyone.filter((other) => other !== agent);
  if (others.length > 0) {
    const transfer = transferTool(others);
    if (tools.has(transfer.name)) {
      throw new DefinitionError(
        `Agent "${agent.name}" has a tool named "${transfer.name}", which is built in; rename it`,
      );
    }
    tools.set(transfer.name, transfer);
  }
  const reader = loadArtifactTool();
  if (!tools.has(reader.name)) tools.set(reader.name, reader);
  return {
    name: agent.name,
    model,
    instruction: agent.instruction ?? '',
    approvalTimeoutSeconds:
      agent.approvalTimeoutSeconds ?? parent?.approvalTimeoutSeconds ?? DEFAULT_APPROVAL_TIMEOUT_SECONDS,
    maxSteps: agent.maxSteps ?? parent?.maxSteps ?? DEFAULT_MAX_STEPS,
    tools,
    toolsets,
    interruptOn: new Map([...Object.entries(agent.interruptOn ?? {}), ...(parent?.interruptOn ?? [])]),
  };
}

/** Checks the tree under `root` and resolves what each agent inherits. */
export function buildTree(root: Agent | undefined): AgentTree {
  const agents = new Map<string, AgentNode>();
  if (root === undefined) return { root, agents };
  const everyone = [...flatten(root).values()];

  /** Returns the names of the tools at and below `agent`, which are those its `interruptOn` can reach. */
  function visit(agent: Agent, parent?: AgentNode): string[] {
    const node = nodeOf(agent, parent, everyone);
    agents.set(node.name, node);
    const reachable = new Set([
      ...node.tools.keys(),
      ...node.toolsets.flatMap((toolset) => toolset.toolNames ?? []),
      ...(agent.subAgents ?? []).flatMap((child) => visit(child, node)),
    ]);
    const unknown = Object.keys(agent.interruptOn ?? {}).find((name) => !reachable.has(name));
    if (unknown !== undefined) {
      const remedy = node.toolsets.length > 0 ? "gate a toolset's tools in its own options" : 'add that tool to tools';
      throw new DefinitionError(
        `Agent "${agent.name}": interruptOn lists "${unknown}"; expected one of ${[...reachable].join(', ')}; ` +
          `correct the name or ${remedy}`,
      );
    }
    return [...reachable];
  }

  visit(root);
  return { root: agents.get(root.name), agents };
}
