import { defineTool, type Tool } from '../../core/agent/tool.js';
import type { AgentNode, AgentTree } from '../../core/agent/tree.js';
import { DefinitionError } from '../../core/base/errors.js';
import type { RunState } from '../../core/journal/run.js';
import type { SessionState } from '../../core/journal/session.js';

/** The agent that answers next. If a deploy removed the one in charge, the root takes over. */
export function agentInCharge(tree: AgentTree, run: RunState): AgentNode | undefined {
  return tree.agents.get(run.agent) ?? tree.root;
}

/** The model's function cannot reach toolsets, so the tools' function lists them in the journal once a run. */
export function needsListing(session: SessionState, node: AgentNode): boolean {
  return node.toolsets.length > 0 && !session.memory.listed.has(node.name);
}

export async function loadToolsets(node: AgentNode): Promise<Tool[]> {
  const tools = (await Promise.all(node.toolsets.map((toolset) => toolset.load()))).flat().map(defineTool);
  const names = new Set(node.tools.keys());
  for (const { name } of tools) {
    if (names.has(name)) {
      throw new DefinitionError(`Agent "${node.name}" has two tools named "${name}"; give its toolset a prefix`);
    }
    names.add(name);
  }
  return tools;
}

export async function findTool(node: AgentNode, name: string): Promise<Tool | undefined> {
  return node.tools.get(name) ?? (await loadToolsets(node)).find((tool) => tool.name === name);
}
