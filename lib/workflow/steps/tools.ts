import { LIMITS } from '../../core/base/limits.js';
import { endRun } from '../../core/journal/results.js';
import { openCalls, openRequestOf } from '../../core/journal/run.js';
import { advanceGate } from '../calls/gate-run.js';
import { advanceCall } from '../calls/pipeline.js';
import { isRunOpen } from '../calls/step-context.js';
import { agentInCharge, listToolsets, needsListing } from '../calls/toolsets.js';
import type { NextStep } from '../ports.js';
import type { Invocation, ToolServices } from '../services.js';
import { failIfEndless } from './fail.js';
import { goTo, leaseEnd, nextStepOf, openRun, sleepUntil } from './next-step.js';

/** Works through the reply's calls until the model, a person or a fresh invocation is needed. */
export async function toolsStep(
  services: ToolServices,
  current: NextStep,
  { deadline }: Invocation,
): Promise<NextStep> {
  const failed = await failIfEndless(services, current);
  if (failed) return failed;
  const opened = await openRun(services, current);
  if (!opened) return goTo(current, 'done');
  const { clock } = services;
  const { journal, run } = opened;
  const step = { services, journal, run, deadline };
  // Loading a tool, its schema, its gate and its preview may each take their time.
  const hasTime = (): boolean => clock.now() + 4 * LIMITS.hookSeconds * 1000 < deadline;
  for (let isFirst = true; isRunOpen(step) && !openRequestOf(run) && (isFirst || hasTime()); isFirst = false) {
    const leased = leaseEnd(services, run);
    if (leased) return sleepUntil(current, 'sleep', leased, clock.now());
    const [call] = openCalls(run);
    const { final } = run;
    if (call) {
      if (!(await advanceCall(step, call, isFirst))) break;
    } else if (run.kind === 'gate') {
      await advanceGate(step, run.gate);
    } else if (final) {
      await journal.commit(() => (isRunOpen(step) ? endRun(run, { status: 'complete', ...final }) : undefined));
    } else {
      const node = agentInCharge(services.tree, run);
      if (!node || !needsListing(journal.state, node)) break;
      await listToolsets(step, node);
    }
  }
  return nextStepOf(current, step, clock.now());
}
