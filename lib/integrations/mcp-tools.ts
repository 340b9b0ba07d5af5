import { type Gate, readGateAnswer } from '../core/agent/gate.js';
import { DEFAULT_TOOL_TIMEOUT_SECONDS, defineTool, type Tool, type Toolset } from '../core/agent/tool.js';
import { DefinitionError, describe } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { isObject } from '../core/base/json.js';
import { LIMITS } from '../core/base/limits.js';
import { checkKeys, checkRange } from '../core/base/options.js';
import type { ListedTool } from './mcp-requests.js';
import { resultOf } from './mcp-result.js';
import { checkUrl, type McpServer } from './mcp-server.js';

export interface McpToolsOptions extends McpServer {
  /** The tools to offer, by the server's names. Default: all that it lists, now or later. */
  readonly only?: readonly string[];
  /** Put before each name as it is, such as `github_`. */
  readonly prefix?: string;
  /** The gate of every tool that `gates` leaves out. Default `true`, whatever the server says of its tools. */
  readonly requireConfirmation?: Gate;
  /** Gates by the server's names. */
  readonly gates?: Readonly<Record<string, Gate>>;
  /** For each call. Default 60. */
  readonly timeoutSeconds?: number;
}

const OPTION_KEYS = ['url', 'headers', 'only', 'prefix', 'requireConfirmation', 'gates', 'timeoutSeconds'];
const LIST_FRESH_MS = 60_000;

/** The tools of an MCP server that speaks Streamable HTTP. Nothing connects until a run needs them. */
export function mcpTools(options: McpToolsOptions): Toolset {
  checkOptions(options);
  const { url, only, prefix = '', requireConfirmation = true, gates = {} } = options;
  let known: { tools: readonly Tool[]; at: number } | undefined;
  let loading: Promise<readonly Tool[]> | undefined;

  async function refresh(): Promise<readonly Tool[]> {
    try {
      known = { tools: await loadTools(options), at: Date.now() };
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
    name: typeof url === 'function' ? `${prefix}MCP` : `MCP ${checkUrl(url).host}`,
    toolNames: only && [...namesFor(only, prefix).values()],
    timeoutSeconds: options.timeoutSeconds ?? DEFAULT_TOOL_TIMEOUT_SECONDS,
    gates: [
      ...(only?.every((name) => Object.hasOwn(gates, name)) ? [] : [requireConfirmation]),
      ...Object.values(gates),
    ],
    async load(): Promise<readonly Tool[]> {
      if (known && Date.now() - known.at < LIST_FRESH_MS) return known.tools;
      loading ??= refresh();
      return loading;
    },
  };
}

function checkOptions(options: McpToolsOptions): void {
  const refuse = (what: string, value: unknown, expected: string): never => {
    throw new DefinitionError(`mcpTools has ${what}: ${describe(value)}; expected ${expected}; correct it`);
  };
  if (!isObject(options as unknown)) throw new DefinitionError('mcpTools has no options; expected { url }; add them');
  checkKeys('mcpTools', options, OPTION_KEYS);
  checkRange('mcpTools: timeoutSeconds', options.timeoutSeconds, LIMITS.toolTimeoutSeconds);
  const { only, prefix = '', requireConfirmation = true, gates = {} } = options;
  if (only !== undefined && !(Array.isArray(only) && only.every((name) => typeof name === 'string'))) {
    refuse('only', only, 'a list of tool names');
  }
  if (typeof prefix !== 'string' || !/^[\w-]{0,32}$/.test(prefix))
    refuse('prefix', prefix, 'up to 32 of A-Z a-z 0-9 _ -');
  if (!isObject(gates)) refuse('gates', gates, 'gates by tool name');
  if (typeof requireConfirmation !== 'function') readGateAnswer(requireConfirmation, 'mcpTools: requireConfirmation');
  for (const [name, gate] of Object.entries(gates)) {
    if (typeof gate !== 'function') readGateAnswer(gate, `mcpTools: gates.${name}`);
  }
  if (only) checkListed('gates', Object.keys(gates), only);
}

/** A misspelt key of `gates` could leave a tool with a weaker gate than its author meant. */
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

async function loadTools(options: McpToolsOptions): Promise<Tool[]> {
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
  checkListed('only', options.only ?? [], available);
  checkListed('gates', [...gates.keys()], available);
  return Array.from(namesFor(options.only ?? available, prefix), ([original, name]) => {
    const tool = byName.get(original) as ListedTool;
    const { $schema: _dialect, ...shown } = tool.inputSchema;
    return defineTool({
      name,
      description: tool.description,
      parameters: schemaFromJson(tool.inputSchema),
      jsonSchema: { ...shown, properties: shown.properties ?? {} },
      requireConfirmation: gates.get(original) ?? requireConfirmation,
      timeoutSeconds,
      execute: async (args, ctx) => resultOf(name, await callTool(options, tool, args, ctx), ctx),
    });
  });
}
