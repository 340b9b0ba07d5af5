import type { IncomingMessage } from 'node:http';
import { Transport } from '../../client/transport.js';
import type { HookFlags } from './flags.js';

/*
 * The client's transport over `node:http`. Node loads its whole HTTP client for `fetch`, or for the first `Request`,
 * and that alone would double the time of a hook. So the transport gets stand-ins with just the parts that it uses.
 */

/** The API answers within 30 seconds, even when it holds a reply back. */
const SILENCE_MS = 35_000;

interface Sent {
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

class PlainRequest {
  constructor(
    readonly url: URL,
    readonly init: Sent,
  ) {}
}

function responseOf({ statusCode, headers }: IncomingMessage, body: Buffer): Response {
  const response = { status: statusCode, headers: new Map(Object.entries(headers)), arrayBuffer: async () => body };
  return response as unknown as Response;
}

function send(request: Request): Promise<Response> {
  const { url, init } = request as unknown as PlainRequest;
  const { method, headers, body, signal } = init;
  const http =
    url.protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
  return new Promise((resolve, reject) => {
    const outgoing = http.request(url, { method, headers, signal, timeout: SILENCE_MS }, (incoming) => {
      const chunks: Buffer[] = [];
      incoming.on('data', (chunk: Buffer) => chunks.push(chunk));
      incoming.on('error', reject).on('end', () => resolve(responseOf(incoming, Buffer.concat(chunks))));
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error(`silent for ${SILENCE_MS / 1000} seconds`)));
    outgoing.on('error', reject).end(body);
  });
}

/** Only for the hook's own process, since it replaces the global `Request`. */
export function connect({ url, token, user, region }: HookFlags): Transport {
  Object.assign(globalThis, { Request: PlainRequest });
  return new Transport({ url, token, user, region, fetch: send });
}
