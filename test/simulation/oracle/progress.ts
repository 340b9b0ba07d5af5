import { SESSION } from '../world.js';
import { type History, settlingVote } from './history.js';

/** Longer than every fault of a schedule can delay a wake-up, and shorter than any wait. */
export const PATIENCE_MS = 1_200_000;

export function* noRunIsStranded({ world, events }: History) {
  let open: number | undefined;
  for (const event of events) {
    if (event.type === 'run_started' || event.type === 'session_deleted') {
      if (open) yield `#${event.seq} ${event.type} came while run ${open} was open`;
      open = event.type === 'run_started' ? event.seq : undefined;
    } else if ('run' in event && event.type !== 'late_result') {
      if (event.run !== open) yield `#${event.seq} ${event.type} is for run ${event.run}, which was not open`;
      if (event.type === 'run_finished') open = undefined;
    }
    if (event.type !== 'run_finished' || event.status !== 'failed') continue;
    const { code } = event.error;
    const wasStopped = world.stopped.has(`run_${event.run}_${SESSION}`);
    if (code === 'too_many_steps' || (code === 'execution_aborted' && !wasStopped)) {
      yield `Run ${event.run} failed with ${code}, for no cause`;
    }
  }
  if (open) yield `Run ${open} never ended`;
}

/** Unless a message was lost for good, a wait never runs out on a request that was settled long before. */
export function* decisionsWakeTheRun({ world, askings, endOf }: History) {
  for (const { requestId, since, time } of world.timeouts) {
    // A deletion takes with it the event from which the relay would repeat a wake-up. That run has ended already.
    const seq = Number(requestId.split('_')[1]);
    const deletion = world.store.written.find(({ event }) => event.type === 'session_deleted' && event.seq > seq);
    if (deletion && deletion.time < time) continue;
    const settledAt = askings
      .filter(({ asking }) => asking.seq === seq)
      .map(({ call, asking }) => settlingVote(asking) ?? asking.expiries[0] ?? endOf(call.run))
      .map((settled) => settled?.time ?? Number.POSITIVE_INFINITY);
    const idle = time - Math.max(...settledAt, since, world.disturbedUntil);
    if (idle <= PATIENCE_MS) continue;
    if (world.lost) world.kernel.seen.add('decision found after the timeout');
    else yield `${requestId} was settled, and its run slept on for ${Math.round(idle / 1000)} s`;
  }
}
