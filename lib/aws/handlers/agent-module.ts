import type { Agent } from '../../core/agent/agent.js';
import { type AgentTree, buildTree } from '../../core/agent/tree.js';
import { DefinitionError } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';

/** Evaluates the user's module. `undefined` where only gates are served. */
export type ImportAgent = (() => Promise<{ readonly default?: unknown }>) | undefined;

export async function treeOf(importAgent: ImportAgent): Promise<AgentTree> {
  if (!importAgent) return buildTree(undefined);
  const { default: exported } = await importAgent();
  // A module that was compiled to CommonJS arrives inside a second default.
  const agent = isObject(exported) && 'default' in exported ? exported.default : exported;
  if (agent === undefined) {
    throw new DefinitionError(
      'The module has no default export; expected the root agent; write "export default defineAgent({ … })"',
    );
  }
  return buildTree(agent as Agent);
}
