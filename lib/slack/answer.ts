import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../core/base/errors.js';
import type { ApiServices } from '../workflow/services.js';
import { type SlackApp, SlackError } from './app.js';
import { actOn, type Click, refusalText, tellClicker } from './clicks.js';

/* Slack waits 3 s for the answer to a click. What is not done by then is handed over, and done after the answer. */

/** From the request's arrival. The rest of the 3 s is for handing over, and for the network. */
const WORK_MS = 2_000;
/** After the answer, the pause before each further attempt. Someone is waiting, so there are few. */
const RETRY_DELAYS_MS = [500, 2_000];
/** No further attempt starts later than this, so that the last one ends within the Api function's 29 s. */
const LAST_START_MS = 7_000;

const FAILED = 'Your click could not be handled. Try again, or decide in the inbox.';

/** What is left to do for a click. On AWS it is the payload of an invocation. */
export interface UnfinishedClick {
  readonly click: Click;
  /** Set if all that is left is to tell the clicker this. */
  readonly refusal?: string;
}

export interface SlackClicks {
  readonly app: SlackApp;
  signingSecret(): Promise<string>;
  /** Has `finishClick` called, in a way that outlasts the answer. Resolves without waiting for it. */
  handOver(unfinished: UnfinishedClick): Promise<void>;
}

/** Acts on a click, and returns in time. Returns the refusal of a form, which Slack shows in that form. */
export async function answerClick(
  services: ApiServices,
  { app, handOver }: SlackClicks,
  click: Click,
  arrivedAt: number,
): Promise<string | undefined> {
  const late = new AbortController();
  let refusal: string | undefined;

  async function work(): Promise<true> {
    try {
      await actOn(services, app, click, late.signal);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      refusal = refusalText(error.message);
      if (click.kind !== 'deny') await tellClicker(services, app, click, refusal, late.signal);
    }
    return true;
  }

  const timeUp = sleep(Math.max(0, arrivedAt + WORK_MS - Date.now()), false, { signal: late.signal });
  // A failure is not reported here, because the next attempt reports its own.
  const isDone = await Promise.race([work(), timeUp]).catch(() => false);
  late.abort();
  if (isDone) return click.kind === 'deny' ? refusal : undefined;
  await handOver({ click, refusal });
  return undefined;
}

async function withRetries(app: SlackApp, lastStart: number, attempt: () => Promise<void>): Promise<void> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof SlackError) || !error.retry) throw error;
      const waitMs = Math.max(delayMs, error.retry.afterMs ?? 0);
      if (Date.now() + waitMs > lastStart) throw error;
      await sleep(waitMs, undefined, { signal: app.stopped });
    }
  }
  return attempt();
}

/** Does what `answerClick` had no time for. Never throws. */
export async function finishClick(services: ApiServices, app: SlackApp, unfinished: UnfinishedClick): Promise<void> {
  const { click } = unfinished;
  const lastStart = Date.now() + LAST_START_MS;
  const report = (error: unknown): void => {
    if (!app.stopped?.aborted) services.telemetry.problem('A click in Slack could not be handled', error);
  };
  let { refusal } = unfinished;
  try {
    if (refusal === undefined) await withRetries(app, lastStart, () => actOn(services, app, click));
  } catch (error) {
    if (!(error instanceof ApiError)) report(error);
    refusal = error instanceof ApiError ? refusalText(error.message) : FAILED;
  }
  const text = refusal;
  if (text !== undefined)
    await withRetries(app, lastStart, () => tellClicker(services, app, click, text)).catch(report);
}
