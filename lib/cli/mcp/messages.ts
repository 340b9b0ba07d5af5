import { isObject, type JsonObject } from '../../core/base/json.js';
import { TASKS_EXTENSION } from '../../mcp/waiting.js';

/* JSON-RPC messages as the proxy sees them: it reads the few fields that it needs, and leaves the rest alone. */

export type Id = string | number;

export type Fields = Record<string, unknown>;

export interface Message extends Fields {
  readonly id?: Id | null;
  readonly method?: string;
}

export interface Request extends Message {
  readonly id: Id;
  readonly method: string;
}

export interface CallRequest extends Request {
  readonly params: Fields & { readonly name: string; readonly arguments?: JsonObject | null };
}

export interface Reply {
  readonly result?: Fields;
  readonly error?: Fields;
  /** The server's own text for this reply under another id. Parsing and printing it again could round its numbers. */
  readonly verbatim?: (id: Id) => string;
}

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;

export function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

export function isRequest(message: Message): message is Request {
  return typeof message.method === 'string' && ['string', 'number'].includes(typeof message.id);
}

export function metaOf(message: Message): Fields {
  return fieldsOf(fieldsOf(message.params)._meta);
}

/** From revision 2026-07-28 on, each request names its revision. */
export function isModern(request: Message): boolean {
  return 'io.modelcontextprotocol/protocolVersion' in metaOf(request);
}

export function declaresTasks(request: Message): boolean {
  const capabilities = fieldsOf(metaOf(request)['io.modelcontextprotocol/clientCapabilities']);
  return TASKS_EXTENSION in fieldsOf(capabilities.extensions);
}

export function lineOf(message: Fields): string {
  return JSON.stringify({ jsonrpc: '2.0', ...message });
}

export function errorLine(id: unknown, code: number, message: string): string {
  return lineOf({ id: id ?? null, error: { code, message } });
}

/** A result in the form of the request's revision. */
export function resultFor(request: Message, { resultType = 'complete', ...result }: Fields): Fields {
  return isModern(request) ? { resultType, ...result } : result;
}

export function replyLine(request: Request, { result = {}, error, verbatim }: Reply): string {
  const { id } = request;
  return verbatim?.(id) ?? lineOf(error ? { id, error } : { id, result: resultFor(request, result) });
}
