import { Client, type ClientOptions, SdkHttpError } from '@modelcontextprotocol/client';
import { CountersignError, messageOf } from '../core/base/errors.js';
import { clip } from '../core/base/limits.js';
import { type McpEndpoint, type McpServer, resolveMcpEndpoint } from './mcp-server.js';
import { LenientTransport } from './mcp-transport.js';

const GOODBYE_MS = 1_000;
/** Revisions up to 2025-11-25 open with `initialize`. */
const WITH_HANDSHAKE: ClientOptions = {};
/** Revisions from 2026-07-28 have no handshake, and a client must say that it can wait for a task. */
const WITHOUT_HANDSHAKE: ClientOptions = {
  versionNegotiation: { mode: 'auto' },
  capabilities: { extensions: { 'io.modelcontextprotocol/tasks': {} } },
};

interface Session {
  readonly client: Client;
  end(): Promise<void>;
}

/** A session for one exchange. None is kept, so a restarted server or a frozen Lambda leaves nothing stale. */
export async function inSession<T>(
  server: McpServer,
  signal: AbortSignal,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const endpoint = await resolveMcpEndpoint(server);
  const { client, end } = await openInAnyRevision(endpoint, signal).catch((cause) => {
    const { host } = endpoint.url;
    const message = `Could not connect to the MCP server at ${host}, so no call was sent (${reasonOf(cause)})`;
    throw new CountersignError('mcp_unreachable', message, { cause });
  });
  try {
    return await use(client);
  } finally {
    await end();
  }
}

/** The handshake is tried first, because an older server may fail or hang on the request that finds a newer one. */
async function openInAnyRevision(endpoint: McpEndpoint, signal: AbortSignal): Promise<Session> {
  try {
    return await open(endpoint, WITH_HANDSHAKE, signal);
  } catch (error) {
    const unauthorized = error instanceof SdkHttpError && [401, 403].includes(error.status);
    const fetchFailed = error instanceof TypeError;
    if (unauthorized || fetchFailed || signal.aborted) throw error;
    return open(endpoint, WITHOUT_HANDSHAKE, signal);
  }
}

async function open(endpoint: McpEndpoint, options: ClientOptions, signal: AbortSignal): Promise<Session> {
  const transport = new LenientTransport(endpoint);
  const client = new Client({ name: 'countersign', version: '1' }, options);
  const close = (): void => void transport.close();
  signal.addEventListener('abort', close);

  async function end(): Promise<void> {
    signal.removeEventListener('abort', close);
    // Ending the session is optional, since servers also drop idle sessions.
    const timer = setTimeout(close, GOODBYE_MS);
    await transport.terminateSession().catch(() => {});
    clearTimeout(timer);
    close();
  }

  try {
    await client.connect(transport, { signal });
    return { client, end };
  } catch (error) {
    await end();
    throw error;
  }
}

export function reasonOf(error: unknown): string {
  const { cause } = error as { cause?: unknown };
  const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : '';
  return clip(`${status}${messageOf(error)}${cause ? `: ${messageOf(cause)}` : ''}`, 500);
}
