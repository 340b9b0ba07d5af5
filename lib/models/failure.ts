import { messageOf } from '../core/base/errors.js';
import { retryAfterMs } from '../core/base/http.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { countOf, objectOf, parsedJson, textField } from './fields.js';

export type FailureKind =
  | 'auth'
  | 'quota'
  | 'rate_limited'
  | 'unavailable'
  | 'timed_out'
  | 'not_found'
  | 'bad_request'
  | 'overflow'
  | 'refused'
  | 'cut_off'
  | 'unreadable'
  /** The provider checked the model's tool call itself, and rejected it. */
  | 'bad_call'
  /** The model has no reasoning to hand over. */
  | 'no_reasoning'
  /** Reasoning or a signature that we sent back was not accepted, as after a move to another account. */
  | 'stale_reasoning'
  /** Claude was asked to think in the middle of a turn that began without its thinking. */
  | 'unsigned_turn';

/** Why one attempt gave no reply. The message is the provider's own words, which may hold the key. */
export class Failure extends Error {
  readonly kind: FailureKind;
  readonly status?: number;
  /** How long the provider asked us to wait. */
  readonly waitMs?: number;

  constructor(kind: FailureKind, message: string, status?: number, waitMs?: number) {
    super(message);
    this.kind = kind;
    this.status = status;
    this.waitMs = waitMs;
  }
}

export function refused(words: string): Failure {
  return new Failure('refused', words);
}

export function cutOff(reason: string): Failure {
  return new Failure('cut_off', reason);
}

export function unreadable(body: unknown): Failure {
  return new Failure('unreadable', typeof body === 'string' ? body : JSON.stringify(body));
}

export function brokeOff(): Failure {
  return new Failure('unavailable', 'the stream ended before the reply did');
}

/** "Connection error" and "fetch failed" wrap the words that help, such as ECONNREFUSED. */
export function rootCause(error: unknown): string {
  const inner = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner ? rootCause(inner) : messageOf(error);
}

export function connectionLost(error: unknown): Failure {
  return new Failure('unavailable', rootCause(error));
}

/** Throws unless the reason that a provider gave for stopping is one of a whole reply. */
export function checkStop(reason: string): void {
  if (/content_filter|refusal|safety/i.test(reason)) throw refused(reason);
  if (/length|max_tokens|context_window/i.test(reason)) throw cutOff(reason);
  if (/malformed_/i.test(reason)) throw new Failure('bad_call', reason);
  if (/^error$|insufficient_system_resource/.test(reason))
    throw new Failure('unavailable', `it stopped with ${reason}`);
}

/** The body of a reply with status 200. Throws unless it is a JSON object that reports no error. */
export function answerOf(text: string, headers?: Headers): JsonObject {
  const answer = parsedJson(text);
  if (!isObject(answer)) throw unreadable(text);
  // A gateway that has already sent its headers can report an error only in the body.
  if (answer.error || answer.object === 'error') throw failureOf(200, answer, headers);
  return answer as JsonObject;
}

/** Providers agree on neither statuses nor codes, so these are looked for in the error's code, type and message. */
const SIGNS: readonly (readonly [FailureKind, RegExp])[] = [
  // Not the word "quota" alone: Gemini uses it for limits that lift within a minute.
  ['quota', /insufficient[_ ](?:quota|balance|credits)|billing_(?:hard_limit|not_active)|credit balance is too low/i],
  ['auth', /invalid_api_key|authentication_error|(?:incorrect|invalid|valid) api key|api key (?:not valid|expired)/i],
  ['overflow', /context[_ ](?:length|window|size|limit)|(?:prompt|input) (?:is )?too long/i],
  ['overflow', /max(?:imum)?[_ ](?:prompt|model|sequence)[_ ]len|exceeded model token limit/i],
  ['overflow', /input token count.{0,40} exceeds|request[_ ]too[_ ]large|reduce the length of the messages/i],
  ['overflow', /too many (?:input tokens|total text bytes)|input tokens exceeded/i],
  ['bad_call', /tool_use_failed|error parsing tool call|invalid sequence as part of ToolUse/i],
  ['refused', /content_filter|content_policy_violation|invalid_prompt|flagged/i],
  ['not_found', /model_not_found/i],
  ['no_reasoning', /encrypted content is not supported/i],
  ['stale_reasoning', /encrypted[_ ]content|thought[_ ]signature|invalid .?signature|["'`]reasoning["'`] (?:item|is)/i],
  ['stale_reasoning', /thinking.? blocks? .{0,80}(?:modified|different)|invalid .?data.? in .?redacted_thinking/i],
  ['stale_reasoning', /thinking is disabled.{0,80} cannot contain|item with id .{0,80} not found/i],
  ['unsigned_turn', /expected .?thinking.? or .?redacted_thinking/i],
];

/** Reads an error from a reply's status and body. With status 200, the body alone says what went wrong. */
export function failureOf(httpStatus: number, body: unknown, headers?: Headers): Failure {
  // Gemini wraps its error in a list; Mistral and vLLM put the fields at the top; xAI's `error` is a string.
  const outer = objectOf(Array.isArray(body) ? body[0] : body);
  const error = { ...outer, ...objectOf(outer.error) };
  const said = textField(error.message) || textField(outer.error) || textField(body) || (JSON.stringify(body) ?? '');
  // OpenRouter passes on the upstream provider's words here.
  const message = `${said} ${textField(objectOf(error.metadata).raw)}`.trim();
  const signs = `${textField(error.code)} ${textField(error.type)} ${message.slice(0, 2_000)}`;

  const code = countOf(Number(error.code)) || countOf(error.status_code) || countOf(error.status);
  const status = httpStatus === 200 ? statusWithin(code, signs) : httpStatus;
  const kind = SIGNS.find(([, sign]) => sign.test(signs))?.[0] ?? kindOfStatus(status);
  return new Failure(kind, message, httpStatus, waitOf(headers, signs));
}

function statusWithin(code: number, signs: string): number {
  if (code >= 400 && code < 600) return code;
  if (/rate[_ ]?limit|throttl|too many (?:requests|tokens)/i.test(signs)) return 429;
  return /invalid_/.test(signs) ? 400 : 500;
}

function kindOfStatus(status: number): FailureKind {
  if (status === 401 || status === 403) return 'auth';
  if (status === 402) return 'quota';
  if (status === 404 || status === 405 || status < 400) return 'not_found';
  if (status === 413) return 'overflow';
  if (status === 429) return 'rate_limited';
  return status === 408 || status === 409 || status >= 500 ? 'unavailable' : 'bad_request';
}

function waitOf(headers: Headers | undefined, words: string): number | undefined {
  const wait = [
    Number(headers?.get('retry-after-ms') || undefined),
    retryAfterMs(headers),
    // Gemini sends no header.
    Number(/(?:retry|try again) in (\d+(?:\.\d+)?)s/i.exec(words)?.[1]) * 1000,
  ].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
