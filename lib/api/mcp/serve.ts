import {
  createMcpHandler,
  isLegacyRequest,
  ProtocolErrorCode,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { ApiError } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';
import { createExposedServer } from '../../mcp/exposed-server.js';
import { readJson } from '../body.js';
import type { CheckedRequest } from '../route.js';
import { holdOf } from '../run-routes.js';
import { callsOf } from './calls.js';

/**
 * The requests that this process is answering, each with its caller and id. A 2025 client that gives up on one keeps
 * its connection open, and says so in another request.
 */
export type OpenRequests = Map<AbortController, string>;

function errorReply(status: number, code: number, message: string, id: unknown = null): Response {
  return Response.json({ jsonrpc: '2.0', id, error: { code, message } }, { status });
}

/** Every answer is one JSON body, because API Gateway's HTTP API cannot stream. */
async function answer(request: Request, parsedBody: unknown, createServer: () => Server): Promise<Response> {
  if (!(await isLegacyRequest(request, parsedBody))) {
    const handler = createMcpHandler(createServer, { legacy: 'reject', responseMode: 'json', logger: {} });
    return handler.fetch(request, { parsedBody });
  }
  const server = createServer();
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  return transport.handleRequest(request, { parsedBody }).finally(() => server.close());
}

export async function serveMcp(request: CheckedRequest, open: OpenRequests): Promise<Response> {
  const { c, caller, services } = request;
  let body: unknown;
  try {
    body = await readJson(c.req.raw);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const code = error.code === 'invalid_json' ? ProtocolErrorCode.ParseError : ProtocolErrorCode.InvalidRequest;
    return errorReply(error.status, code, error.message);
  }
  if (!isObject(body)) {
    const message = 'The body is not a JSON object; expected one JSON-RPC message; send each in a request of its own';
    return errorReply(400, ProtocolErrorCode.InvalidRequest, message);
  }
  if (body.method === 'subscriptions/listen') {
    return errorReply(404, ProtocolErrorCode.MethodNotFound, 'This server sends no notifications', body.id);
  }

  const keyOf = (id: unknown): string => JSON.stringify([caller.id, id]);
  if (body.method === 'notifications/cancelled' && isObject(body.params)) {
    // Two clients of one caller may use the same id. The wrong one is then only told to call again.
    for (const [other, key] of open) if (key === keyOf(body.params.requestId)) other.abort();
  }
  const cancelled = new AbortController();
  const callerGone = AbortSignal.any([cancelled.signal, c.req.raw.signal]);
  open.set(cancelled, keyOf(body.id));
  try {
    return await answer(c.req.raw, body, () =>
      createExposedServer(callsOf(request), {
        holdSeconds: holdOf(c).seconds,
        holdsForPeople: !services.isHoldingCostly,
        sendsProgress: false,
        callerGone,
      }),
    );
  } finally {
    open.delete(cancelled);
  }
}
