import type { Clock } from '../../core/base/clock.js';
import { CountersignError } from '../../core/base/errors.js';

export class TimeoutError extends CountersignError {
  constructor(seconds: number) {
    super('timeout', `did not finish within ${seconds} s`);
  }
}

/** Settles as `work` does, or throws `TimeoutError` and aborts its signal. The work itself cannot be stopped. */
export function within<T>(clock: Clock, seconds: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  return new Promise<T>((resolve, reject) => {
    const cancelTimer = clock.at(clock.now() + seconds * 1000, () => {
      const error = new TimeoutError(seconds);
      reject(error);
      controller.abort(error);
    });
    work(controller.signal).then(resolve, reject).finally(cancelTimer);
  });
}
