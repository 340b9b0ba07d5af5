import { sleep } from '../../client/transport.js';
import { OutcomeUnknownError } from '../../core/base/errors.js';
import { isObject, type JsonObject } from '../../core/base/json.js';
import { TASK_POLL_MS } from '../../mcp/waiting.js';
import type { Caller } from './caller.js';
import { type Fields, fieldsOf, isModern, metaOf, type Reply } from './messages.js';
import type { WrappedServer } from './wrapped-server.js';

/* An approved call's time with the server, through any rounds of input and any task, up to its last reply. */

export interface Forwarding {
  readonly server: WrappedServer;
  readonly caller: Caller;
  /** Ends a wait for the client's input. */
  readonly signal: AbortSignal;
}

const SHORTEST_POLL_MS = 100;

function lostTask(reply: Reply): Error {
  const why = reply.error?.message ?? 'it was cancelled';
  return new OutcomeUnknownError(`The server's task gave no result (${why})`);
}

/** A task of the 2026 extension. */
async function pollTask({ server, caller, signal }: Forwarding, about: Fields): Promise<Reply> {
  for (;;) {
    const reply = await server.request('tasks/get', about, caller.cancelled);
    const { status, result, error, inputRequests, pollIntervalMs } = reply.result ?? {};
    if (status === 'completed') return { result: fieldsOf(result) };
    if (status === 'failed') return { error: fieldsOf(error) };
    if (status !== 'working' && status !== 'input_required') throw lostTask(reply);
    if (status === 'input_required') {
      const inputResponses = await caller.ask({ inputRequests }, signal);
      await server.request('tasks/update', { ...about, inputResponses }, caller.cancelled);
    }
    const pause = Math.max(Number(pollIntervalMs) || TASK_POLL_MS, SHORTEST_POLL_MS);
    // The next request finds out if the client has cancelled or the server has stopped.
    await sleep(pause, AbortSignal.any([caller.cancelled, server.gone])).catch(() => undefined);
  }
}

/** A task of 2025. An error here may be about the task and not from the tool, so it does not show that nothing happened. */
async function awaitTask({ server, caller }: Forwarding, about: Fields): Promise<Reply> {
  const reply = await server.request('tasks/result', about, caller.cancelled);
  if (reply.error) throw lostTask(reply);
  return { result: reply.result };
}

async function followTask(forwarding: Forwarding, taskId: unknown): Promise<Reply> {
  const { server, caller } = forwarding;
  const { progressToken: _, ..._meta } = metaOf(caller.request);
  const about = { taskId, _meta };
  try {
    return await (isModern(caller.request) ? pollTask : awaitTask)(forwarding, about);
  } catch (error) {
    server.request('tasks/cancel', about).catch(() => undefined);
    throw error;
  }
}

/**
 * The request is built anew from the approved arguments. Input and state that the client sent unasked are left out,
 * since nobody saw them.
 */
export async function forward(forwarding: Forwarding, args: JsonObject): Promise<Reply> {
  const { server, caller, signal } = forwarding;
  let round: Fields = {};
  for (;;) {
    const { name, _meta, task } = caller.request.params;
    const reply = await server.request(
      'tools/call',
      { name, arguments: args, _meta, task, ...round },
      caller.cancelled,
    );
    const { result = {} } = reply;
    if (result.resultType === 'task') return followTask(forwarding, result.taskId);
    if (task && isObject(result.task)) return followTask(forwarding, result.task.taskId);
    if (result.resultType !== 'input_required') return reply;
    round = { requestState: result.requestState, inputResponses: await caller.ask(result, signal) };
  }
}
