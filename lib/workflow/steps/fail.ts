import type { RunError } from '../../core/events.js';
import { LIMITS } from '../../core/limits.js';
import { endRun } from '../../core/results.js';
import type { Payload } from '../ports.js';
import { goTo, leaseEnd, positionOf, sleepUntil } from '../route.js';
import type { BaseServices } from '../services.js';

/** Ends the run as failed, unless a call may still be running: then it asks to be run again after that lease. */
export async function failStep(services: BaseServices, payload: Payload, error: RunError): Promise<Payload> {
  const cursor = await services.ledger.run(positionOf('run', payload.runId));
  let leased: number | undefined;
  await cursor.commit(({ run }) => {
    leased = run && !run.end ? leaseEnd(services, run) : undefined;
    return !run || run.end || leased ? undefined : endRun(run, { status: 'failed', error });
  });
  return leased ? sleepUntil(payload, 'sleep-then-fail', leased, services.clock.now()) : goTo(payload, 'done');
}

/** Step Functions ends an execution whose history is full, past every catch. This ends the run well before. */
export async function failIfEndless(services: BaseServices, payload: Payload): Promise<Payload | undefined> {
  if (payload.hops <= LIMITS.hops) return undefined;
  return failStep(services, payload, {
    code: 'too_many_steps',
    message: `The run took more than ${LIMITS.hops} workflow steps, which is the limit; split the work over several runs`,
  });
}
