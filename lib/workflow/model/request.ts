import type { Model, ModelReply, ModelRequest } from '../../core/agent/model.js';
import { CountersignError, ModelError } from '../../core/base/errors.js';
import { needsModel, type RunState } from '../../core/journal/run.js';
import { isRunOpen } from '../calls/step-context.js';
import type { ModelServices } from '../services.js';
import type { SessionJournal } from '../store/journal-cache.js';

/** How often a step that waits for the model reads the journal. A quicker reply costs no read. */
const POLL_MS = 2_000;

/** Calls `onEnd` if the run ends, as when it is cancelled. Returns a function that stops watching. */
function watchForEnd(services: ModelServices, journal: SessionJournal, run: RunState, onEnd: () => void): () => void {
  const { clock, journals, telemetry, exclusive } = services;
  let isWatching = true;
  let cancelTimer: (() => void) | undefined;

  function pause(): Promise<void> {
    // The journal of a process that is the only writer reports the end at once. Any other has to be read.
    if (exclusive) return journals.store.awaitChange(run.sessionId, journal.head.seq, POLL_MS, 0);
    return new Promise((resolve) => {
      cancelTimer = clock.at(clock.now() + POLL_MS, resolve);
    });
  }

  async function watch(): Promise<void> {
    while (isWatching && isRunOpen({ journal, run })) {
      await pause();
      if (isWatching) await journal.refresh();
    }
    if (isWatching) onEnd();
  }

  function begin(): void {
    watch().catch((error) => {
      if (isWatching) telemetry.problem('Watching a run for its cancellation failed', error, { run_id: run.id });
    });
  }

  // Waiting on the journal cannot be called off, so a model that answers at once is not watched.
  if (exclusive) {
    const soon = setImmediate(begin);
    cancelTimer = (): void => clearImmediate(soon);
  } else begin();
  return () => {
    isWatching = false;
    cancelTimer?.();
  };
}

/**
 * Makes one request of a model. When its time is up, its run ends or the process stops, this aborts the request's
 * signal and throws, whether or not the model heeds the signal.
 */
export async function requestReply(
  services: ModelServices,
  journal: SessionJournal,
  run: RunState,
  model: Model,
  request: Omit<ModelRequest, 'signal'>,
): Promise<ModelReply> {
  const { clock, stopped } = services;
  stopped?.throwIfAborted();
  // Another attempt at this step may have stored its reply, whose calls would be in the prompt without their results.
  if (!needsModel(run)) throw new CountersignError('reply_not_needed', 'The run no longer waits for this reply');
  const controller = new AbortController();
  const { signal } = controller;
  const abort = (): void => controller.abort();
  const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

  const cancelTimeout = clock.at(clock.now() + request.timeoutMs, () => {
    const seconds = Math.round(request.timeoutMs / 1000);
    const message = `${model.id} timed out, with no answer in ${seconds} s. Try again, or ask for less in one reply.`;
    controller.abort(new ModelError('model_unavailable', message));
  });
  const stopWatching = watchForEnd(services, journal, run, abort);
  stopped?.addEventListener('abort', abort);
  const generate = async (): Promise<ModelReply> => {
    signal.throwIfAborted();
    return model.generate({ signal, ...request });
  };
  try {
    return await Promise.race([aborted, generate()]);
  } finally {
    cancelTimeout();
    stopWatching();
    stopped?.removeEventListener('abort', abort);
  }
}
