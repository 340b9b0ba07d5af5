import { Client, type ClientOptions, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client';
import { CountersignError, describe, messageOf } from '../core/base/errors.js';
import { clip } from '../core/base/limits.js';
import { CONNECTION_CLOSED } from './mcp-error-codes.js';
import { type McpCommand, type McpEndpoint, type McpServer, resolveMcpServer } from './mcp-server.js';
import { StdioTransport } from './mcp-stdio.js';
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

type Target = McpEndpoint | McpCommand;

/**
 * A session for one exchange, which on stdio is a process. None is kept, so a restarted server or a frozen Lambda
 * leaves nothing stale, and one caller's call leaves nothing in the server's memory for another's.
 */
export async function inSession<T>(
  server: McpServer,
  signal: AbortSignal,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const target = await resolveMcpServer(server);
  const { client, end } = await openInAnyRevision(target, signal).catch((cause) => {
    const which = 'url' in target ? `at ${target.url.host}` : describe(target.command);
    const message = `Could not connect to the MCP server ${which}, so no call was sent (${reasonOf(cause)})`;
    throw new CountersignError('mcp_unreachable', message, { cause });
  });
  try {
    return await use(client);
  } finally {
    await end();
  }
}

/** The handshake is tried first, because an older server may fail or hang on the request that finds a newer one. */
async function openInAnyRevision(target: Target, signal: AbortSignal): Promise<Session> {
  try {
    return await open(target, WITH_HANDSHAKE, signal);
  } catch (error) {
    const unauthorized = error instanceof SdkHttpError && [401, 403].includes(error.status);
    const fetchFailed = error instanceof TypeError;
    const hasDied = 'command' in target && error instanceof ProtocolError && error.code === CONNECTION_CLOSED;
    if (unauthorized || fetchFailed || hasDied || signal.aborted) throw error;
    return open(target, WITHOUT_HANDSHAKE, signal);
  }
}

async function open(target: Target, options: ClientOptions, signal: AbortSignal): Promise<Session> {
  const transport = 'url' in target ? new LenientTransport(target) : new StdioTransport(target);
  const client = new Client({ name: 'countersign', version: '1' }, options);
  const close = (): void => void transport.close();
  signal.addEventListener('abort', close);

  async function end(): Promise<void> {
    signal.removeEventListener('abort', close);
    if (transport instanceof StdioTransport) return transport.close();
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
