import { checkBudgetsAgree } from '../../core/agent/budget.js';
import type { ToolSpec } from '../../core/agent/model.js';
import { checkSensitivePaths } from '../../core/agent/sensitive.js';
import { defineTool, type Tool } from '../../core/agent/tool.js';
import { specOf } from '../../core/agent/tool-spec.js';
import type { AgentNode, AgentTree } from '../../core/agent/tree.js';
import { DefinitionError, describe, messageOf } from '../../core/base/errors.js';
import { sameJson } from '../../core/base/json.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { Draft } from '../../core/journal/events.js';
import { endRun } from '../../core/journal/results.js';
import type { Call, RunState } from '../../core/journal/run.js';
import type { SessionState } from '../../core/journal/session.js';
import { runUserCode } from './hooks.js';
import { isRunOpen, type ParsedCall, type StepContext } from './step-context.js';

/** The agent that answers next. If a deploy removed the one in charge, the root takes over. */
export function agentInCharge(tree: AgentTree, run: RunState): AgentNode | undefined {
  return tree.agents.get(run.agent) ?? tree.root;
}

/** The model's function cannot reach toolsets, so the tools' function lists them in the journal once a run. */
export function needsListing(session: SessionState, node: AgentNode): boolean {
  return node.toolsets.length > 0 && !session.memory.listed.has(node.name);
}

async function loadToolsets(tree: AgentTree, node: AgentNode): Promise<Tool[]> {
  const tools = (await Promise.all(node.toolsets.map((toolset) => toolset.load()))).flat().map(defineTool);
  const names = new Set(node.tools.keys());
  for (const { name } of tools) {
    if (names.has(name)) {
      throw new DefinitionError(`Agent "${node.name}" has two tools named "${name}"; give its toolset a prefix`);
    }
    names.add(name);
  }
  // Start-up makes these checks of the other tools.
  for (const tool of tools) if (tool.sensitive) checkSensitivePaths(tool.name, tool.sensitive, specOf(tool).parameters);
  checkBudgetsAgree([...[...tree.agents.values()].flatMap((agent) => [...agent.tools.values()]), ...tools]);
  return tools;
}

/** Stores what the agent's toolsets offer, or fails the run if they cannot be loaded. */
export async function listToolsets(step: StepContext, node: AgentNode): Promise<void> {
  const { services, journal, run } = step;
  let event: Draft;
  try {
    const tools = (await runUserCode(services, 3 * LIMITS.hookSeconds, () => loadToolsets(services.tree, node))).map(
      specOf,
    );
    const unchanged = sameJson(tools, journal.state.toolsets.get(node.name));
    event = { type: 'tools_listed', run: run.seq, agent: node.name, tools: unchanged ? undefined : tools };
  } catch (error) {
    const message = clip(`Loading the tools of agent "${node.name}" failed: ${messageOf(error)}`, LIMITS.reasonChars);
    event = endRun(run, { status: 'failed', error: { code: 'tools_unavailable', message } });
  }
  await journal.commit((session) => (isRunOpen(step) && needsListing(session, node) ? event : undefined));
}

/** The tools that the agent's model is offered. */
export function toolsFor(session: SessionState, node: AgentNode): ToolSpec[] {
  const own = [...node.tools.values()].filter((tool) => !tool.uses?.artifacts || session.artifacts.size > 0);
  return [...own.map(specOf), ...((node.toolsets.length > 0 && session.toolsets.get(node.name)) || [])];
}

export type FoundTool = Pick<ParsedCall, 'node' | 'tool'>;

/** The call's tool in the agent that made the call, or why there is none. */
export async function findCallTool({ services, journal, run }: StepContext, call: Call): Promise<FoundTool | string> {
  const node = services.tree.agents.get(run.agent);
  if (!node) return `The agent "${run.agent}" no longer exists, so ${call.name} did not run`;
  try {
    const tool =
      node.tools.get(call.name) ??
      (await runUserCode(services, LIMITS.hookSeconds, () => loadToolsets(services.tree, node))).find(
        ({ name }) => name === call.name,
      );
    if (tool) return { node, tool };
  } catch (error) {
    return `The tool ${describe(call.name)} did not run, because loading it failed: ${messageOf(error)}`;
  }
  const names = toolsFor(journal.state, node).map((spec) => spec.name);
  return `There is no tool ${describe(call.name)}; ${names.length > 0 ? `expected one of ${names.join(', ')}` : 'this agent has none'}`;
}
