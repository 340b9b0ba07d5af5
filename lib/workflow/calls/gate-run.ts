import { positionOf } from '../../core/base/ids.js';
import type { CallResult, GateOutput, GateRequest } from '../../core/journal/events.js';
import { approvedOutput, endRun, refusedOutput, refusedResult, unknownOutcome } from '../../core/journal/results.js';
import {
  awaitsClaim,
  type Call,
  type ClaimState,
  claimDueAt,
  openRequestOf,
  ownCallOf,
} from '../../core/journal/run.js';
import { openRunOf } from '../../core/journal/session.js';
import type { ClaimQuery, ToolServices } from '../services.js';
import { giveBackUnused } from './budgets.js';
import { advanceCall } from './pipeline.js';
import { finishCall } from './result.js';
import { isRunOpen, type StepContext, watchCall } from './step-context.js';

/*
 * What a gate run adds to the pipeline, since its opener acts and not our tools' function. A claimable run waits twice
 * for that opener: for the claim, and then for the report.
 */

/** The result of a call whose opener let the time for its claim, or for its report, run out. */
function resultOfSilence({ name }: Call, { cleared, started }: ClaimState): CallResult {
  if (!started) {
    return { status: 'expired', reason: `The approval of ${name} lapsed: nobody claimed it by ${cleared.claim_by}` };
  }
  const cause = `${name} was claimed, and no result was reported by ${started.lease_until}`;
  return started.report_optional ? { status: 'unreported', reason: cause } : unknownOutcome(cause);
}

/** The run's output, once nothing more can happen to its call. */
function finalOutput({ run }: StepContext, gate: GateRequest, call: Call): GateOutput | undefined {
  const { approval, started, result } = call;
  if (run.claim) return result && run.claim.cleared.output;
  if (result) return started ? approvedOutput(gate, call, started.approval) : refusedOutput(gate, call, result);
  return approval && approval.status !== 'approved' ? refusedOutput(gate, call, refusedResult(approval)) : undefined;
}

/** Moves a gate run on until it has ended, or waits for people or for its opener. */
export async function advanceGate(step: StepContext, gate: GateRequest, call: Call): Promise<void> {
  const { services, journal, run } = step;
  const waitsForOpener = (): boolean => services.clock.now() < (claimDueAt(run) ?? 0);
  while (isRunOpen(step) && !openRequestOf(run) && !waitsForOpener()) {
    const output = finalOutput(step, gate, call);
    if (output) {
      await giveBackUnused(step, call);
      await journal.commit(() => (isRunOpen(step) ? endRun(run, { status: 'complete', output }) : undefined));
    } else if (run.claim) {
      await finishCall(step, call, resultOfSilence(call, run.claim), watchCall(step, call));
    } else if (call.started) {
      // A run that cannot be claimed has reserved its budgets, and no report will ever give them back.
      await finishCall(step, call, { status: 'ok' }, watchCall(step, call));
    } else {
      await advanceCall(step, call, true);
    }
  }
}

/**
 * Takes a cleared call through the last check, its budgets and the claim, on behalf of its opener. That runs user code,
 * so the API asks the tools' function, and then reads in the journal how it went.
 */
export async function claimGate(services: ToolServices, { runId, claimant }: ClaimQuery): Promise<void> {
  const journal = await services.journals.session(positionOf('run', runId).sessionId);
  const run = openRunOf(journal.state);
  const call = run && ownCallOf(run);
  if (run?.id !== runId || run.kind !== 'gate' || !call) return;
  const step = { services, journal, run, deadline: Number.POSITIVE_INFINITY };
  while (isRunOpen(step) && awaitsClaim(run, services.clock.now()))
    await advanceCall({ ...step, claimant }, call, true);
  // If the last check denied the call, this ends the run.
  await advanceGate(step, run.gate, call);
  // Another process may have stored the lapse, and given back all that it saw, while this one was still reserving.
  await giveBackUnused(step, call);
}
