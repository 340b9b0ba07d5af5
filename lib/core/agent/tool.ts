import { DefinitionError, describe } from '../base/errors.js';
import { isObject, type JsonObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { checkKeys, checkName, checkRange } from '../base/options.js';
import type { ToolContext } from './context.js';
import type { Facts } from './facts.js';
import { type AnyArgs, type Gate, readGateAnswer } from './gate.js';

export const DEFAULT_TOOL_TIMEOUT_SECONDS = 60;

/** A zod 4 schema, described by its shape so that the user's own copy of zod fits. */
export interface Schema<Args> {
  readonly _zod: { readonly output: Args };
  safeParseAsync(input: unknown): Promise<{
    readonly data?: unknown;
    readonly error?: { readonly issues: readonly { readonly path: PropertyKey[]; readonly message: string }[] };
  }>;
}

/** Text for the approver. A `diff` is in unified format, and the page colours it. */
export type Preview = string | { readonly diff: string };

export interface Tool<Args = AnyArgs> {
  readonly name: string;
  readonly description: string;
  readonly parameters: Schema<Args>;
  execute(args: Args, ctx: ToolContext): unknown;
  readonly requireConfirmation?: Gate<Args>;
  /** Safe to run again with the same `ctx.idempotencyKey` when a crash hid its outcome. */
  readonly idempotent?: boolean;
  /** Changes nothing: may run again, and beside its read-only neighbours. */
  readonly readOnly?: boolean;
  /** Default 60. */
  readonly timeoutSeconds?: number;
  preview?(args: Args, ctx: ToolContext): Preview | Promise<Preview>;
  /**
   * What the approver should know and the model cannot fake, such as an order's total. It is read again just before the
   * call runs, and people are asked again if it moved. What it writes to `ctx.state` or `ctx.workspace` is seen by the
   * later calls of the same request, and then dropped.
   */
  facts?(args: Args, ctx: ToolContext): Facts | Promise<Facts>;
  /** Shown to the model in place of the schema made from `parameters`. */
  readonly jsonSchema?: JsonObject;
  /** What the tool needs from its surroundings, for start-up checks and the construct. */
  readonly uses?: ToolUses;
}

export interface ToolUses {
  /** What it does to the workspace. */
  readonly workspace?: 'read' | 'write' | 'execute';
  /** The session's artifacts: the model is offered the tool only once there is one. */
  readonly artifacts?: boolean;
  /** The built-in sandbox, which the construct then ships. */
  readonly sandbox?: boolean;
  /** The name or ARN of a Lambda function, which the construct lets the tools' function invoke. */
  readonly lambda?: string;
}

/** Tools that are only known at run time, such as an MCP server's. Loaded in the tools' function alone. */
export interface Toolset {
  readonly name: string;
  /** The tools' names where they are known beforehand. Only these can be `interruptOn` keys. */
  readonly toolNames?: readonly string[];
  /** The longest `timeoutSeconds` among its tools. */
  readonly timeoutSeconds?: number;
  /** Gates that can be checked at start. */
  readonly gates?: readonly Gate[];
  load(): Promise<readonly Tool[]>;
}

export function isToolset(entry: Tool | Toolset): entry is Toolset {
  return isObject(entry) && typeof entry.load === 'function';
}

const TOOL_KEYS = Object.keys({
  name: 0,
  description: 0,
  parameters: 0,
  execute: 0,
  requireConfirmation: 0,
  idempotent: 0,
  readOnly: 0,
  timeoutSeconds: 0,
  preview: 0,
  facts: 0,
  jsonSchema: 0,
  uses: 0,
} satisfies Record<keyof Tool, 0>);

/** Checks a tool and returns it, with `execute`, the gate and the preview typed by `parameters`. */
export function defineTool<Args>(tool: Tool<Args>): Tool<Args> {
  if (!isObject(tool as unknown)) {
    throw new DefinitionError(`A tool is ${describe(tool)}; expected the result of defineTool; check the import`);
  }
  checkName('A tool', tool.name);
  const where = `Tool "${tool.name}"`;
  checkKeys(where, tool, TOOL_KEYS);
  if (!isObject(tool.parameters) || !('_zod' in tool.parameters)) {
    throw new DefinitionError(`${where} has no zod 4 schema as parameters; expected z.object({ … }); use zod 4`);
  }
  if (typeof tool.execute !== 'function') {
    throw new DefinitionError(`${where} has execute: ${describe(tool.execute)}; expected a function; add one`);
  }
  if (tool.facts !== undefined && typeof tool.facts !== 'function') {
    throw new DefinitionError(`${where} has facts: ${describe(tool.facts)}; expected a function that returns them`);
  }
  for (const flag of ['idempotent', 'readOnly'] as const) {
    if (tool[flag] !== undefined && typeof tool[flag] !== 'boolean') {
      throw new DefinitionError(`${where} has ${flag}: ${describe(tool[flag])}; expected true or false; correct it`);
    }
  }
  checkRange(`${where}: timeoutSeconds`, tool.timeoutSeconds, LIMITS.toolTimeoutSeconds);
  if (tool.requireConfirmation !== undefined && typeof tool.requireConfirmation !== 'function') {
    readGateAnswer(tool.requireConfirmation, `${where}: requireConfirmation`);
  }
  return tool;
}
