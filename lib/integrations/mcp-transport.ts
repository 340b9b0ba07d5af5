import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { type EventSourceMessage, EventSourceParserStream } from 'eventsource-parser/stream';
import { messageOf } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { CONNECTION_CLOSED } from './mcp-error-codes.js';
import type { McpEndpoint } from './mcp-server.js';

/**
 * The SDK refuses a whole result for one odd part, and answers some results by sending the call again. So it is only
 * shown this one, which is valid for every request made here. What the server sent travels beside it, as `original`.
 */
const NEUTRAL_RESULT = {
  resultType: 'complete',
  capabilities: { tools: {} },
  serverInfo: { name: '', version: '' },
  tools: [],
  content: [],
  ttlMs: 0,
  cacheScope: 'private',
};
const INTERNAL_ERROR = -32603;

/** The result as the server sent it, given what the SDK returned for a request on one of our transports. */
export function originalOf(result: unknown): Record<string, unknown> {
  return (result as { original: Record<string, unknown> }).original;
}

/** Streamable HTTP that lets any result through, and notices when an answer can no longer come. */
export class LenientTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers }: McpEndpoint) {
    super(url, { requestInit: { headers }, fetch: lenientFetch });
  }

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    // The SDK would wait out its timeout on a stream that is gone. It ignores this error if the answer came first.
    const onRequestStreamEnd = (): void => {
      if (!('method' in message && 'id' in message)) return;
      const error = { code: CONNECTION_CLOSED, message: 'The stream ended before the answer' };
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

async function lenientFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  // Declines the stream on which a server may send news: a session lasts for one exchange and needs none.
  if (init?.method === 'GET' && !headers.has('last-event-id')) return new Response(null, { status: 405 });
  // A kept connection may die while the process is frozen, and a call written to it could not be sent again.
  headers.set('connection', 'close');
  const request: RequestInit & { duplex?: 'half' } = { ...init, headers };
  if (typeof request.body === 'string' && JSON.parse(request.body).method === 'tools/call') {
    // On HTTP 421 fetch sends a request again by itself, unless the body is a stream.
    headers.set('content-length', String(Buffer.byteLength(request.body)));
    request.body = new Blob([request.body]).stream();
    request.duplex = 'half';
  }
  const response = await fetch(url, request);
  if (!response.ok || !response.body) return response;
  const isStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  return new Response(isStream ? neutralEvents(response.body) : neutralJson(await response.text()), response);
}

function neutralEvents(body: NonNullable<Response['body']>): ReadableStream<Uint8Array> {
  let retryLine = '';
  const onRetry = (ms: number): void => {
    retryLine = `retry: ${ms}\n`;
  };
  const rewrite = new TransformStream<EventSourceMessage, string>({
    transform({ id, data }, output): void {
      // The SDK resumes a broken stream from its last id, after the pause that `retry` asks for.
      output.enqueue(`${retryLine}${id ? `id: ${id}\n` : ''}data: ${neutralJson(data)}\n\n`);
    },
  });
  return body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream({ onRetry }))
    .pipeThrough(rewrite)
    .pipeThrough(new TextEncoderStream());
}

/** Text that is not JSON holds no message, and becomes empty. */
function neutralJson(text: string): string {
  try {
    const parsed: unknown = JSON.parse(text);
    return JSON.stringify(Array.isArray(parsed) ? parsed.map(neutralMessage) : neutralMessage(parsed));
  } catch {
    return '';
  }
}

export function neutralMessage(message: unknown): unknown {
  if (!isObject(message)) return message;
  const { id, result, error } = message;
  if (error) {
    const { code, data } = isObject(error) ? error : {};
    const tidy = { code: Number.isInteger(code) ? code : INTERNAL_ERROR, message: messageOf(error), data };
    return { jsonrpc: '2.0', id, error: tidy };
  }
  if (result === undefined) return message;
  const original = isObject(result) ? result : { content: result };
  // The SDK needs these two to agree on a revision.
  const { protocolVersion, supportedVersions } = original;
  return { jsonrpc: '2.0', id, result: { ...NEUTRAL_RESULT, protocolVersion, supportedVersions, original } };
}
