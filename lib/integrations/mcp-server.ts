import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { CallToolResult, Tool as ListedTool } from '@modelcontextprotocol/sdk/types.js';
import type { ToolContext } from '../core/context.js';
import { CountersignError, DefinitionError, messageOf, OutcomeUnknownError } from '../core/errors.js';
import { parseHttpUrl } from '../core/http.js';
import { isObject, type JsonObject } from '../core/json.js';
import { clip, LIMITS } from '../core/limits.js';

type Late<T> = T | (() => T | Promise<T>);

export interface McpServer {
  /** The Streamable HTTP endpoint. A function is asked at each connection, and never at synth. */
  readonly url: Late<string | URL>;
  /** Sent with every request. Use a function to read secrets, which do not exist yet at synth. */
  readonly headers?: Late<Readonly<Record<string, string>>>;
}

const LIST_MS = 20_000;
const GOODBYE_MS = 1_000;
const MOST_PAGES = 100;

/** URLs and headers may hold keys, so no message here repeats one. */
export function checkUrl(url: string | URL): URL {
  const parsed = parseHttpUrl(String(url));
  if (parsed) return parsed;
  throw new DefinitionError(
    `mcpTools has ${url ? 'a url that cannot be used' : 'no url'}; expected http:// or https:// with no password; ` +
      'give the Streamable HTTP endpoint, or a function that returns it, and put credentials in headers',
  );
}

function checkHeaders(headers: unknown): Record<string, string> {
  if (!isObject(headers)) throw new DefinitionError('mcpTools has headers that are not an object; use { name: value }');
  for (const [name, value] of Object.entries(headers)) {
    if (typeof value === 'string' && /^[\t -~\xA0-\xFF]*$/.test(value.trim())) continue;
    throw new DefinitionError(`mcpTools: the header ${name} is not one line of text; check where its value comes from`);
  }
  return headers as Record<string, string>;
}

async function readLate<T>(late: Late<T>): Promise<T> {
  return typeof late === 'function' ? (late as () => T | Promise<T>)() : late;
}

function reasonOf(error: unknown): string {
  const { code, cause } = error as { code?: unknown; cause?: unknown };
  const status = typeof code === 'number' && code >= 300 ? `HTTP ${code}: ` : '';
  return clip(`${status}${messageOf(error)}${cause ? `: ${messageOf(cause)}` : ''}`, 500);
}

/** Declines the stream on which a server may send news: a session lasts for one exchange and needs none. */
async function fetchOnce(url: string | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  if (init?.method === 'GET' && !headers.has('last-event-id')) return new Response(null, { status: 405 });
  // A kept connection may die while the process is frozen, and a call written to it could not be sent again.
  headers.set('connection', 'close');
  return fetch(url, { ...init, headers });
}

/** A session for one exchange. None is kept, so a restarted server or a frozen Lambda leaves nothing stale. */
async function inSession<T>(server: McpServer, signal: AbortSignal, use: (client: Client) => Promise<T>): Promise<T> {
  const url = checkUrl(await readLate(server.url));
  const headers = checkHeaders(await readLate(server.headers ?? {}));
  const [{ Client }, { StreamableHTTPClientTransport }] = await Promise.all([
    import('@modelcontextprotocol/sdk/client/index.js'),
    import('@modelcontextprotocol/sdk/client/streamableHttp.js'),
  ]);
  const transport = new StreamableHTTPClientTransport(url, { requestInit: { headers }, fetch: fetchOnce });
  const client = new Client({ name: 'countersign', version: '1' });
  const close = (): void => void client.close();
  signal.addEventListener('abort', close);
  try {
    await client.connect(transport, { signal }).catch((cause) => {
      const message = `Could not connect to the MCP server at ${url.host}, so no call was sent (${reasonOf(cause)})`;
      throw new CountersignError('mcp_unreachable', message, { cause });
    });
    return await use(client);
  } finally {
    signal.removeEventListener('abort', close);
    // Only a courtesy: servers also drop idle sessions.
    const timer = setTimeout(close, GOODBYE_MS);
    await transport.terminateSession().catch(() => {});
    clearTimeout(timer);
    close();
  }
}

export function listTools(server: McpServer): Promise<ListedTool[]> {
  const signal = AbortSignal.timeout(LIST_MS);
  return inSession(server, signal, async (client) => {
    // Not `client.listTools`, which fails as a whole on one output schema that it cannot compile.
    const { ListToolsResultSchema } = await import('@modelcontextprotocol/sdk/types.js');
    const tools: ListedTool[] = [];
    let cursor: string | undefined;
    for (let page = 0; page < MOST_PAGES; page++) {
      const listed = await client.request({ method: 'tools/list', params: { cursor } }, ListToolsResultSchema, {
        signal,
      });
      tools.push(...listed.tools);
      cursor = listed.nextCursor;
      if (!cursor) return tools;
    }
    throw new CountersignError('mcp_bad_list', `The MCP server's list of tools did not end after ${MOST_PAGES} pages`);
  });
}

/** Sends one call, once. */
export function callTool(server: McpServer, name: string, args: JsonObject, ctx: ToolContext): Promise<CallToolResult> {
  return inSession(server, ctx.signal, async (client) => {
    const { CallToolResultSchema, ErrorCode, McpError } = await import('@modelcontextprotocol/sdk/types.js');
    let resumable = false;
    const lost = new AbortController();
    // The SDK would wait out the timeout for an answer on a stream that is gone.
    client.onerror = ({ message }) => {
      if (message.startsWith(resumable ? 'Maximum reconnection' : 'SSE stream disconnected')) lost.abort(message);
    };
    try {
      return await client.request(
        {
          method: 'tools/call',
          params: { name, arguments: args, _meta: { 'countersign/idempotencyKey': ctx.idempotencyKey } },
        },
        CallToolResultSchema,
        {
          signal: AbortSignal.any([ctx.signal, lost.signal]),
          timeout: LIMITS.toolTimeoutSeconds * 1000,
          onresumptiontoken: () => {
            resumable = true;
          },
        },
      );
    } catch (cause) {
      const { code = 0 } = cause as { code?: number };
      const refused =
        cause instanceof McpError
          ? code !== ErrorCode.ConnectionClosed && code !== ErrorCode.RequestTimeout
          : code >= 400 && code < 500 && code !== 408;
      if (refused) throw new CountersignError('mcp_refused', `The MCP server answered: ${reasonOf(cause)}`, { cause });
      throw new OutcomeUnknownError(`The call went to the MCP server, but no answer came (${reasonOf(cause)})`, {
        cause,
      });
    }
  });
}
