import OpenAI, { APIError } from 'openai';
import { messageOf } from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import type { Endpoint } from './endpoint.js';
import { Failure, failureOf, unreadable } from './failure.js';

class ProviderClient extends OpenAI {
  constructor(endpoint: Endpoint) {
    super({
      baseURL: endpoint.baseUrl,
      defaultQuery: endpoint.query,
      // Given no key, the SDK would send OPENAI_API_KEY to any endpoint. `post` removes this placeholder key.
      apiKey: endpoint.key ?? 'none',
      adminAPIKey: null,
      ...(!endpoint.isOpenAI && { organization: null, project: null }),
      // The SDK's retries know no deadline, and repeat requests that an empty quota refused.
      maxRetries: 0,
      // A redirect would take the conversation and any custom headers to another host.
      fetchOptions: { redirect: 'manual' },
    });
    // The SDK has just read OPENAI_CUSTOM_HEADERS into these.
    if (!endpoint.isOpenAI) this._options.defaultHeaders = undefined;
  }

  /** Keeps the whole body. The SDK keeps only its `error` field, which not every provider has. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, { body: body ?? text }, undefined, headers);
  }
}

/** One attempt. Throws a `Failure` unless the answer is a JSON object that reports no error. */
export async function post(
  endpoint: Endpoint,
  path: string,
  body: JsonObject,
  timeoutMs: number,
  stop?: AbortSignal,
): Promise<JsonObject> {
  stop?.throwIfAborted();
  const timeout = Math.max(1, Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  // The SDK's own timeout ends once the headers arrive; the signal covers a body that stalls too.
  const controller = new AbortController();
  const { signal } = controller;
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, timeout);
  stop?.addEventListener('abort', abort);
  const headers = { ...(endpoint.key === undefined && { authorization: null }), ...endpoint.headers };
  let response: Response;
  let text: string;
  try {
    response = await new ProviderClient(endpoint).post(path, { body, headers, signal, timeout }).asResponse();
    text = await response.text();
  } catch (error) {
    if (error instanceof APIError && error.status) throw failureOf(error.status, error.error?.body, error.headers);
    if (signal.aborted) throw new Failure('timed_out', '');
    throw new Failure('unavailable', rootCause(error));
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener('abort', abort);
  }

  let answer: unknown;
  try {
    answer = JSON.parse(text);
  } catch {
    throw unreadable(text);
  }
  if (!isObject(answer)) throw unreadable(answer);
  // A gateway that has already sent its headers can report an error only in the body.
  if (answer.error || answer.object === 'error') throw failureOf(200, answer, response.headers);
  return answer as JsonObject;
}

/** "Connection error" and "fetch failed" wrap the words that help, such as ECONNREFUSED. */
function rootCause(error: unknown): string {
  const inner = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner ? rootCause(inner) : messageOf(error);
}
