import { setTimeout as sleep } from 'node:timers/promises';
import type { Message, ModelReply, ModelRequest, ReplyStream } from '../core/agent/model.js';
import type { ModelError } from '../core/base/errors.js';
import { clip } from '../core/base/limits.js';
import { Failure, type FailureKind } from './failure.js';
import { NO_REPLY } from './history.js';
import type { Conversation, Reading } from './wire.js';

const TRANSIENT: readonly FailureKind[] = ['rate_limited', 'unavailable', 'unreadable'];
/** Ends the model's turn after its last result, so that it answers in a new one. */
const NEW_TURN: readonly Message[] = [
  { role: 'assistant', text: NO_REPLY, calls: [] },
  { role: 'user', text: 'Go on from those results.' },
];
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** One request to a provider. */
export interface Attempt extends Conversation {
  /** Earlier replies with this source go back as they came. Absent once the provider has refused them. */
  readonly source?: string;
  /** Aborts when the time is up or the run is cancelled. */
  readonly signal: AbortSignal;
  /** Present if the reply should be streamed. It is restarted for the next attempt. */
  readonly stream?: ReplyStream;
}

/** What differs from one kind of provider to the next. */
export interface Attempter {
  /** Names this model at this provider, and is stored with each of its replies. */
  readonly source: string;
  readonly maxRetries?: number;
  /** Throws a `Failure` unless the reply is whole. Any other error ends the request as it is. */
  attempt(attempt: Attempt): Promise<Reading>;
  /** May leave something that the provider refused out of later attempts. True if it did: the next follows at once. */
  adapt?(failure: Failure): boolean;
  explain(failure: Failure, attempts: number): ModelError;
}

/** Makes attempts until one gives a reply, or no further one could. */
export async function generateWithRetries(request: ModelRequest, attempter: Attempter): Promise<ModelReply> {
  const { source, maxRetries = 4 } = attempter;
  const { instruction, tools } = request;
  const deadline = Date.now() + request.timeoutMs;
  const stream = request.stream && inWholeCharacters(request.stream);
  let { messages } = request;
  let replays = messages.some((message) => message.role === 'assistant' && message.raw?.source === source);
  let retries = 0;

  for (let attempts = 1; ; attempts++) {
    try {
      const { data, ...reply } = await until(deadline, request.signal, (signal) =>
        attempter.attempt({ instruction, messages, tools, source: replays ? source : undefined, signal, stream }),
      );
      return { ...reply, raw: { source, data } };
    } catch (failure) {
      request.signal?.throwIfAborted();
      if (!(failure instanceof Failure)) throw failure;
      stream?.restart();
      if (attempter.adapt?.(failure)) continue;
      const waitMs = failure.waitMs ?? backoffMs(retries);
      if (failure.kind === 'stale_reasoning' && replays) {
        replays = false;
      } else if (failure.kind === 'unsigned_turn' && messages.at(-1) !== NEW_TURN.at(-1)) {
        messages = [...messages, ...NEW_TURN];
      } else if (failure.kind === 'bad_call' && retries++ < maxRetries) {
        messages = [...request.messages, rejectedCallNotice(failure)];
      } else if (TRANSIENT.includes(failure.kind) && retries++ < maxRetries && Date.now() + waitMs < deadline) {
        await sleep(waitMs, undefined, { signal: request.signal });
      } else {
        throw attempter.explain(failure, attempts);
      }
    }
  }
}

/** Aborts the signal that `work` is given at the deadline, with `stop`, and when `work` fails with a stream still open. */
async function until<T>(
  deadline: number,
  stop: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  stop?.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, Math.max(1, Math.min(deadline - Date.now(), LONGEST_TIMER_MS)));
  stop?.addEventListener('abort', abort);
  try {
    return await work(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) throw new Failure('timed_out', '');
    abort();
    throw error;
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener('abort', abort);
  }
}

/** Passes on no empty piece, no half of a surrogate pair, and no restart unless there is text to take back. */
function inWholeCharacters(stream: ReplyStream): ReplyStream {
  let half = '';
  let hasText = false;
  return {
    write(piece: string): void {
      const text = half + piece;
      half = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
      if (text === half) return;
      hasText = true;
      stream.write(half ? text.slice(0, -1) : text);
    },
    restart(): void {
      if (hasText) stream.restart();
      half = '';
      hasText = false;
    },
  };
}

/** About 0.5, 1, 2, 4 s and so on, spread out so that runs which failed together do not return together. */
function backoffMs(retries: number): number {
  return Math.min(500 * 2 ** retries, 30_000) * (1 - Math.random() / 4);
}

/** The provider rejected the model's call, so the call has no result. Unless told why, the model would repeat it. */
function rejectedCallNotice(failure: Failure): Message {
  const text = `Your last tool call was invalid and did not run: ${clip(failure.message, 2_000)}\nCorrect it and go on.`;
  return { role: 'user', text };
}
