import {
  ApiError,
  ConflictError,
  ForbiddenError,
  GoneError,
  InvalidInputError,
  LimitError,
  NotFoundError,
} from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { clip } from '../core/base/limits.js';

const CLASSES: Readonly<Record<number, new (message: string, code?: string, details?: JsonObject) => ApiError>> = {
  400: InvalidInputError,
  403: ForbiddenError,
  404: NotFoundError,
  409: ConflictError,
  410: GoneError,
  413: LimitError,
};

/** What to do about a request that was refused before it reached our API, for example by API Gateway. */
const REMEDIES: Readonly<Record<number, string>> = {
  401: 'pass a valid token for the issuer and audience that the stack trusts',
  403: 'check that the credentials are current and may invoke the API (agent.grantInvoke)',
  404: "check that the URL is the stack's API URL",
};

export function replyText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

export function replyJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(replyText(bytes));
  } catch {
    return undefined;
  }
}

/** The error that the API raised, rebuilt from its reply. */
export function errorFromReply(origin: string, status: number, bytes: Uint8Array): ApiError {
  const body = replyJson(bytes);
  const { code, message, ...details } =
    isObject(body) && isObject(body.error) ? (body.error as JsonObject) : ({} as JsonObject);
  if (typeof code === 'string' && typeof message === 'string') return errorFor(status, code, message, details);
  const said = clip(isObject(body) && typeof body.message === 'string' ? body.message : replyText(bytes).trim(), 200);
  const remedy = REMEDIES[status];
  const text = `${origin} answered ${status}${said && ` (${said})`}${remedy ? `; ${remedy}` : ''}`;
  return errorFor(status, `http_${status}`, text, {});
}

function errorFor(status: number, code: string, message: string, details: JsonObject): ApiError {
  const Class = CLASSES[status];
  return Class ? new Class(message, code, details) : new ApiError(status, code, message, details);
}
