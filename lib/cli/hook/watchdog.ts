import { messageOf } from '../../core/base/errors.js';

/* What ends a hook's work early. A host lets the call run if its hook dies or is late, so the hook ends itself first. */

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const HOST_CHECK_MS = 1_000;

export class Watchdog {
  private readonly controller = new AbortController();
  private readonly stopped: Promise<never>;
  readonly signal = this.controller.signal;

  /** From here on, a signal or an uncaught error stops the work and not the process. */
  constructor() {
    this.stopped = new Promise((_, reject) => this.signal.addEventListener('abort', () => reject(this.signal.reason)));
    this.stopped.catch(() => undefined);
    for (const name of SIGNALS) process.on(name, () => this.stop(`The hook was stopped by ${name}`));
    process.on('uncaughtException', (error) => this.stop(messageOf(error)));
    process.on('unhandledRejection', (error) => this.stop(messageOf(error)));
  }

  private stop(reason: string): void {
    this.controller.abort(new Error(reason));
  }

  /** Waits for `work`, but for `seconds` at most, and only until something stops the hook. */
  async within<T>(seconds: number, reason: string, work: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.stop(reason), Math.max(0, seconds * 1000));
    return Promise.race([this.stopped, work]).finally(() => clearTimeout(timer));
  }

  /**
   * Stops once nobody would read the answer, so that nobody is asked in vain. A signal for the shell that started us
   * does not reach us, but gives us another parent. When the host has gone, writing fails: hosts ignore the spaces.
   */
  watchHost(): () => void {
    const parent = process.ppid;
    const stop = (): void => this.stop('The host has stopped waiting');
    const timer = setInterval(() => {
      if (process.ppid !== parent) stop();
      else process.stdout.write(' ', (error) => error && stop());
    }, HOST_CHECK_MS);
    return () => clearInterval(timer);
  }
}
