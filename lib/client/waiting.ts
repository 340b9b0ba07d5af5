import type { EndedRun, PendingRun, Run } from '../core/wire/types.js';
import { type Exchange, sleep, type Transport } from './transport.js';

/** A run that has ended or needs people. */
export type StoppedRun = EndedRun | PendingRun;

/** A run, or its id. */
export type RunRef = string | { readonly run_id: string };

/** How long the API may hold back its reply to a poll. API Gateway gives up after 30 seconds. */
const HOLD_SECONDS = 20;

/** These retries take about a minute, so that a long wait outlives a restart or a deploy. */
export const POLL_RETRIES = 10;

/** Spaces out the polls when something between the client and the API answers each of them at once. */
export const SHORTEST_POLL_MS = 1000;

export function runPath(run: RunRef, rest = ''): string {
  return `/agent/runs/${encodeURIComponent(typeof run === 'string' ? run : run.run_id)}${rest}`;
}

export function hasEnded(run: Run): run is EndedRun {
  return run.status !== 'running' && run.status !== 'pending_approval';
}

export function hasStopped(run: Run): run is StoppedRun {
  return run.status !== 'running';
}

/** When the API wants a run read again, by `performance.now()`, for each reply that `fetchRun` has returned. */
const nextReads = new WeakMap<Run, number>();

/** A request whose reply is a run, which `poll` can then go on from at the pace that the API asks for. */
export async function fetchRun(api: Transport, method: string, path: string, exchange: Exchange): Promise<Run> {
  let nextRead = 0;
  const onPace = (ms: number): void => {
    nextRead = performance.now() + ms;
  };
  const run = await api.json<Run>(method, path, { ...exchange, onPace });
  nextReads.set(run, nextRead);
  return run;
}

/** How much longer the API wants left before this run is read again, or 0. */
export function paceMs(run: Run): number {
  return Math.max(0, (nextReads.get(run) ?? 0) - performance.now());
}

/**
 * Polls until the run is as `wanted`. `hold` tells the API what else, beside `running`, to hold the reply for. A stack
 * on AWS holds little, and says instead how long to leave between polls.
 */
export async function poll<Wanted extends Run>(
  api: Transport,
  from: Run,
  wanted: (run: Run) => run is Wanted,
  hold: { readonly until?: 'end' | 'result'; readonly after?: string },
  signal?: AbortSignal,
): Promise<Wanted> {
  const exchange = { query: { wait: HOLD_SECONDS, ...hold, paced: 'true' }, signal, retries: POLL_RETRIES };
  let run = from;
  // A pause may have been decided since the caller got it, even by the caller, so that is read again at once.
  let rest = run.status === 'running' ? paceMs(run) : 0;
  while (!wanted(run)) {
    if (rest > 0) await sleep(rest, signal);
    const began = performance.now();
    const before = run.status;
    run = await fetchRun(api, 'GET', runPath(run), exchange);
    const early = run.status === before ? SHORTEST_POLL_MS - (performance.now() - began) : 0;
    rest = Math.max(early, paceMs(run));
  }
  return run;
}
