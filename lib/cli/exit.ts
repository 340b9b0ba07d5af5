import { CountersignError } from '../core/base/errors.js';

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

/** Under npm or npx one Ctrl-C arrives twice: from the terminal, and passed on. */
const ECHO_MS = 1000;

/** Aborts on the first Ctrl-C or SIGTERM, so that a command can tidy up. A later one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let first: number | undefined;
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      first ??= performance.now();
      if (performance.now() - first > ECHO_MS) process.exit(EXIT.interrupted);
      controller.abort();
    });
  }
  return controller.signal;
}
