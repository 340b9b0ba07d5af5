import { dueAt, isOpen, type RequestState } from '../../core/journal/request.js';
import { sendDueMail } from '../approvals/mail.js';
import { resumeWaits, storeToken, wakeRun } from '../approvals/wake.js';
import type { NextStep } from '../ports.js';
import type { ControlServices } from '../services.js';
import { positionOf } from './next-step.js';

/** Since a wait's end was set, the request may have been settled, or an edit or a failed mail may have made it due. */
function shouldEndWait(request: RequestState, waitsUntil: number): boolean {
  return !isOpen(request) || dueAt(request) < waitsUntil;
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
  if (token !== undefined) await storeToken(services.records, current.requestId, token);
  const journal = await services.journals.run(positionOf('req', current.requestId));
  const { run } = journal.state;
  const request = run?.requests[0];
  if (!run || !request) {
    await resumeWaits(services, current.requestId);
    return false;
  }
  await sendDueMail(services, journal, run, request);
  const mustWait = !shouldEndWait(request, current.dueAt);
  if (!mustWait) await wakeRun(services, run, request);
  return mustWait;
}
