import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
// @ts-expect-error The package has no types.
import { createServer } from '@modelcontextprotocol/server-everything/dist/server/index.js';
import { onTestFinished } from 'vitest';
import { serve } from '../integrations/loopback.js';

/** The reference server, on loopback: its own command would listen on every interface. */
export async function startEverything() {
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();

  async function newSession() {
    const { server, cleanup } = createServer();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: cleanup,
    });
    await server.connect(transport);
    return transport;
  }

  return serve(async (request, response, body) => {
    const transport = sessions.get(request.headers['mcp-session-id']) ?? (await newSession());
    await transport.handleRequest(request, response, body);
  });
}

/** A server on stdio, behind a proxy that passes each message on as it is, one request at a time. */
export function startBehindProxy(script: string, ...args: string[]) {
  const child = spawn(process.execPath, [script, ...args], { stdio: ['pipe', 'pipe', 'ignore'] });
  onTestFinished(() => void child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return serve(async (_request, response, body) => {
    child.stdin.write(`${JSON.stringify(body)}\n`);
    if (body.id === undefined) return response.writeHead(202).end();
    for (;;) {
      const { value } = await lines.next();
      if (!JSON.parse(value).method) return response.writeHead(200, { 'content-type': 'application/json' }).end(value);
    }
  });
}
