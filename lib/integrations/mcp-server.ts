import { DefinitionError } from '../core/base/errors.js';
import { parseHttpUrl } from '../core/base/http.js';
import { isObject } from '../core/base/json.js';

type Late<T> = T | (() => T | Promise<T>);

export interface McpHttpServer {
  /** The Streamable HTTP endpoint. A function is asked at each connection, and never at synth. */
  readonly url: Late<string | URL>;
  /** Sent with every request. Use a function to read secrets, which do not exist yet at synth. */
  readonly headers?: Late<Readonly<Record<string, string>>>;
}

export interface McpStdioServer {
  /** The program, which runs with no shell. It is started for each call, and never at synth. */
  readonly command: string;
  readonly args?: readonly string[];
  /** Added to the few variables that it inherits, such as `PATH` and `HOME`. Use a function to read secrets. */
  readonly env?: Late<Readonly<Record<string, string>>>;
  /** Default: this process's working directory. */
  readonly cwd?: string;
}

export type McpServer = McpHttpServer | McpStdioServer;

export interface McpCommand extends Omit<McpStdioServer, 'env'> {
  readonly env: Readonly<Record<string, string>>;
}

export interface McpEndpoint {
  readonly url: URL;
  readonly headers: Record<string, string>;
}

export function isStdio(server: McpServer): server is McpStdioServer {
  return 'command' in server;
}

export async function resolveMcpServer(server: McpServer): Promise<McpEndpoint | McpCommand> {
  if (isStdio(server)) {
    const { command, args = [], cwd } = server;
    return { command, args, cwd, env: checkEnv(await readLate(server.env ?? {})) };
  }
  return { url: checkUrl(await readLate(server.url)), headers: checkHeaders(await readLate(server.headers ?? {})) };
}

/** URLs and headers may hold keys, so no message here repeats one. */
export function checkUrl(url: string | URL): URL {
  const parsed = parseHttpUrl(String(url));
  if (parsed) return parsed;
  throw new DefinitionError(
    `mcpTools has ${url ? 'a url that cannot be used' : 'no url'}; expected http:// or https:// with no password; ` +
      'give the Streamable HTTP endpoint, or a function that returns it, and put credentials in headers; ' +
      'for a server on stdio, give command and args instead',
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

function checkEnv(env: unknown): Record<string, string> {
  if (!isObject(env)) throw new DefinitionError('mcpTools has an env that is not an object; use { NAME: value }');
  for (const [name, value] of Object.entries(env)) {
    if (typeof value === 'string' && !value.includes('\0')) continue;
    throw new DefinitionError(`mcpTools: the variable ${name} in env is not text; check where its value comes from`);
  }
  return env as Record<string, string>;
}

async function readLate<T>(late: Late<T>): Promise<T> {
  return typeof late === 'function' ? (late as () => T | Promise<T>)() : late;
}
