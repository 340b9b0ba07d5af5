import { setTimeout as sleep } from 'node:timers/promises';
import { CountersignError, DefinitionError } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { parseHttpUrl, retryAfterMs } from '../core/base/http.js';
import { JobQueue } from '../core/base/job-queue.js';
import { withTimeLimit } from '../core/base/time-limit.js';

export interface DeliveryOptions {
  readonly url: string;
  /** Stops a delivery at once. `send` then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** The pause before each further attempt. */
  readonly retryDelaysMs?: readonly number[];
  readonly attemptTimeoutMs?: number;
  /** How many attempts may be open at once. Others wait in line, which can make a delivery end later. Default: any number. */
  readonly mostAtOnce?: number;
}

export const RETRY_DELAYS_MS = [500, 2_000, 5_000, 15_000, 30_000];
export const ATTEMPT_TIMEOUT_MS = 10_000;
/** No attempt starts later than this, so a delivery ends within this and one attempt's timeout. */
export const LAST_START_MS = 65_000;

export interface Destination {
  /** The host, and a digest that tells two URLs on it apart. A path or query is often the credential. */
  readonly name: string;
  /** Posts JSON until it is accepted. `headers` is called for each attempt. */
  deliver(body: string, headers?: () => Record<string, string>): Promise<void>;
}

interface Miss {
  readonly reason: string;
  readonly isFinal?: boolean;
  readonly waitMs?: number;
}

/** `isFinal` says which statuses no later attempt would change. */
export function destination(kind: string, options: DeliveryOptions, isFinal: (status: number) => boolean): Destination {
  const { signal, retryDelaysMs = RETRY_DELAYS_MS, attemptTimeoutMs = ATTEMPT_TIMEOUT_MS } = options;
  const url = parseUrl(kind, options.url);
  const name = `${kind} ${url.host} (${sha256(url.href).slice(0, 8)})`;
  const line = new JobQueue(options.mostAtOnce ?? Number.POSITIVE_INFINITY);
  let accepted = 0;

  async function attempt(body: string, headers: Record<string, string>, limit: AbortSignal): Promise<Miss | undefined> {
    try {
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'user-agent': 'countersign', ...headers },
        body,
        // A redirect would hand the arguments to a host that nobody configured.
        redirect: 'manual',
        signal: limit,
      });
      // The answer is never read: it could be endless, or quote the URL.
      await response.body?.cancel().catch(() => undefined);
      if (response.ok) {
        accepted += 1;
        return undefined;
      }
      const { status } = response;
      if (status < 400) return { reason: `HTTP ${status}, a redirect; configure the final URL`, isFinal: true };
      return { reason: `HTTP ${status}`, isFinal: isFinal(status), waitMs: retryAfterMs(response.headers) };
    } catch (error) {
      signal?.throwIfAborted();
      if (limit.aborted) return { reason: `no answer within ${attemptTimeoutMs / 1000} s` };
      return {
        reason: `no connection (${(error as { cause?: { code?: string } }).cause?.code ?? 'refused by fetch'})`,
      };
    }
  }

  async function deliver(body: string, headers?: () => Record<string, string>): Promise<void> {
    let lastStart = Date.now() + LAST_START_MS;
    let attempts = 0;
    for (;;) {
      const joined = { at: Date.now(), accepted };
      const miss = await line.run(signal, async (): Promise<Miss | undefined> => {
        // Time in line counts only if nothing got through. So a slow receiver loses nothing, and a hung one's line is short.
        if (accepted > joined.accepted) lastStart += Date.now() - joined.at;
        if (Date.now() > lastStart) return { reason: 'earlier messages went unanswered', isFinal: true };
        attempts += 1;
        return withTimeLimit({ ms: attemptTimeoutMs, stops: [signal] }, (limit) =>
          attempt(body, headers?.() ?? {}, limit),
        );
      });
      if (!miss) return;
      const waitMs = Math.max(retryDelaysMs[attempts - 1] ?? Number.POSITIVE_INFINITY, miss.waitMs ?? 0);
      if (miss.isFinal || Date.now() + waitMs > lastStart) {
        const tries = attempts === 1 ? '1 attempt' : `${attempts} attempts`;
        throw new CountersignError('delivery_failed', `${name} was given up after ${tries}: ${miss.reason}`);
      }
      await sleep(waitMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }

  return { name, deliver };
}

function parseUrl(kind: string, text: string): URL {
  const url = parseHttpUrl(text);
  if (url) return url;
  throw new DefinitionError(
    `a ${kind} URL is not usable; expected https:// or http:// and a host, with no user or password before it ` +
      '(the value is not shown, since it may be secret)',
  );
}
