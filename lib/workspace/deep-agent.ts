import { posix } from 'node:path';
import * as z from 'zod/mini';
import { type Agent, defineAgent } from '../core/agent/agent.js';
import { callback, checkOptions, expected, type ShapeOf, textMatching } from '../core/base/options.js';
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

const SANDBOX_ERROR = expected('{ description, run(request) }', 'leave it out for the built-in one');

/** Not strict: a sandbox is often an instance of a class, with fields of its own. */
const SANDBOX = z.object(
  {
    description: z.string(SANDBOX_ERROR),
    directory: z.optional(textMatching(/^\//, expected('an absolute path', 'write it like "/workspace"'))),
    run: callback<Sandbox['run']>(SANDBOX_ERROR),
  } satisfies ShapeOf<Sandbox>,
  SANDBOX_ERROR,
);

/** The options that `createDeepAgent` adds to an agent's. `defineAgent` checks the others. */
const DEEP_AGENT_OPTIONS = z.strictObject({
  sandbox: z.optional(SANDBOX),
} satisfies ShapeOf<Omit<DeepAgentOptions, keyof Agent>>);

const DEFAULT_INSTRUCTION =
  'You work on files in a workspace that lasts for this conversation. Read a file before you change it, and run ' +
  'what you write to check it. A person may have to approve a call: if they deny it, follow their reason and do ' +
  'not look for another way to do the same thing.';

/** An agent with `ls`, `read_file`, `write_file`, `edit_file`, `glob`, `grep` and `execute` beside its own tools. */
export function createDeepAgent({ sandbox: custom, ...agent }: DeepAgentOptions = {}): Agent {
  checkOptions('createDeepAgent', DEEP_AGENT_OPTIONS, { sandbox: custom });
  const sandbox = custom ?? builtInSandbox();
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
