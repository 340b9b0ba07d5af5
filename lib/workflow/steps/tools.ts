import { LIMITS } from '../../core/base/limits.js';
import type { CallResult, Effects } from '../../core/journal/events.js';
import { editedArgsOf, endRun } from '../../core/journal/results.js';
import { type Call, openCalls, openRequestOf, ownCallOf } from '../../core/journal/run.js';
import type { CallOutput } from '../../core/wire/types.js';
import { advanceGate } from '../calls/gate-run.js';
import { agentInCharge, needsListing } from '../calls/offered-tools.js';
import { advanceCall } from '../calls/pipeline.js';
import { isRunOpen } from '../calls/step-context.js';
import { listToolsets } from '../calls/toolsets.js';
import { outcomeOfResult } from '../model/output.js';
import type { NextStep } from '../ports.js';
import type { Invocation, ToolServices } from '../services.js';
import { failIfEndless } from './fail.js';
import { goTo, leaseEnd, nextStepOf, openRun, sleepUntil } from './next-step.js';

function callOutputOf(call: Call, { status, value, final, reason, notes }: CallResult & Effects): CallOutput {
  return { status, value: final?.output ?? value, reason, edited_args: editedArgsOf(call), notes: notes && [...notes] };
}

/** Works through the run's open calls until the model, a person or a fresh invocation is needed. */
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
  const ownCall = ownCallOf(run);
  if (run.kind === 'gate' && ownCall) {
    await advanceGate(step, run.gate, ownCall);
    return nextStepOf(current, step, clock.now());
  }
  // Loading a tool, its schema, its gate and its preview may each take their time.
  const hasTime = (): boolean => clock.now() + 4 * LIMITS.hookSeconds * 1000 < deadline;
  for (let isFirst = true; isRunOpen(step) && !openRequestOf(run) && (isFirst || hasTime()); isFirst = false) {
    const leased = leaseEnd(services, run);
    if (leased) return sleepUntil(current, 'sleep', leased, clock.now());
    const [call] = openCalls(run);
    const final = ownCall?.result ? { output: callOutputOf(ownCall, ownCall.result) } : run.final;
    if (call) {
      if (!(await advanceCall(step, call, isFirst))) break;
    } else if (final) {
      const spec = ownCall ? undefined : agentInCharge(services.tree, run)?.output;
      const outcome = await outcomeOfResult(services, spec, final.output);
      await journal.commit(() => (isRunOpen(step) ? endRun(run, outcome) : undefined));
    } else {
      const node = agentInCharge(services.tree, run);
      if (!node || !needsListing(journal.state, node)) break;
      await listToolsets(step, node);
    }
  }
  return nextStepOf(current, step, clock.now());
}
