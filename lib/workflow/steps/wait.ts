import { positionOf } from '../../core/base/ids.js';
import type { ApprovalExpired } from '../../core/journal/events.js';
import {
  awaitsFirstMail,
  dueAt,
  isOpen,
  isOverdue,
  pendingApprovals,
  type RequestState,
} from '../../core/journal/request.js';
import { claimDueAt } from '../../core/journal/run.js';
import { sendDueMail } from '../approvals/mail.js';
import { resumeWaits, storeToken, wakeRun } from '../approvals/wake.js';
import type { NextStep } from '../ports.js';
import type { ControlServices } from '../services.js';
import { failIfEndless } from './fail.js';
import { goTo, waitFor } from './next-step.js';

/* The two steps of a pause: the wait itself, and what follows when it runs out. */

/** Since a wait's end was set, the request may have been settled, or an edit or a failed mail may have made it due. */
function shouldEndWait(request: RequestState, waitsUntil: number): boolean {
  return !isOpen(request) || dueAt(request) < waitsUntil;
}

/** A claim moves the time that the run is due, and a report or a new request leaves it with no such time. */
async function waitForOpener(services: ControlServices, runId: string, waitsUntil: number): Promise<boolean> {
  const { run } = (await services.journals.run(positionOf('run', runId))).state;
  const mustWait = run !== undefined && claimDueAt(run) === waitsUntil;
  if (!mustWait) await resumeWaits(services, runId);
  return mustWait;
}

/**
 * Holds the run on `token` and mails the approvers. The token is resumed at once if there is no need to wait.
 * A scheduler that hears of every decision by itself passes none. Returns whether the run has to wait after all.
 */
export async function waitStep(
  services: ControlServices,
  current: Extract<NextStep, { next: 'wait' }>,
  token?: string,
): Promise<boolean> {
  if (token !== undefined) await storeToken(services.records, current.requestId ?? current.runId, token);
  if (current.requestId === undefined) return waitForOpener(services, current.runId, current.dueAt);
  const opened = await services.journals.request(positionOf('req', current.requestId));
  if (!opened) {
    await resumeWaits(services, current.requestId);
    return false;
  }
  const { run, request } = opened;
  await sendDueMail(services, opened);
  const mustWait = !shouldEndWait(request, current.dueAt);
  if (!mustWait) await wakeRun(services, run, request);
  return mustWait;
}

/** The ids of the calls that are undecided past their deadline, and whose mail has been attempted. */
function callsToExpire(request: RequestState, now: number): string[] {
  return pendingApprovals(request)
    .filter((approval) => isOverdue(approval, now) && !awaitsFirstMail(approval))
    .map((approval) => approval.asked.id);
}

/**
 * Follows a wait that ran out. The timeout itself decides nothing: the journal may hold a decision whose wake-up
 * was lost, and the wait may have been for a reminder.
 */
export async function expireStep(
  services: ControlServices,
  current: Extract<NextStep, { next: 'wait' | 'expire' }>,
): Promise<NextStep> {
  const failed = await failIfEndless(services, current);
  if (failed) return failed;
  if (current.requestId === undefined) {
    await resumeWaits(services, current.runId);
    return goTo(current, 'tools');
  }
  const opened = await services.journals.request(positionOf('req', current.requestId));
  if (!opened) return goTo(current, 'done');
  const { journal, run, request } = opened;
  await sendDueMail(services, opened);
  await journal.commit((slot): ApprovalExpired | undefined => {
    const calls = callsToExpire(request, services.clock.now());
    if (!slot.run || calls.length === 0) return undefined;
    return { type: 'approval_expired', run: run.seq, request: request.event.seq, calls };
  });
  if (isOpen(request)) return waitFor(current, request, services.clock.now());
  await wakeRun(services, run, request);
  return goTo(current, 'tools');
}
