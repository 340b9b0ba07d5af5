import {
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { ApiError, codeOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import type { Run } from '../core/wire/types.js';
import { callOutputOf, type ExposedCalls } from './exposed-calls.js';
import { exposedTasks, newTask } from './exposed-tasks.js';
import { didNotRun, finished, lostContact, notFinished, statusLine, type ToolResult } from './results.js';
import { keepSendingProgress } from './waiting.js';

export interface ServerOptions {
  readonly holdSeconds: number;
  /** False where a call that is held takes up a function, which the page of its approver may need. */
  readonly holdsForPeople: boolean;
  readonly sendsProgress: boolean;
  /** Aborts when the caller has gone, where the MCP library cannot tell. */
  readonly callerGone?: AbortSignal;
}

const INSTRUCTIONS =
  "Some of these tools need a person's approval. If a call answers that it has not run yet, the same call with " +
  'exactly the same arguments joins it and gets its result.';

function showProgress(ctx: ServerContext, message: () => string): (() => void) | undefined {
  const progressToken = ctx.mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  return keepSendingProgress((progress) => {
    const params = { progressToken, progress, message: message() };
    ctx.mcpReq.notify({ method: 'notifications/progress', params }).catch(() => undefined);
  });
}

/** The answer to a call that could not be started or joined. */
function notStarted(calls: ExposedCalls, name: string, error: unknown): ToolResult {
  const reason = calls.explain(error);
  if (codeOf(error) === 'not_exposed') throw new ProtocolError(ProtocolErrorCode.InvalidParams, reason);
  const wasRefused = (error instanceof ApiError && error.status < 500) || codeOf(error) === 'cannot_sign';
  return wasRefused ? didNotRun(name, reason) : lostContact(name, reason);
}

async function callTool(
  calls: ExposedCalls,
  { holdSeconds, holdsForPeople, sendsProgress, callerGone }: ServerOptions,
  { name, arguments: args = {} }: { name: string; arguments?: Record<string, unknown> },
  ctx: ServerContext,
): Promise<ToolResult> {
  const signal = AbortSignal.any([ctx.mcpReq.signal, ...(callerGone ? [callerGone] : [])]);
  const end = performance.now() + holdSeconds * 1000;
  const secondsLeft = (): number => Math.max(0, end - performance.now()) / 1000;
  const takesTasks = declaresTasksExtension(ctx);
  const isWorthHolding = (run: Run): boolean =>
    run.status === 'running' || (run.status === 'pending_approval' && holdsForPeople && !takesTasks);

  let run: Run;
  try {
    run = await calls.start(name, args as JsonObject, { seconds: secondsLeft(), signal });
  } catch (error) {
    return notStarted(calls, name, error);
  }
  const stopProgress =
    sendsProgress && isWorthHolding(run) ? showProgress(ctx, () => statusLine(name, run)) : undefined;
  try {
    while (isWorthHolding(run) && secondsLeft() > 0 && !signal.aborted) {
      run = await calls.read(run.run_id, { seconds: secondsLeft(), signal });
    }
  } catch (error) {
    return lostContact(name, calls.explain(error));
  } finally {
    stopProgress?.();
  }

  const output = callOutputOf(run);
  if (output && !signal.aborted) {
    await calls.confirmReceipt(run.run_id);
    return finished(name, output);
  }
  // The library's types do not know its own extension's result.
  if (takesTasks) return { resultType: 'task', ...newTask(calls, name, run) } as never;
  return notFinished(name, run, 'stack', holdsForPeople ? 0 : calls.paceMs(run));
}

/** An MCP server of either revision for the exposed tools. It keeps no state, so it may serve one request or many. */
export function createExposedServer(calls: ExposedCalls, options: ServerOptions): Server {
  const tasks = new TasksExtension(exposedTasks(calls, () => !options.callerGone?.aborted));
  // Only `McpServer` takes extensions, and only the `Server` inside it takes tools that are not known beforehand.
  const { server } = new McpServer(
    { name: 'countersign', version: '1' },
    { instructions: INSTRUCTIONS, extensions: [tasks] },
  );
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler('tools/list', async () => {
    const tools = await calls.list().catch((error) => Promise.reject(new Error(calls.explain(error))));
    return { tools };
  });
  server.setRequestHandler('tools/call', ({ params }, ctx) => callTool(calls, options, params, ctx));
  return server;
}
