import { CountersignError, describe, InvalidInputError, messageOf } from '../core/base/errors.js';
import { encodeCustomerId, ON_BEHALF_OF, parseHttpUrl, retryAfterMs } from '../core/base/http.js';
import { isObject, toJson } from '../core/base/json.js';
import { authorizerFor } from './auth.js';
import { errorFromReply, replyJson, replyText } from './replies.js';
import type { Authorizer, CallOptions, ClientOptions } from './types.js';

export interface Exchange extends CallOptions {
  readonly query?: Readonly<Record<string, string | number | undefined>>;
  readonly headers?: Record<string, string>;
  readonly json?: unknown;
  readonly body?: Uint8Array;
  /** Set for a request that would take effect twice if sent twice. Only a 429 (nothing happened) is then retried. */
  readonly once?: boolean;
  readonly retries?: number;
  /** Leaves a stream of events unread. */
  readonly streamed?: boolean;
  /** Gets the time that a successful reply asks the caller to leave before its next request, or 0. */
  readonly onPace?: (ms: number) => void;
}

export interface Received {
  readonly status: number;
  readonly headers: Headers;
  readonly bytes: Uint8Array;
  readonly events?: ReadableStream<Uint8Array>;
}

const RETRIES = 3;
/** While AWS has no room for a request. These take about a minute and a half, and come on top of the others. */
const BUSY_RETRIES = 14;
const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 10_000;
const TEMPORARY_STATUSES = [500, 502, 503, 504];

function baseUrl(url: string): URL {
  // Only the origin and the path are used, so a user or password in the URL is never sent.
  const base = parseHttpUrl(url, { allowCredentials: true });
  if (base) return base;
  throw new InvalidInputError(
    `The URL is ${describe(url)}; expected one that starts with https:// or http://; ` +
      'use the one that the stack outputs or countersign dev prints',
  );
}

export function delayBefore(retry: number, received?: Received): number {
  const asked = retryAfterMs(received?.headers);
  return Math.min(asked || FIRST_DELAY_MS * 2 ** retry * (0.75 + Math.random() / 2), LONGEST_DELAY_MS);
}

/** A little longer than the reply asks for, so that callers who began together drift apart. */
function paceOf({ headers }: Received): number {
  return Math.min(retryAfterMs(headers) ?? 0, LONGEST_DELAY_MS) * (1 + Math.random() / 6);
}

/** Whether API Gateway or Lambda answered in the API's place, as they do when they throttle. */
function isBusy({ status, bytes }: Received): boolean {
  const body = [429, 500, 503].includes(status) && replyJson(bytes);
  return isObject(body) && typeof body.message === 'string' && !body.error;
}

/** One attempt. The body is read here, so that a connection lost halfway counts as no answer. */
async function attempt(
  fetch: NonNullable<ClientOptions['fetch']>,
  request: Request,
  streamed = false,
): Promise<Received | CountersignError> {
  try {
    const response = await fetch(request);
    const { status, headers } = response;
    if (streamed && response.body && headers.get('content-type')?.startsWith('text/event-stream')) {
      return { status, headers, bytes: new Uint8Array(), events: response.body };
    }
    return { status, headers, bytes: new Uint8Array(await response.arrayBuffer()) };
  } catch (cause) {
    const why = messageOf(isObject(cause) && cause.cause ? cause.cause : cause) || messageOf(cause);
    const message = `No answer from ${new URL(request.url).origin} (${why}); check the URL and that the server is up`;
    return new CountersignError('unreachable', message, { cause });
  }
}

/** Sends a request, and retries it where that is safe. Each attempt is built afresh, with a new signature or token. */
async function deliver(
  fetch: NonNullable<ClientOptions['fetch']>,
  build: () => Request | Promise<Request>,
  { once, retries = RETRIES, signal, streamed }: Exchange,
): Promise<Received> {
  for (let retry = 0, busyRetry = 0; ; ) {
    signal?.throwIfAborted();
    const request = await build();
    const outcome = await attempt(fetch, request, streamed);
    signal?.throwIfAborted();
    const received = outcome instanceof Error ? undefined : outcome;
    if (received && received.status < 400) return received;
    const mayRetry = received?.status === 429 || (!once && (!received || TEMPORARY_STATUSES.includes(received.status)));
    if (mayRetry && received && isBusy(received) && busyRetry < BUSY_RETRIES) {
      await sleep(delayBefore(busyRetry++, received), signal);
      continue;
    }
    // A customer's limit can last an hour. That is for the caller to wait out, or to tell someone about.
    const isHopeless =
      received?.status === 429 && (retryAfterMs(received.headers) ?? 0) > LONGEST_DELAY_MS * (retries - retry);
    if (!mayRetry || retry >= retries || isHopeless) {
      throw received ? errorFromReply(new URL(request.url).origin, received.status, received.bytes) : outcome;
    }
    await sleep(delayBefore(retry++, received), signal);
  }
}

/** Sleeps, and when aborted throws the signal's own reason as `fetch` does. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const timer = setTimeout(wake, ms);
    signal?.addEventListener('abort', wake);
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    }
  });
  signal?.throwIfAborted();
}

/** A transfer to or from a presigned URL. The URL grants the access, so the caller's credentials are not sent. */
export function sendPresigned(method: string, url: string, exchange: Exchange): Promise<Received> {
  const { headers, body, signal } = exchange;
  return deliver(
    fetch,
    () => new Request(url, { method, headers, body: body as RequestInit['body'], signal }),
    exchange,
  );
}

/** An id that is missing must never leave the client with the rights of its backend. */
function customerHeader(id: unknown): Record<string, string> {
  if (typeof id === 'string' && id.trim() && id.isWellFormed()) return { [ON_BEHALF_OF]: encodeCustomerId(id) };
  throw new InvalidInputError(`onBehalfOf is ${describe(id)}; expected a customer's id as text; pass that`);
}

export interface TransportOptions extends ClientOptions {
  /** Stands in for `new Request`, where `fetch` is the API itself and needs less. */
  makeRequest?(url: URL, init: RequestInit): Request;
}

/** Requests to the API: addressed, authorized, and repeated where that is safe. */
export class Transport {
  private readonly base: string;
  private readonly authorize: Authorizer;
  private readonly fetch: TransportOptions['fetch'];
  private readonly makeRequest: TransportOptions['makeRequest'];
  private readonly customer: Record<string, string>;

  constructor(options: TransportOptions, authorize?: Authorizer) {
    const base = baseUrl(options.url);
    this.base = `${base.origin}${base.pathname.replace(/\/+$/, '')}`;
    this.authorize = authorize ?? authorizerFor(base, options);
    this.fetch = options.fetch;
    this.makeRequest = options.makeRequest;
    this.customer = options.onBehalfOf === undefined ? {} : customerHeader(options.onBehalfOf);
  }

  /** Shares this transport's signer, and so its cached credentials. */
  onBehalfOf(customerId: string): Transport {
    const { base: url, fetch, makeRequest } = this;
    return new Transport({ url, fetch, makeRequest, onBehalfOf: customerId ?? '' }, this.authorize);
  }

  /** Redirects come back unfollowed, since following one would hand our headers to its target. */
  send(method: string, path: string, exchange: Exchange = {}): Promise<Received> {
    const { json, signal } = exchange;
    // Not URLSearchParams: it writes a space as "+", which a signature's two ends may read differently.
    const query = Object.entries(exchange.query ?? {})
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key}=${encodeURIComponent(String(value).toWellFormed())}`)
      .join('&');
    const url = new URL(`${this.base}${path}${query && `?${query}`}`);
    const body = json === undefined ? exchange.body : JSON.stringify(toJson(json, 'The request'));
    const type = json !== undefined && { 'content-type': 'application/json' };
    const plain: Record<string, string> = Object.assign({}, type, exchange.headers, this.customer);
    const build = async (): Promise<Request> => {
      const headers = await this.authorize({ method, url, headers: plain, body });
      const init = { method, headers, body: body as RequestInit['body'], signal, redirect: 'manual' } as const;
      return this.makeRequest?.(url, init) ?? new Request(url, init);
    };
    return deliver(this.fetch ?? fetch, build, exchange);
  }

  async json<T>(method: string, path: string, exchange?: Exchange): Promise<T> {
    const received = await this.send(method, path, exchange);
    const body = replyJson(received.bytes);
    if (!isObject(body)) throw this.badReply(received);
    exchange?.onPace?.(paceOf(received));
    return body as T;
  }

  /** The unread body of a route that answers with server-sent events. */
  async stream(path: string, exchange: Exchange): Promise<ReadableStream<Uint8Array>> {
    const received = await this.send('GET', path, { ...exchange, streamed: true });
    if (received.events) return received.events;
    throw this.badReply(received);
  }

  private badReply({ status, bytes }: Received): CountersignError {
    return new CountersignError(
      'bad_reply',
      `${this.base} answered ${status} with ${describe(replyText(bytes))}; expected Countersign's JSON; check the URL`,
    );
  }

  /** Every page of a paged route. */
  async pages<T extends { readonly next_cursor?: string | null }>(
    path: string,
    options?: CallOptions,
  ): Promise<[T, ...T[]]> {
    const read = (cursor?: string): Promise<T> =>
      this.json<T>('GET', path, { signal: options?.signal, query: { cursor } });
    let page = await read();
    const pages: [T, ...T[]] = [page];
    while (page.next_cursor) {
      page = await read(page.next_cursor);
      pages.push(page);
    }
    return pages;
  }
}
