import { CountersignError, describe, InvalidInputError, messageOf } from '../core/base/errors.js';
import { parseHttpUrl, retryAfterMs } from '../core/base/http.js';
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
}

export interface Received {
  readonly status: number;
  readonly headers: Headers;
  readonly bytes: Uint8Array;
}

const RETRIES = 3;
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

function delayBefore(retry: number, received?: Received): number {
  const asked = retryAfterMs(received?.headers);
  return Math.min(asked || FIRST_DELAY_MS * 2 ** retry * (0.75 + Math.random() / 2), LONGEST_DELAY_MS);
}

/** One attempt. The body is read here, so that a connection lost halfway counts as no answer. */
async function attempt(
  fetch: NonNullable<ClientOptions['fetch']>,
  request: Request,
): Promise<Received | CountersignError> {
  try {
    const response = await fetch(request);
    return { status: response.status, headers: response.headers, bytes: new Uint8Array(await response.arrayBuffer()) };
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
  { once, retries = RETRIES, signal }: Exchange,
): Promise<Received> {
  for (let retry = 0; ; retry++) {
    signal?.throwIfAborted();
    const request = await build();
    const outcome = await attempt(fetch, request);
    signal?.throwIfAborted();
    const received = outcome instanceof Error ? undefined : outcome;
    if (received && received.status < 400) return received;
    const mayRetry = received?.status === 429 || (!once && (!received || TEMPORARY_STATUSES.includes(received.status)));
    if (!mayRetry || retry >= retries) {
      throw received ? errorFromReply(new URL(request.url).origin, received.status, received.bytes) : outcome;
    }
    await sleep(delayBefore(retry, received), signal);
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

/** Requests to the API: addressed, authorized, and repeated where that is safe. */
export class Transport {
  private readonly base: string;
  private readonly authorize: Authorizer;
  private readonly fetch: NonNullable<ClientOptions['fetch']>;

  constructor(options: ClientOptions) {
    const base = baseUrl(options.url);
    this.base = `${base.origin}${base.pathname.replace(/\/+$/, '')}`;
    this.authorize = authorizerFor(base, options);
    this.fetch = options.fetch ?? ((request) => fetch(request));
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
    const plain = { ...(json !== undefined && { 'content-type': 'application/json' }), ...exchange.headers };
    const build = async (): Promise<Request> => {
      const headers = await this.authorize({ method, url, headers: plain, body });
      return new Request(url, { method, headers, body: body as RequestInit['body'], signal, redirect: 'manual' });
    };
    return deliver(this.fetch, build, exchange);
  }

  async json<T>(method: string, path: string, exchange?: Exchange): Promise<T> {
    const { status, bytes } = await this.send(method, path, exchange);
    const body = replyJson(bytes);
    if (isObject(body)) return body as T;
    throw new CountersignError(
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
