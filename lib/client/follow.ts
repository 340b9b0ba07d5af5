import { CountersignError, NotFoundError } from '../core/base/errors.js';
import { eventData } from '../core/base/event-data.js';
import { shownStateOf } from '../core/base/shown-state.js';
import type { Run, RunUpdate } from '../core/wire/types.js';
import { errorFromReply } from './replies.js';
import type { SeenUpdates } from './seen-updates.js';
import { delayBefore, sleep, type Transport } from './transport.js';
import { POLL_RETRIES, poll, type RunRef, runPath, SHORTEST_POLL_MS } from './waiting.js';

export interface Following {
  readonly run: RunRef;
  readonly seen: SeenUpdates;
  /** Following ends with the first run that this accepts. */
  readonly wanted: (run: Run) => boolean;
  readonly throughPauses?: boolean;
  readonly signal?: AbortSignal;
}

/** A stream that leaves a pause sooner than this does not wait for people at all, as behind the HTTP API on AWS. */
const SHORTEST_PAUSE_MS = 3_000;

/** The updates of one connection, which may break off at any point. */
async function* streamed(api: Transport, following: Following): AsyncGenerator<RunUpdate> {
  const { run, seen, throughPauses, signal } = following;
  const query = { cursor: seen.cursor, until: throughPauses ? 'end' : undefined, paced: 'true' };
  const body = await api.stream(runPath(run, '/stream'), { query, signal, retries: POLL_RETRIES });
  for await (const data of eventData(body, signal)) {
    const update: RunUpdate | { type: 'error'; status: number } = JSON.parse(data);
    if (update.type !== 'error') yield update;
    // After a fault of the server's the stream ends, and is resumed like any other that broke off.
    else if (update.status < 500) throw errorFromReply('', update.status, new TextEncoder().encode(data));
  }
}

/** Long-polls until the run is no longer as `from` shows it. */
function nextState(api: Transport, from: Run, signal?: AbortSignal): Promise<Run> {
  const after = from.status === 'pending_approval' ? from.request_id : undefined;
  return poll(api, from, (now): now is Run => shownStateOf(now) !== shownStateOf(from), { after }, signal);
}

/** For a server from before there were streams: each state of the run, and its answer as one piece of text. */
async function* polled(api: Transport, { run: ref, signal }: Following): AsyncGenerator<RunUpdate> {
  for (let run = await api.json<Run>('GET', runPath(ref), { signal }); ; run = await nextState(api, run, signal)) {
    if (run.status === 'complete' && typeof run.output === 'string') yield { type: 'text', step: 0, text: run.output };
    yield { type: 'run', run, cursor: '' };
  }
}

async function* connect(api: Transport, following: Following): AsyncGenerator<RunUpdate> {
  following.seen.reconnect();
  try {
    yield* streamed(api, following);
  } catch (error) {
    // If it is the run that is missing, the first poll says so.
    if (error instanceof NotFoundError) yield* polled(api, following);
    else throw error;
  }
}

/** Yields what is new in a run, over as many connections as it takes, until the run is as wanted. */
export async function* follow(api: Transport, following: Following): AsyncGenerator<RunUpdate> {
  const { seen, wanted, signal } = following;
  for (let failures = 0; ; ) {
    const began = performance.now();
    let last: RunUpdate | undefined;
    let hasNews = false;
    for await (last of connect(api, following)) {
      for (const update of seen.newIn(last)) {
        hasNews = true;
        yield update;
      }
      if (last.type === 'run' && wanted(last.run)) return;
    }
    signal?.throwIfAborted();
    const lasted = performance.now() - began;
    if (hasNews || last?.type === 'run') failures = 0;
    if (hasNews) continue;
    if (last?.type !== 'run' && ++failures > POLL_RETRIES) {
      throw new CountersignError('unreachable', "The run's stream keeps breaking off; check the server and any proxy");
    }
    if (last?.type === 'run' && last.run.status === 'pending_approval' && lasted < SHORTEST_PAUSE_MS) {
      await nextState(api, last.run, signal);
    } else await sleep(failures ? delayBefore(failures - 1) : SHORTEST_POLL_MS - lasted, signal);
  }
}
