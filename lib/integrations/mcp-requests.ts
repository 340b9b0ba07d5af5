import { setTimeout } from 'node:timers/promises';
import { type Client, ProtocolError, SdkHttpError, type Tool as SdkTool } from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { ToolContext } from '../core/agent/context.js';
import { CountersignError, describe, messageOf, OutcomeUnknownError } from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { LIMITS } from '../core/base/limits.js';
import { NO_ANSWER_CODES } from './mcp-error-codes.js';
import type { McpServer } from './mcp-server.js';
import { inSession, reasonOf } from './mcp-session.js';
import { originalOf } from './mcp-transport.js';

export interface ListedTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
  /** Revision 2025-11-25 refuses a call to such a tool unless it asks for a task. */
  readonly needsTask: boolean;
}

type Result = Record<string, unknown>;

const LIST_MS = 20_000;
const MOST_PAGES = 100;
/** The SDK's own timeout, set so that the caller's signal always comes first. */
const REQUEST_MS = LIMITS.toolTimeoutSeconds * 1000;
const POLL_MS = { least: 100, usual: 1_000, most: 5_000 };

export function listTools(server: McpServer): Promise<ListedTool[]> {
  const signal = AbortSignal.timeout(LIST_MS);
  return inSession(server, signal, async (client) => {
    const listed: ListedTool[] = [];
    let cursor: unknown;
    for (let page = 0; page < MOST_PAGES; page++) {
      const { tools, nextCursor } = await request(client, 'tools/list', { cursor }, signal);
      if (Array.isArray(tools)) listed.push(...tools.flatMap(readTool));
      else if (tools !== null) throw badList(`is ${describe(tools)}; expected a list; check the url`);
      cursor = nextCursor;
      if (!cursor) return listed;
    }
    throw badList(`did not end after ${MOST_PAGES} pages`);
  });
}

function badList(problem: string): CountersignError {
  return new CountersignError('mcp_bad_list', `The MCP server's list of tools ${problem}`);
}

/** An entry with no name cannot be called, and is left out. Any other field may be missing or odd. */
function readTool(entry: unknown): ListedTool[] {
  if (!isObject(entry) || typeof entry.name !== 'string') return [];
  const { name, description, title, inputSchema, execution } = entry;
  return [
    {
      name,
      description: [description, title].find((text) => typeof text === 'string') ?? '',
      inputSchema: { ...(isObject(inputSchema) && inputSchema), type: 'object' },
      needsTask: isObject(execution) && execution.taskSupport === 'required',
    },
  ];
}

/** Sends one call, once, and waits for its result. */
export function callTool(server: McpServer, tool: ListedTool, args: JsonObject, ctx: ToolContext): Promise<Result> {
  const { signal } = ctx;
  return inSession(server, signal, async (client) => {
    const answer = await sendCall(client, tool, args, ctx);
    const { task } = answer;
    if (tool.needsTask && isObject(task)) return askAboutTask(client, 'tasks/result', task.taskId, signal);
    if (answer.resultType === 'task') return pollTask(client, answer, signal);
    if ((answer.resultType ?? 'complete') === 'complete') return answer;
    // The server wants the call again, with more input. Nothing here could give that, and nobody has approved it.
    if (isObject(answer.inputRequests) && Object.keys(answer.inputRequests).length > 0) {
      throw new CountersignError('mcp_refused', 'The MCP server asked for more input, which cannot be given from here');
    }
    throw new OutcomeUnknownError(`The MCP server left the call unfinished, as ${describe(answer.resultType)}`);
  });
}

async function sendCall(client: Client, tool: ListedTool, args: JsonObject, ctx: ToolContext): Promise<Result> {
  const { name, inputSchema, needsTask } = tool;
  const _meta = { 'countersign/idempotencyKey': ctx.idempotencyKey };
  const params = {
    name,
    arguments: args,
    _meta,
    ...(needsTask && client.getProtocolEra() !== 'modern' && { task: {} }),
  };
  // From the definition the SDK learns which arguments also go in headers. Without one it would guess, and call again.
  const toolDefinition = { name, inputSchema } as SdkTool;
  try {
    return originalOf(await client.callTool(params, { toolDefinition, signal: ctx.signal, timeout: REQUEST_MS }));
  } catch (cause) {
    if (isRefusal(cause)) {
      throw new CountersignError('mcp_refused', `The MCP server answered: ${reasonOf(cause)}`, { cause });
    }
    throw new OutcomeUnknownError(`The call went to the MCP server, but no answer came (${reasonOf(cause)})`, {
      cause,
    });
  }
}

function isRefusal(error: unknown): boolean {
  if (error instanceof ProtocolError) return !NO_ANSWER_CODES.includes(error.code);
  return error instanceof SdkHttpError && error.status >= 400 && error.status < 500 && error.status !== 408;
}

/** Waits for a task of revision 2026-07-28. */
async function pollTask(client: Client, created: Result, signal: AbortSignal): Promise<Result> {
  const askAgain = (): Promise<Result> => askAboutTask(client, 'tasks/get', created.taskId, signal);
  let task = await askAgain();
  while (task.status === 'working') {
    const askedMs = Number(task.pollIntervalMs) || POLL_MS.usual;
    await setTimeout(Math.min(Math.max(askedMs, POLL_MS.least), POLL_MS.most), undefined, { signal });
    task = await askAgain();
  }
  if (task.status === 'completed') return isObject(task.result) ? task.result : {};
  if (task.status === 'failed') {
    throw new CountersignError('mcp_tool_failed', messageOf(task.error ?? task.statusMessage ?? 'The task failed'));
  }
  throw new OutcomeUnknownError(`The MCP server began the call, and left it as ${describe(task.status)}`);
}

/** The server has begun the task by now, so even a refusal of this request says nothing of the task's outcome. */
function askAboutTask(client: Client, method: string, taskId: unknown, signal: AbortSignal): Promise<Result> {
  return request(client, method, { taskId }, signal).catch((cause) => {
    throw new OutcomeUnknownError(`The MCP server began the call, but no result came (${reasonOf(cause)})`, { cause });
  });
}

async function request(client: Client, method: string, params: Result, signal: AbortSignal): Promise<Result> {
  return originalOf(await client.request({ method, params }, z.unknown(), { signal, timeout: REQUEST_MS }));
}
