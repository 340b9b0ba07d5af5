import { CountersignError } from '../core/errors.js';

/** Scripts depend on these numbers. */
export const EXIT = { ok: 0, failed: 1, usage: 2, refused: 3, waiting: 4, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** The command line asks for something that makes no sense. */
export class UsageError extends CountersignError {
  override readonly name = 'UsageError';

  constructor(message: string) {
    super('usage', message);
  }
}

/** Aborts on the first Ctrl-C or SIGTERM, so that a command can tidy up. A second one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort()));
  }
  return controller.signal;
}
