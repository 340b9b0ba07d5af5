import { DefinitionError } from '../base/errors.js';
import { checkBudgetsAgree } from './budget.js';
import { type Gate, type GateOptions, readGateAnswer } from './gate.js';
import { type ApproverDirectory, OWNER } from './people.js';
import { checkSensitivePaths } from './sensitive.js';
import { DEFAULT_TOOL_TIMEOUT_SECONDS } from './tool.js';
import { specOf, unsendableTypes } from './tool-spec.js';
import { type AgentNode, type AgentTree, gateOf, isGuarded } from './tree.js';

/** What start-up and synth need to know of a tree. Plain JSON. */
export interface TreeReport {
  readonly rootAgent?: string;
  /** The `provider:name` strings in use. */
  readonly models: string[];
  /** The ids of the model objects in use. */
  readonly modelObjects: string[];
  readonly warnings: string[];
  readonly usesSandbox: boolean;
  readonly lambdas: string[];
  readonly longestToolSeconds: number;
  /** The tools that have a gate or a budget, with their `sensitive` paths. */
  readonly guardedTools: Record<string, string[]>;
}

/** Leaving out the group is more often a slip than a wish, where there are groups to name. */
export function ownerWarning(where: string, options: GateOptions, directory: ApproverDirectory): string[] {
  if (options.approvers !== undefined || directory.deciders(options) !== OWNER || directory.groupNames.length === 0)
    return [];
  return [
    `${where} names no group, so the run's owner confirms it, and not ${directory.groupNames.join(' or ')}; ` +
      `set approvers to a group, or to '${OWNER}' if that is meant`,
  ];
}

/** Throws for a gate that nobody could approve, and returns warnings. A gate function is checked when it runs. */
function checkGate(
  gate: Gate,
  name: string,
  node: AgentNode,
  directory: ApproverDirectory,
  what = 'The gate of',
): string[] {
  const where = `${what} "${name}" in agent "${node.name}"`;
  const gateResult = typeof gate === 'function' ? undefined : readGateAnswer(gate, where);
  if (gateResult?.kind !== 'ask') return [];
  const { options } = gateResult;
  const problem = directory.whyUnapprovable(options);
  if (problem) throw new DefinitionError(`${where} ${problem}`);
  const warnings = ownerWarning(where, options, directory);
  const timeout = options.timeoutSeconds ?? node.approvalTimeoutSeconds;
  if (Math.max(options.remindAfterSeconds ?? 0, options.escalate?.afterSeconds ?? 0) >= timeout) {
    warnings.push(`${where} reminds or escalates after its ${timeout} s deadline, so never; lower the delay`);
  }
  return warnings;
}

function ungatedShell(node: AgentNode): string[] {
  const tools = [...node.tools.values()];
  const writer = tools.find((tool) => tool.uses?.workspace === 'write' && gateOf(node, tool) !== false);
  const shell = tools.find((tool) => tool.uses?.workspace === 'execute' && gateOf(node, tool) === false);
  if (!writer || !shell) return [];
  return [
    `Agent "${node.name}" gates ${writer.name} but not ${shell.name}, which can write files too; ` +
      `add ${shell.name} to interruptOn`,
  ];
}

function guardedToolsOf(nodes: readonly AgentNode[]): TreeReport['guardedTools'] {
  const paths = new Map<string, string[]>();
  for (const node of nodes) {
    for (const tool of node.tools.values()) {
      if (isGuarded(node, tool))
        paths.set(tool.name, [...new Set([...(paths.get(tool.name) ?? []), ...(tool.sensitive ?? [])])]);
    }
  }
  return Object.fromEntries(paths);
}

/** Checks a tree against the approver groups it will run with. */
export function inspectTree(tree: AgentTree, directory: ApproverDirectory): TreeReport {
  const nodes = [...tree.agents.values()];
  const tools = nodes.flatMap((node) => [...node.tools.values()]);
  const toolsets = nodes.flatMap((node) => node.toolsets);
  for (const tool of tools) checkSensitivePaths(tool.name, tool.sensitive ?? [], specOf(tool).parameters);
  checkBudgetsAgree(tools);
  const warnings = nodes.flatMap((node) => [
    ...[...node.tools.values()].flatMap((tool) => checkGate(gateOf(node, tool), tool.name, node, directory)),
    ...node.toolsets.flatMap(({ name, gates = [], toolNames = [] }) =>
      [...gates, ...toolNames.map((tool) => node.interruptOn.get(tool) ?? false)].flatMap((gate) =>
        checkGate(gate, name, node, directory),
      ),
    ),
    ...[...node.tools.values()].flatMap(({ budgets = [] }) =>
      budgets.flatMap(({ name, over = false }) => checkGate(over, name, node, directory, 'The "over" of the budget')),
    ),
    ...ungatedShell(node),
    ...[...node.tools.values()].flatMap(unsendableTypes),
  ]);
  return {
    rootAgent: tree.root?.name,
    models: [...new Set(nodes.flatMap(({ model }) => (typeof model === 'string' ? [model] : [])))],
    modelObjects: [...new Set(nodes.flatMap(({ model }) => (typeof model === 'string' ? [] : [model.id ?? 'custom'])))],
    warnings: [...new Set(warnings)],
    guardedTools: guardedToolsOf(nodes),
    usesSandbox: tools.some((tool) => tool.uses?.sandbox),
    lambdas: [...new Set(tools.flatMap((tool) => tool.uses?.lambda ?? []))],
    longestToolSeconds: Math.max(
      DEFAULT_TOOL_TIMEOUT_SECONDS,
      ...[...tools, ...toolsets].map((entry) => entry.timeoutSeconds ?? 0),
    ),
  };
}
