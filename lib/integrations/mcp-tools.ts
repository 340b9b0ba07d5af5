import * as z from 'zod/mini';
import { type Budget, checkBudgets } from '../core/agent/budget.js';
import { checkGate, type Gate } from '../core/agent/gate.js';
import { DEFAULT_TOOL_TIMEOUT_SECONDS, defineTool, type Tool, type Toolset } from '../core/agent/tool.js';
import { CountersignError, DefinitionError, describe } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { JobQueue } from '../core/base/job-queue.js';
import { isObject } from '../core/base/json.js';
import { LIMITS } from '../core/base/limits.js';
import {
  checkOptions,
  confidential,
  expected,
  positiveNumber,
  type ShapeOf,
  textMatching,
  unchecked,
} from '../core/base/options.js';
import { withTimeLimit } from '../core/base/time-limit.js';
import type { ListedTool } from './mcp-requests.js';
import { readMcpResult } from './mcp-result.js';
import { checkUrl, isStdio, type McpHttpServer, type McpStdioServer } from './mcp-server.js';

interface ToolOptions {
  /** The tools to offer, by the server's names. Default: all that it lists, now or later. */
  readonly only?: readonly string[];
  /** Put before each name as it is, such as `github_`. */
  readonly prefix?: string;
  /** The gate of every tool that `gates` leaves out. Default `true`, whatever the server says of its tools. */
  readonly requireConfirmation?: Gate;
  /** Gates by the server's names. */
  readonly gates?: Readonly<Record<string, Gate>>;
  /** Budgets by the server's names. */
  readonly budgets?: Readonly<Record<string, readonly Budget[]>>;
  /** The paths of the arguments to mask, by the server's names. */
  readonly sensitive?: Readonly<Record<string, readonly string[]>>;
  /** For each call. Default 60. */
  readonly timeoutSeconds?: number;
}

export interface McpToolsOptions extends McpHttpServer, ToolOptions {}

export interface McpStdioToolsOptions extends McpStdioServer, ToolOptions {}

type Options = McpToolsOptions | McpStdioToolsOptions;

function listsByToolName<Lists>(of: string): z.ZodMiniOptional<z.ZodMiniCustom<Lists, Lists>> {
  const isLists = (value: unknown): boolean => isObject(value) && Object.values(value).every(Array.isArray);
  return z.optional(z.custom<Lists>(isLists, expected(`lists of ${of} by tool name`)));
}

const TOOL_OPTIONS = {
  only: z.optional(z.readonly(z.array(z.string(expected("a tool's name")), expected('a list of tool names')))),
  prefix: z.optional(textMatching(/^[\w-]{0,32}$/, expected('up to 32 of A-Z a-z 0-9 _ -'))),
  requireConfirmation: unchecked<Gate | undefined>(),
  gates: z.optional(z.custom<McpToolsOptions['gates']>(isObject, expected('gates by tool name'))),
  budgets: listsByToolName<McpToolsOptions['budgets']>('budgets'),
  sensitive: listsByToolName<McpToolsOptions['sensitive']>('paths'),
  timeoutSeconds: z.optional(positiveNumber(LIMITS.toolTimeoutSeconds)),
} satisfies ShapeOf<ToolOptions>;

const HTTP_OPTIONS = z.strictObject({
  url: unchecked<McpHttpServer['url']>(),
  headers: unchecked<McpHttpServer['headers']>(),
  ...TOOL_OPTIONS,
} satisfies ShapeOf<McpToolsOptions>);

function isArgumentList(args: unknown): boolean {
  return Array.isArray(args) && args.every((arg) => typeof arg === 'string' && !arg.includes('\0'));
}

const STDIO_OPTIONS = z.strictObject({
  command: textMatching(/^[^\0]+$/, expected("a program's name or path")),
  args: z.optional(confidential<readonly string[]>(isArgumentList, expected('a list of strings'))),
  env: unchecked<McpStdioServer['env']>(),
  cwd: z.optional(textMatching(/^[^\0]+$/, expected("a folder's path"))),
  ...TOOL_OPTIONS,
} satisfies ShapeOf<McpStdioToolsOptions>);

const LIST_FRESH_MS = 60_000;
/** For each server on stdio, where a call is a process. */
const PROCESSES_AT_ONCE = 32;

/** Makes a call once the server has room for it. */
type InTurn = <T>(signal: AbortSignal, call: () => Promise<T>) => Promise<T>;

function turnsAt(options: Options): InTurn {
  if (!isStdio(options)) return (_signal, call) => call();
  const processes = new JobQueue(PROCESSES_AT_ONCE);
  // The wait must end well before the tool's own timeout, past which the outcome would be unknown.
  const seconds = (options.timeoutSeconds ?? DEFAULT_TOOL_TIMEOUT_SECONDS) / 2;
  const why = `${PROCESSES_AT_ONCE} other calls kept the MCP server ${describe(options.command)} busy for ${seconds} seconds, so no call was sent`;
  return (signal, call) => {
    const wait = { ms: seconds * 1000, reason: new CountersignError('mcp_unreachable', why), stops: [signal] };
    return withTimeLimit(wait, (overdue) => processes.run(overdue, call));
  };
}

/** The tools of an MCP server, on Streamable HTTP or on stdio. Nothing connects or starts until a run needs them. */
export function mcpTools(options: McpToolsOptions | McpStdioToolsOptions): Toolset {
  // A URL passed in place of the options may hold a key, so this error does not repeat what it received.
  if (!isObject(options as unknown))
    throw new DefinitionError('mcpTools has no options; expected { url } or { command }; add them');
  checkServerOptions(options);
  const { only, prefix = '', requireConfirmation = true, gates = {}, budgets = {} } = options;
  checkGate(requireConfirmation, 'mcpTools: requireConfirmation');
  for (const [name, gate] of Object.entries(gates)) checkGate(gate, `mcpTools: gates.${name}`);
  for (const [name, list] of Object.entries(budgets)) checkBudgets(`mcpTools: ${name}`, list);
  if (only) checkToolKeys(options, only);
  const inTurn = turnsAt(options);
  let known: { tools: readonly Tool[]; at: number } | undefined;
  let loading: Promise<readonly Tool[]> | undefined;

  async function refresh(): Promise<readonly Tool[]> {
    try {
      known = { tools: await loadTools(options, inTurn), at: Date.now() };
    } catch (error) {
      // While the server is down the model keeps its tools, and each call says what is wrong.
      if (!known || error instanceof DefinitionError) throw error;
      known.at = Date.now();
    } finally {
      loading = undefined;
    }
    return known.tools;
  }

  return {
    name: toolsetName(options),
    toolNames: only && [...namesFor(only, prefix).values()],
    timeoutSeconds: options.timeoutSeconds ?? DEFAULT_TOOL_TIMEOUT_SECONDS,
    gates: [
      ...(only?.every((name) => Object.hasOwn(gates, name)) ? [] : [requireConfirmation]),
      ...Object.values(gates),
      ...Object.values(budgets).flatMap((list) => list.flatMap(({ over }) => over ?? [])),
    ],
    async load(): Promise<readonly Tool[]> {
      if (known && Date.now() - known.at < LIST_FRESH_MS) return known.tools;
      loading ??= refresh();
      return loading;
    },
  };
}

function checkServerOptions(options: Options): void {
  if (!isStdio(options)) checkOptions('mcpTools', HTTP_OPTIONS, options);
  else if (!('url' in options)) checkOptions('mcpTools', STDIO_OPTIONS, options);
  else throw new DefinitionError('mcpTools has both url and command; expected one; remove the other');
}

function toolsetName(options: Options): string {
  if (isStdio(options)) return `MCP ${options.command}`;
  const { url, prefix = '' } = options;
  return typeof url === 'function' ? `${prefix}MCP` : `MCP ${checkUrl(url).host}`;
}

/** A misspelt key could leave a tool with less protection than its author meant. */
function checkToolKeys(options: ToolOptions, listed: readonly string[]): void {
  for (const option of ['gates', 'budgets', 'sensitive'] as const) {
    checkListed(option, Object.keys(options[option] ?? {}), listed);
  }
}

function checkListed(option: string, names: readonly string[], listed: readonly string[]): void {
  const unknown = names.find((name) => !listed.includes(name));
  if (unknown === undefined) return;
  throw new DefinitionError(
    `mcpTools: ${option} lists ${describe(unknown)}; expected one of ${listed.join(', ')}; correct the name`,
  );
}

/** MCP allows names that models' providers refuse. One that is too long, or no longer unique, ends in a hash. */
function namesFor(serverNames: readonly string[], prefix: string): Map<string, string> {
  const plain = new Map(serverNames.map((name) => [name, prefix + name.replace(/[^\w-]/g, '_')]));
  const uses = new Map<string, number>();
  for (const name of plain.values()) uses.set(name, (uses.get(name) ?? 0) + 1);
  return new Map(
    Array.from(plain, ([original, name]) => {
      const fits = name.length > 0 && name.length <= 64 && (uses.get(name) === 1 || name === prefix + original);
      return [original, fits ? name : `${name.slice(0, 55)}_${sha256(original).slice(0, 8)}`];
    }),
  );
}

async function loadTools(options: Options, inTurn: InTurn): Promise<Tool[]> {
  // Keep these imports lazy. The MCP SDK makes esbuild defer zod's insides, and unless the entry `zod` is deferred with
  // them, a one-file bundle that says `import * as z from 'zod'` never initialises it.
  const { callTool, listTools } = await import('./mcp-requests.js');
  const { schemaFromJson } = await import('./json-schema.js');
  const listed = await listTools(options);
  const { prefix = '', requireConfirmation = true, timeoutSeconds } = options;
  const byName = new Map(listed.map((tool) => [tool.name, tool]));
  // Sorted, so that the prompt stays the same when the server lists in another order.
  const available = [...byName.keys()].sort();
  const gates = new Map(Object.entries(options.gates ?? {}));
  const budgets = new Map(Object.entries(options.budgets ?? {}));
  const sensitive = new Map(Object.entries(options.sensitive ?? {}));
  checkListed('only', options.only ?? [], available);
  checkToolKeys(options, available);
  return Array.from(namesFor(options.only ?? available, prefix), ([original, name]) => {
    const tool = byName.get(original) as ListedTool;
    const { $schema: _dialect, ...shown } = tool.inputSchema;
    return defineTool({
      name,
      description: tool.description,
      parameters: schemaFromJson(tool.inputSchema),
      jsonSchema: { ...shown, properties: shown.properties ?? {} },
      requireConfirmation: gates.get(original) ?? requireConfirmation,
      budgets: budgets.get(original),
      sensitive: sensitive.get(original),
      timeoutSeconds,
      execute: async (args, ctx) =>
        readMcpResult(name, await inTurn(ctx.signal, () => callTool(options, tool, args, ctx)), ctx),
    });
  });
}
