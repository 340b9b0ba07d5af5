import type { Viewer } from '../core/approval/access.js';
import { runView } from '../core/approval/views.js';
import { ConflictError, describe, ForbiddenError, GoneError, InvalidInputError } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { jsonBytes } from '../core/base/json.js';
import { clip, LIMITS } from '../core/base/limits.js';
import type { CallResult, RunFinished } from '../core/journal/events.js';
import { endRun, finishedEvent, unknownOutcome } from '../core/journal/results.js';
import { ownCallOf, type RunState, unusedReservations } from '../core/journal/run.js';
import type { ClaimInput, ReportInput, Run } from '../core/wire/types.js';
import { noteLateResult } from '../workflow/calls/result.js';
import type { ApiServices } from '../workflow/services.js';
import { giveBack } from '../workflow/store/budget-journal.js';
import { type FoundRun, findRun, notFound } from './find.js';
import { wakeForOpener } from './runs.js';

/* What the opener of a run does after the decision: claims a gate run, reports on it, and confirms that it has a result. */

async function findOwnRun(services: ApiServices, viewer: Viewer, runId: string): Promise<FoundRun<RunState>> {
  const found = await findRun(services, viewer, runId);
  if (found.access().isOwner) return found;
  throw new ForbiddenError(`Only the caller who opened ${runId} may claim it, report on it or receive its result`);
}

function whyNotClaimed(run: RunState): Error {
  const { id, claim } = run;
  if (run.kind !== 'gate' || !run.gate.claim) {
    return new ConflictError(`${id} is no claimable gate run; open the gate with "claimable": true`, 'not_claimable');
  }
  if (claim?.started) {
    const message = `${id} was claimed at ${claim.started.at} with another claim_id; do not act, and read its result`;
    return new ConflictError(message, 'already_claimed');
  }
  if (claim?.result?.status === 'expired') {
    return new GoneError(`The approval of ${id} lapsed at ${claim.cleared.claim_by}; open a new gate`, 'lapsed');
  }
  const state = claim?.result?.reason ?? (run.end ? 'It ended without an approval' : 'It has yet to be decided');
  return new ConflictError(`${id} cannot be claimed, so do not act: ${state}`, 'not_approved');
}

/** Uses up an approval. Only the `claim_id` that did so is ever answered without an error. */
export async function claimRun(services: ApiServices, viewer: Viewer, runId: string, input: ClaimInput): Promise<Run> {
  const { journal, run, access } = await findOwnRun(services, viewer, runId);
  const claimant = sha256(input.claim_id);
  if (run.kind === 'gate' && (input.name ?? run.gate.name) !== run.gate.name) {
    throw new ConflictError(
      `${runId} is a gate named ${describe(run.gate.name)}; expected ${describe(input.name)}; do not act on it`,
      'other_name',
    );
  }
  // Also past its time: clocks differ, so only a stored lapse rules out another caller's claim.
  if (run.claim && !run.claim.started && !run.claim.result) {
    await services.claimGate({ runId, claimant });
    await journal.refresh();
    if (!journal.state.run) throw notFound('run', runId);
    await wakeForOpener(services, runId);
  }
  if (run.claim?.started?.claimant !== claimant) throw whyNotClaimed(run);
  return runView(access());
}

/** The action has happened, so a report that is too large is kept in part and never refused. */
function resultOf(name: string, { status, value, reason }: ReportInput): CallResult {
  const why = clip(reason ?? `${name} did not succeed`, LIMITS.reasonChars);
  if (status === 'error') return { status, reason: why };
  if (status === 'unknown') return { ...unknownOutcome(why), threw: true };
  if (value === undefined || jsonBytes(value) <= LIMITS.outputBytes) return { status, value, reason: reason && why };
  return { status, reason: `The value was not kept, because it is larger than ${LIMITS.outputBytes} bytes` };
}

/** The event that ends a run whose claim has its result, unless it has ended already. */
function endOfClaimed(run: RunState): RunFinished | undefined {
  return run.claim && !run.end ? endRun(run, { status: 'complete', output: run.claim.cleared.output }) : undefined;
}

/** Records what came of a claim, and ends the run. Safe to repeat. */
export async function reportResult(
  services: ApiServices,
  viewer: Viewer,
  runId: string,
  input: ReportInput,
): Promise<Run> {
  const { journal, run, access } = await findOwnRun(services, viewer, runId);
  const { claim } = run;
  const call = ownCallOf(run);
  if (!call || !claim?.started || claim.started.claimant !== sha256(input.claim_id)) {
    throw new ConflictError(`${runId} was not claimed with this claim_id; send the id that claimed it`, 'not_claimed');
  }
  const result = resultOf(call.name, input);
  const stored = await journal.commit((slot) =>
    slot.run && !call.result ? finishedEvent(run, call, result) : undefined,
  );
  if (!journal.state.run) throw notFound('run', runId);
  if (!stored && call.result?.status !== result.status) {
    const wasSilent = call.result?.status === 'unreported' || (call.result?.status === 'unknown' && !call.result.threw);
    if (!wasSilent) {
      throw new ConflictError(
        `${runId} was already reported as "${call.result?.status}"; that stands`,
        'already_reported',
      );
    }
    await noteLateResult({ services, run }, call, { result });
  }
  await giveBack(services, unusedReservations(call));
  const ended = await journal.commit((slot) => slot.run && endOfClaimed(run));
  if (ended) await wakeForOpener(services, runId);
  return runView(access());
}

/** Records that a joinable run's result has reached its caller, so that the same call starts a new run. Safe to repeat. */
export async function confirmReceipt(services: ApiServices, viewer: Viewer, runId: string): Promise<Run> {
  const { run, access } = await findOwnRun(services, viewer, runId);
  if (!run.isJoinable) throw new InvalidInputError(`${runId} was not started with join, so it needs no receipt`);
  if (!run.end && !run.claim?.result) {
    throw new ConflictError(`${runId} has no result yet; send the receipt once it has one`, 'no_result');
  }
  const journal = await services.journals.session(run.sessionId);
  // A run whose claim has its result is about to end. It is ended here, so that the next call finds the session free.
  await journal.commit(({ run: latest }) => (latest?.id === runId ? endOfClaimed(latest) : undefined));
  await journal.commit(({ run: latest }) =>
    latest?.id === runId && latest.isJoinable ? ({ type: 'result_received', run: run.seq } as const) : undefined,
  );
  return runView(access());
}
