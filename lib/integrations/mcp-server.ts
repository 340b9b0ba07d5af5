import { DefinitionError } from '../core/base/errors.js';
import { parseHttpUrl } from '../core/base/http.js';
import { isObject } from '../core/base/json.js';

type Late<T> = T | (() => T | Promise<T>);

export interface McpServer {
  /** The Streamable HTTP endpoint. A function is asked at each connection, and never at synth. */
  readonly url: Late<string | URL>;
  /** Sent with every request. Use a function to read secrets, which do not exist yet at synth. */
  readonly headers?: Late<Readonly<Record<string, string>>>;
}

export interface McpEndpoint {
  readonly url: URL;
  readonly headers: Record<string, string>;
}

export async function resolveMcpEndpoint(server: McpServer): Promise<McpEndpoint> {
  return { url: checkUrl(await readLate(server.url)), headers: checkHeaders(await readLate(server.headers ?? {})) };
}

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
