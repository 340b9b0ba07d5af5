import type { Context, Hono } from 'hono';
import * as z from 'zod';
import { describe, ForbiddenError } from '../../core/base/errors.js';
import { jsonObject } from '../../core/wire/fields.js';
import { jsonBody, jsonReply } from '../openapi.js';
import type { AddRoute } from '../route.js';
import type { OpenRequests } from './serve.js';

const PATH = '/agent/mcp';

/** MCP requires this check, so that no web page can call tools with its visitor's access. */
function checkOrigin(c: Context): void {
  const origin = c.req.header('origin');
  const own = new URL(c.req.url).origin;
  if (origin === undefined || origin.toLowerCase() === own) return;
  throw new ForbiddenError(
    `Origin is ${describe(origin)}; expected ${own} or none; call from a server`,
    'foreign_origin',
  );
}

export function addMcpRoutes(app: Hono, addRoute: AddRoute): void {
  const open: OpenRequests = new Map();
  addRoute(
    {
      method: 'post',
      path: PATH,
      operationId: 'mcp',
      summary: "The exposed tools, over MCP's Streamable HTTP. The body is one JSON-RPC message.",
      // Not `required`, since a bad body has to be answered in JSON-RPC.
      request: { body: { ...jsonBody(jsonObject), required: false } },
      responses: {
        200: jsonReply(z.looseObject({ jsonrpc: z.literal('2.0') }), 'The JSON-RPC response.'),
        202: { description: 'The notification was accepted.' },
      },
    },
    async (request) => {
      checkOrigin(request.c);
      const { serveMcp } = await import('./serve.js');
      return serveMcp(request, open);
    },
  );
  // There is no stream to GET and no session to DELETE.
  app.all(PATH, (c) => {
    checkOrigin(c);
    const error = { code: -32000, message: `${c.req.method} is not served here; use POST` };
    return c.json({ jsonrpc: '2.0', id: null, error }, 405, { allow: 'POST' });
  });
}
