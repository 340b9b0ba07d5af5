import { describe } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';
import { decodeText } from '../../core/base/text.js';
import { MESSAGE_BYTES } from './lines.js';
import {
  type CallRequest,
  errorLine,
  type Fields,
  fieldsOf,
  INVALID_REQUEST,
  isRequest,
  type Message,
  PARSE_ERROR,
} from './messages.js';

/*
 * Decides what becomes of a client's line. The server parses it again, with a parser that may differ from ours. So a
 * line is passed on only if no parser could find a gated call in it.
 */

export type Screened =
  | { readonly kind: 'pass'; readonly text: string; readonly message?: Message }
  | { readonly kind: 'gate'; readonly text: string; readonly call: CallRequest }
  /** `answer` is left out where the line holds no request to answer. */
  | { readonly kind: 'refuse'; readonly reason: string; readonly answer?: string };

const CALL = 'tools/call';
const MESSAGE_KEYS = ['method', 'params', '__proto__'];
const CALL_KEYS = ['name', 'arguments', '__proto__'];

/** Go's parser matches keys whatever their case, others ignore punctuation, and C ends a string at NUL. */
function loosely(name: string): string {
  const [beforeNul = ''] = name.split('\0', 1);
  return beforeNul.toUpperCase().replace(/[^A-Z]/g, '');
}

function lookalikeKey(fields: Fields, reserved: readonly string[]): string | undefined {
  const isLookalike = (key: string): boolean =>
    key === '__proto__' || reserved.some((name) => key !== name && loosely(key) === loosely(name));
  return Object.keys(fields).find(isLookalike);
}

/** Of two equal keys, some parsers keep the first and others the last. */
function hasDuplicateKey(text: string): boolean {
  const objects: Set<string>[] = [];
  let lastString = '';
  // With its escapes blanked out, a string is simple to match, however long it is.
  for (const { 0: token, index } of text.replace(/\\./g, '__').matchAll(/"[^"]*"|[{}:]/g)) {
    if (token === '{') objects.push(new Set());
    else if (token === '}') objects.pop();
    else if (token !== ':') lastString = text.slice(index, index + token.length);
    else if (objects.at(-1)?.size === objects.at(-1)?.add(JSON.parse(lastString)).size) return true;
  }
  return false;
}

function problemOf(message: unknown): string | undefined {
  if (!isObject(message)) return `A message is ${describe(message)}; expected a JSON object`;
  const { method, params } = message;
  const key = lookalikeKey(message, MESSAGE_KEYS) ?? (method === CALL && lookalikeKey(fieldsOf(params), CALL_KEYS));
  if (key) return `The key ${describe(key)} could be taken for another; correct its spelling`;
  if (method === undefined) return undefined;
  if (typeof method !== 'string' || (method !== CALL && loosely(method) === loosely(CALL))) {
    return `The method is ${describe(method)}; expected a name such as "${CALL}"`;
  }
  if (method !== CALL) return undefined;
  const { name, arguments: args } = fieldsOf(params);
  // The stack trims a gate's name, so people would be shown another tool than the server is sent.
  if (typeof name !== 'string' || name !== name.trim())
    return `params.name is ${describe(name)}; expected a tool's name`;
  return isObject(args ?? {}) ? undefined : `params.arguments is ${describe(args)}; expected an object`;
}

function refuse(parsed: unknown, reason: string): Screened {
  const answers = [parsed]
    .flat()
    .map(fieldsOf)
    .filter((message) => 'id' in message && !('result' in message || 'error' in message))
    .map(({ id }) => errorLine(typeof id === 'object' ? null : id, INVALID_REQUEST, reason));
  return { kind: 'refuse', reason, answer: answers[0] && (Array.isArray(parsed) ? `[${answers}]` : answers[0]) };
}

function unreadable(code: number, reason: string): Screened {
  return { kind: 'refuse', reason, answer: errorLine(null, code, reason) };
}

/** `undefined` for a blank line. `allowed` names the tools that need no approval. */
export function screen(line: Buffer, allowed: ReadonlySet<string>): Screened | undefined {
  if (line.length > MESSAGE_BYTES) {
    return unreadable(INVALID_REQUEST, `The message is longer than the limit of ${MESSAGE_BYTES} bytes; send less`);
  }
  let text: string;
  let parsed: unknown;
  try {
    text = decodeText(line, 'utf-8', true);
    if (text.trim() === '') return undefined;
    parsed = JSON.parse(text);
  } catch {
    return unreadable(PARSE_ERROR, 'The line is not JSON in UTF-8; expected one whole message on each line');
  }
  // In JSON a carriage return can only be white space, but Python's servers end a line at it.
  text = text.replaceAll('\r', '');

  const messages = (Array.isArray(parsed) ? parsed : [parsed]) as Message[];
  const problem = hasDuplicateKey(text)
    ? 'An object has the same key twice; send it once'
    : messages.map(problemOf).find(Boolean);
  if (problem) return refuse(parsed, problem);
  const call = messages.find(({ method, params }) => method === CALL && !allowed.has(String(fieldsOf(params).name)));
  if (!call) return { kind: 'pass', text, message: Array.isArray(parsed) ? undefined : messages[0] };
  if (Array.isArray(parsed)) return refuse(parsed, 'The batch holds a call that needs approval; send that call alone');
  if (!isRequest(call)) return refuse(parsed, 'A call that needs approval has no id; send it as a request');
  return { kind: 'gate', text, call: call as CallRequest };
}
