import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { serve } from './loopback.js';

export interface Offered {
  name: string;
  inputSchema?: object;
  annotations?: object;
  /** `response` is the HTTP response that would carry the result. */
  run?(args: any, response: ServerResponse): any;
}

/** A server on the official SDK, with sessions, that lists two tools to a page. */
export async function startMcpServer(tools: Offered[], { enableJsonResponse = false } = {}) {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const seen = { calls: [] as any[], methods: [] as string[], tokens: new Set<unknown>() };
  let answering: ServerResponse;

  async function newSession() {
    const server = new Server({ name: 'tickets', version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const from = Number(params?.cursor ?? 0);
      return {
        tools: tools.slice(from, from + 2).map(({ run, ...tool }) => ({ inputSchema: { type: 'object' }, ...tool })),
        nextCursor: from + 2 < tools.length ? String(from + 2) : undefined,
      };
    });
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
      seen.calls.push(params);
      const { run } = tools.find(({ name }) => name === params.name)!;
      return run ? run(params.arguments, answering) : { content: [{ type: 'text', text: `ran ${params.name}` }] };
    });
    const transport = new StreamableHTTPServerTransport({
      enableJsonResponse,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await server.connect(transport);
    return transport;
  }

  const http = await serve(async (request, response, body) => {
    seen.methods.push(body?.method);
    seen.tokens.add(request.headers.authorization);
    if (request.headers.authorization === 'Bearer wrong') return response.writeHead(401).end('Unknown token');
    if (body?.method === 'tools/call') answering = response;
    const id = request.headers['mcp-session-id'] as string | undefined;
    const transport = id ? sessions.get(id) : await newSession();
    return transport ? transport.handleRequest(request, response, body) : response.writeHead(404).end();
  });
  return { ...http, ...seen, sessions, url: `${http.url}/mcp` };
}
