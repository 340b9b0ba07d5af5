import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { describe } from '../core/base/errors.js';
import type { Telemetry } from '../workflow/ports.js';
import { type Handler, isAllowedByCors } from './cors.js';
import { textOf } from './light-messages.js';

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

export interface Server {
  readonly url: string;
  close(): Promise<void>;
}

/**
 * Local mode takes a caller's word for who they are, so no web page may reach it: not from an origin that
 * `cors` leaves out, and not under a name of its own that it has pointed at 127.0.0.1.
 */
function foreignRequestError(request: Request, cors: readonly string[]): string | undefined {
  const { headers } = request;
  const host = headers.get('host') ?? '';
  const origin = headers.get('origin');
  if (!LOOPBACK_HOST.test(host)) return `Host is ${describe(host)}; expected 127.0.0.1 or localhost; use one of those`;
  if (origin === null || origin.toLowerCase() === `http://${host.toLowerCase()}`) return undefined;
  if (isAllowedByCors(request, cors)) return undefined;
  const remedy = cors.includes(origin)
    ? 'cors opens only the routes under /agent/'
    : 'call from a server or the console at /, or list the origin in cors (countersign dev --cors ORIGIN)';
  return `Origin is ${describe(origin)}; expected http://${host}; ${remedy}`;
}

export async function listen(
  port: number,
  handle: Handler,
  cors: readonly string[],
  telemetry: Telemetry,
): Promise<Server> {
  const listener = getRequestListener(
    async (request, { outgoing }) => {
      // Slack comes through a tunnel, under the tunnel's name. Its route trusts nothing but the signature.
      const isFromSlack = request.method === 'POST' && new URL(request.url).pathname === '/slack/actions';
      const message = isFromSlack ? undefined : foreignRequestError(request, cors);
      if (message) return Response.json({ error: { code: 'foreign_origin', message } }, { status: 403 });
      const response = await handle(request);
      const text = textOf(response);
      if (text === undefined) return response;
      const head = [...response.headers, ['content-length', String(Buffer.byteLength(text))]].flat();
      (outgoing as ServerResponse).writeHead(response.status, head).end(text);
      return RESPONSE_ALREADY_SENT;
    },
    // A library must leave its host's Request and Response alone.
    { overrideGlobalObjects: false },
  );
  const server = createServer(listener).listen(port, '127.0.0.1', 2048);
  await once(server, 'listening');
  server.on('error', (error) => telemetry.problem('A connection could not be accepted', error));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
