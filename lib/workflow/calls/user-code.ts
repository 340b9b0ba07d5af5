import { CountersignError } from '../../core/base/errors.js';
import type { ToolServices } from '../services.js';

/**
 * Settles as `work` does, or throws when its time is up. The work itself cannot be stopped, but its signal aborts then,
 * and also when the process stops. Node makes the signal when it is first read, so work that needs none saves that.
 */
export function runUserCode<T>(
  { clock, stopped, onAbandonedWork }: Pick<ToolServices, 'clock' | 'stopped' | 'onAbandonedWork'>,
  seconds: number,
  work: (controller: Pick<AbortController, 'signal'>) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stop = (): void => controller.abort(stopped?.reason);
  stopped?.addEventListener('abort', stop);
  return new Promise<T>((resolve, reject) => {
    const cancelTimer = clock.at(clock.now() + seconds * 1000, () => {
      const error = new CountersignError('timeout', `did not finish within ${seconds} s`);
      reject(error);
      stopped?.removeEventListener('abort', stop);
      onAbandonedWork?.();
      controller.abort(error);
    });
    work(controller)
      .then(resolve, reject)
      .finally(() => {
        cancelTimer();
        stopped?.removeEventListener('abort', stop);
      });
  });
}
