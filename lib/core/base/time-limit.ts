export interface TimeLimit {
  readonly ms: number;
  /** What the signal aborts with when the time is up. */
  readonly reason?: Error;
  /** Any of these aborts it sooner, with its own reason. */
  readonly stops: readonly (AbortSignal | undefined)[];
}

/**
 * Runs `work` with a signal that aborts at the limit. `AbortSignal.any` would do the same, but on Node 20 each call of
 * it leaves an entry on its sources for good, and a stop may live as long as the process.
 */
export async function withTimeLimit<T>(
  { ms, reason, stops }: TimeLimit,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  for (const stop of stops) stop?.throwIfAborted();
  const limit = new AbortController();
  const abort = (): void => limit.abort(stops.find((stop) => stop?.aborted)?.reason ?? reason);
  const timer = setTimeout(abort, ms);
  for (const stop of stops) stop?.addEventListener('abort', abort);
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    for (const stop of stops) stop?.removeEventListener('abort', abort);
  }
}
