import { CountersignError } from '../core/base/errors.js';
import { retryAfterMs } from '../core/base/http.js';
import { JobQueue } from '../core/base/job-queue.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { clip } from '../core/base/limits.js';
import { withTimeLimit } from '../core/base/time-limit.js';
import { ATTEMPT_TIMEOUT_MS } from '../notify/deliver.js';
import type { SlackAppOptions } from './options.js';

/** The errors of Slack's own that a later attempt may not meet. */
const PASSING = ['ratelimited', 'internal_error', 'fatal_error', 'service_unavailable', 'request_timeout'];

/** The `reason` of a request that timed out. Slack may have acted on it. */
export const NO_ANSWER = 'no answer in time';

export class SlackError extends CountersignError {
  override readonly name = 'SlackError';

  /** `reason` is Slack's `error` where it sent one. `retry` is absent if no later attempt would succeed. */
  constructor(
    method: string,
    readonly reason: string,
    readonly retry?: { readonly afterMs?: number },
  ) {
    super('delivery_failed', `Slack's ${method} failed: ${reason}`);
  }
}

export interface SlackAppSettings extends Pick<SlackAppOptions, 'channels' | 'apiUrl'> {
  botToken(): Promise<string>;
  /** Each call waits for this. Local mode flushes there what the call may tell of. */
  beforeCall?(): Promise<void>;
  /** Aborts once the process is stopping. */
  readonly stopped?: AbortSignal;
  readonly timeoutMs?: number;
  /** How many calls may be open at once. Another waits in line, for as long as a call may take. Default: any number. */
  readonly mostAtOnce?: number;
}

/** The installed app: its channels, and Slack's Web API under its token. */
export class SlackApp {
  readonly stopped?: AbortSignal;
  private readonly channels: ReadonlyMap<string, string>;
  private readonly line: JobQueue;
  private teamId?: string;

  constructor(private readonly settings: SlackAppSettings) {
    this.stopped = settings.stopped;
    this.channels = new Map(Object.entries(settings.channels));
    this.line = new JobQueue(settings.mostAtOnce ?? Number.POSITIVE_INFINITY);
  }

  channelOf(group: string): string | undefined {
    return this.channels.get(group);
  }

  /** The id of the workspace in which the app is installed, if Slack names one for its token. */
  async team(signal?: AbortSignal): Promise<string | undefined> {
    if (this.teamId) return this.teamId;
    const { team_id } = await this.call('auth.test', {}, signal);
    this.teamId = typeof team_id === 'string' ? team_id : undefined;
    return this.teamId;
  }

  /** Makes one attempt. Throws a `SlackError`, or the reason of a signal that stopped it. */
  async call(method: string, args: JsonObject, signal?: AbortSignal): Promise<JsonObject> {
    await this.settings.beforeCall?.();
    const authorization = `Bearer ${await this.settings.botToken()}`;
    const limit = { ms: this.settings.timeoutMs ?? ATTEMPT_TIMEOUT_MS, stops: [signal, this.stopped] };
    const attempt = (): Promise<JsonObject> =>
      withTimeLimit({ ...limit, reason: new SlackError(method, NO_ANSWER, {}) }, (overdue) =>
        this.post(method, args, authorization, overdue),
      );
    // Not `NO_ANSWER`: a call that never left the line can be sent later without repeating anything.
    const reason = new SlackError(method, 'earlier calls went unanswered', {});
    return withTimeLimit({ ...limit, reason }, (overdue) => this.line.run(overdue, attempt));
  }

  private async post(
    method: string,
    args: JsonObject,
    authorization: string,
    signal: AbortSignal,
  ): Promise<JsonObject> {
    const { apiUrl = 'https://slack.com/api' } = this.settings;
    // Every method takes a form, and only some take JSON.
    const fields = Object.entries(args).map(([name, value]): [string, string] => [
      name,
      typeof value === 'string' ? value : JSON.stringify(value),
    ]);
    let response: Response;
    let answer: unknown;
    try {
      response = await fetch(`${apiUrl.replace(/\/$/, '')}/${method}`, {
        method: 'POST',
        headers: { authorization, 'user-agent': 'countersign' },
        body: new URLSearchParams(fields),
        // A redirect would hand the arguments to a host that nobody configured.
        redirect: 'manual',
        signal,
      });
      answer = response.ok ? await response.json() : await response.body?.cancel();
    } catch {
      signal.throwIfAborted();
      // The error itself is left out, because one about a malformed header would quote the token.
      throw new SlackError(method, 'no connection, or an answer that is not JSON', {});
    }
    if (isObject(answer) && answer.ok === true) return answer as JsonObject;
    const { status, headers } = response;
    const reason = isObject(answer) ? clip(String(answer.error), 100) : `HTTP ${status}`;
    const mayPass = status === 408 || status === 429 || status >= 500 || PASSING.includes(reason);
    throw new SlackError(method, reason, mayPass ? { afterMs: retryAfterMs(headers) } : undefined);
  }
}
