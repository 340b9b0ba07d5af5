import type { JsonObject } from './json-types.js';

const BRAND = Symbol.for('countersign.error');

/** Base of every error Countersign raises on purpose. `code` is stable; `message` is for people. */
export class CountersignError extends Error {
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'CountersignError';
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }
}

/** A mistake in an agent, a tool, a gate or the settings around them. */
export class DefinitionError extends CountersignError {
  override readonly name = 'DefinitionError';

  constructor(message: string) {
    super('invalid_definition', message);
  }
}

export type ModelErrorCode =
  | 'model_auth'
  | 'model_quota'
  | 'model_rate_limited'
  | 'model_unavailable'
  | 'model_not_found'
  | 'model_bad_request'
  | 'model_refused'
  | 'model_cut_off'
  | 'model_bad_reply'
  | 'context_overflow';

/** The provider gave no usable reply. The code and message become the failed run's `error`. */
export class ModelError extends CountersignError {
  override readonly name = 'ModelError';

  constructor(code: ModelErrorCode, message: string) {
    super(code, message);
  }
}

/** Thrown by a tool that cannot tell whether its effect happened. The call is recorded as outcome unknown. */
export class OutcomeUnknownError extends CountersignError {
  override readonly name = 'OutcomeUnknownError';

  constructor(message: string, options?: ErrorOptions) {
    super('outcome_unknown', message, options);
  }
}

/** Stored data was written by a release newer than this one. */
export class FormatError extends CountersignError {
  override readonly name = 'FormatError';

  constructor(message: string) {
    super('unsupported_format', message);
  }
}

/** A refusal with an HTTP status. The API answers with it and the client raises it again. */
export class ApiError extends CountersignError {
  override readonly name: string = 'ApiError';
  readonly status: number;
  /** Further fields of the error's body, such as the decision that stands. */
  readonly details: JsonObject;

  constructor(status: number, code: string, message: string, details: JsonObject = {}) {
    super(code, message);
    this.status = status;
    this.details = details;
  }
}

export class InvalidInputError extends ApiError {
  override readonly name = 'InvalidInputError';

  constructor(message: string, code = 'invalid_input', details?: JsonObject) {
    super(400, code, message, details);
  }
}

export class ForbiddenError extends ApiError {
  override readonly name = 'ForbiddenError';

  constructor(message: string, code = 'forbidden', details?: JsonObject) {
    super(403, code, message, details);
  }
}

export class NotFoundError extends ApiError {
  override readonly name = 'NotFoundError';

  constructor(message: string, code = 'not_found', details?: JsonObject) {
    super(404, code, message, details);
  }
}

export class ConflictError extends ApiError {
  override readonly name = 'ConflictError';

  constructor(message: string, code = 'conflict', details?: JsonObject) {
    super(409, code, message, details);
  }
}

/** The request expired or its run was cancelled. */
export class GoneError extends ApiError {
  override readonly name = 'GoneError';

  constructor(message: string, code = 'gone', details?: JsonObject) {
    super(410, code, message, details);
  }
}

export class LimitError extends ApiError {
  override readonly name = 'LimitError';

  constructor(message: string, code = 'too_large', details?: JsonObject) {
    super(413, code, message, details);
  }
}

/** The text of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  if (typeof thrown === 'object' && thrown !== null) {
    return 'message' in thrown && typeof thrown.message === 'string' ? thrown.message : describe(thrown);
  }
  return String(thrown);
}

/** As `messageOf`, with what caused it: `fetch` says only "fetch failed", and an `AggregateError` often nothing. */
export function messageWithCauses(thrown: unknown, depth = 0): string {
  if (!(thrown instanceof Error) || depth >= 4) return messageOf(thrown);
  const inner: unknown[] = thrown instanceof AggregateError ? [...thrown.errors].slice(0, 10) : [];
  const causes = [...inner, thrown.cause]
    .filter((cause) => cause !== undefined && cause !== null)
    .map((cause) => messageWithCauses(cause, depth + 1))
    .filter((text) => !thrown.message.includes(text));
  const text = [thrown.message, [...new Set(causes)].join('; ')].filter(Boolean).join(': ');
  return text || ('code' in thrown ? `${thrown.name} ${thrown.code}` : thrown.name);
}

/** A short rendering of a received value, for error messages. */
export function describe(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' && typeof value !== 'string') return String(value);
  try {
    const text = JSON.stringify(value);
    return text.length > 80 ? `${text.slice(0, 80).toWellFormed()}…` : text;
  } catch {
    return 'an object that is not JSON';
  }
}

/** The `code` of one of our errors, whichever copy of this package raised it. */
export function codeOf(thrown: unknown): string | undefined {
  return thrown instanceof Error && BRAND in thrown && 'code' in thrown ? String(thrown.code) : undefined;
}

/** Whether a tool threw `OutcomeUnknownError`, by itself or as the cause of another error. */
export function saysOutcomeUnknown(thrown: unknown, depth = 0): boolean {
  if (!(thrown instanceof Error) || depth > 8) return false;
  const causes: unknown[] = [thrown.cause, ...(thrown instanceof AggregateError ? thrown.errors : [])];
  return codeOf(thrown) === 'outcome_unknown' || causes.some((cause) => saysOutcomeUnknown(cause, depth + 1));
}
