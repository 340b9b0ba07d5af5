import { posix } from 'node:path';
import { type Agent, defineAgent } from '../core/agent/agent.js';
import { DefinitionError, describe } from '../core/base/errors.js';
import { builtInSandbox } from './built-in/sandbox.js';
import { copyTool } from './copy-tool.js';
import { executeTool } from './execute-tool.js';
import { lsTool, readFileTool } from './read-tools.js';
import type { Sandbox } from './sandbox.js';
import { globTool, grepTool } from './search-tools.js';
import { editFileTool, writeFileTool } from './write-tools.js';

export interface DeepAgentOptions extends Omit<Agent, 'name'> {
  /** Default `deep_agent`. */
  readonly name?: string;
  /** Runs the commands of `execute`, in place of the built-in sandbox. */
  readonly sandbox?: Sandbox;
}

const DEFAULT_INSTRUCTION =
  'You work on files in a workspace that lasts for this conversation. Read a file before you change it, and run ' +
  'what you write to check it. A person may have to approve a call: if they deny it, follow their reason and do ' +
  'not look for another way to do the same thing.';

/** An agent with `ls`, `read_file`, `write_file`, `edit_file`, `glob`, `grep` and `execute` beside its own tools. */
export function createDeepAgent({ sandbox: custom, ...agent }: DeepAgentOptions = {}): Agent {
  const sandbox = custom === undefined ? builtInSandbox() : checkSandbox(custom);
  const root = posix.resolve('/', sandbox.directory ?? '/');
  const own = defineAgent({
    ...agent,
    name: agent.name ?? 'deep_agent',
    instruction: agent.instruction ?? DEFAULT_INSTRUCTION,
  });
  const fileTools = [lsTool, readFileTool, writeFileTool, editFileTool, globTool, grepTool].map((make) => make(root));
  const execute = executeTool(sandbox, root, custom === undefined);
  return defineAgent({ ...own, tools: [...fileTools, copyTool(root), execute, ...(own.tools ?? [])] });
}

function checkSandbox(sandbox: Sandbox): Sandbox {
  if (typeof sandbox?.run !== 'function' || typeof sandbox.description !== 'string') {
    throw new DefinitionError(
      `sandbox is ${describe(sandbox)}; expected { description, run(request) }; leave it out for the built-in one`,
    );
  }
  const { directory = '/' } = sandbox;
  if (typeof directory !== 'string' || !directory.startsWith('/')) {
    throw new DefinitionError(
      `sandbox.directory is ${describe(directory)}; expected an absolute path; write it like "/workspace"`,
    );
  }
  return sandbox;
}
