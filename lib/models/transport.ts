import { OpenAI } from 'openai/client';
import { APIError } from 'openai/core/error';
import { LimitError } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import type { Endpoint } from './endpoint.js';
import { answerOf, connectionLost, Failure, failureOf } from './failure.js';
import { joinStream } from './streaming/events.js';
import type { Joiner } from './wire.js';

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

/** One attempt. Throws a `Failure` unless the answer is a reply. With a `joiner`, the answer may be a stream. */
export async function post(
  endpoint: Endpoint,
  path: string,
  body: JsonObject,
  signal: AbortSignal,
  timeoutMs: number,
  joiner?: Joiner,
): Promise<JsonObject> {
  // The SDK's own timeout ends once the headers arrive; the signal covers a body that stalls too.
  const timeout = Math.max(1, Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const headers = { ...(endpoint.key === undefined && { authorization: null }), ...endpoint.headers };
  try {
    const response = await new ProviderClient(endpoint).post(path, { body, headers, signal, timeout }).asResponse();
    if (!joiner || !response.body) return answerOf(await response.text(), response.headers);
    return await joinStream(response.body, joiner);
  } catch (error) {
    if (error instanceof Failure || error instanceof LimitError) throw error;
    if (error instanceof APIError && error.status) throw failureOf(error.status, error.error?.body, error.headers);
    throw connectionLost(error);
  }
}
