import { positionOf } from '../../core/base/ids.js';
import { LIMITS } from '../../core/base/limits.js';
import type { RunError } from '../../core/journal/events.js';
import { endRun } from '../../core/journal/results.js';
import type { NextStep } from '../ports.js';
import type { BaseServices } from '../services.js';
import { goTo, leaseEnd, sleepUntil } from './next-step.js';

export const ABORTED = { code: 'execution_aborted', message: "The run's execution was stopped from outside" };

/** Ends the run as failed, unless a call may still be running: then it asks to be run again after that lease. */
export async function failStep(services: BaseServices, current: NextStep, error: RunError): Promise<NextStep> {
  const journal = await services.journals.run(positionOf('run', current.runId));
  let leased: number | undefined;
  await journal.commit(({ run }) => {
    // An opener's lease can outlast the relay's retries, and with no execution nothing else would wait for it.
    const mayWait = run && !run.end && !(run.claim && error === ABORTED);
    leased = mayWait ? leaseEnd(services, run) : undefined;
    return !run || run.end || leased ? undefined : endRun(run, { status: 'failed', error });
  });
  return leased ? sleepUntil(current, 'sleep-then-fail', leased, services.clock.now()) : goTo(current, 'done');
}

/** Step Functions ends an execution whose history is full, past every catch. This ends the run well before. */
export async function failIfEndless(services: BaseServices, current: NextStep): Promise<NextStep | undefined> {
  if (current.hops <= LIMITS.hops) return undefined;
  return failStep(services, current, {
    code: 'too_many_steps',
    message: `The run took more than ${LIMITS.hops} workflow steps, which is the limit; split the work over several runs`,
  });
}
