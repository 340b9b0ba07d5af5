import type { ApprovalExpired } from '../../core/journal/events.js';
import { awaitsFirstMail, isOpen, isOverdue, pendingApprovals, type RequestState } from '../../core/journal/request.js';
import { sendDueMail } from '../approvals/mail.js';
import { wakeRun } from '../approvals/wake.js';
import type { NextStep } from '../ports.js';
import type { ControlServices } from '../services.js';
import { failIfEndless } from './fail.js';
import { goTo, positionOf, waitFor } from './next-step.js';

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
  current: Extract<NextStep, { requestId: string }>,
): Promise<NextStep> {
  const failed = await failIfEndless(services, current);
  if (failed) return failed;
  const journal = await services.journals.run(positionOf('req', current.requestId));
  const { run } = journal.state;
  const request = run?.requests[0];
  if (!run || !request) return goTo(current, 'done');
  await sendDueMail(services, journal, run, request);
  await journal.commit((slot): ApprovalExpired | undefined => {
    const calls = callsToExpire(request, services.clock.now());
    if (!slot.run || calls.length === 0) return undefined;
    return { type: 'approval_expired', run: run.seq, request: request.event.seq, calls };
  });
  if (isOpen(request)) return waitFor(current, request, services.clock.now());
  await wakeRun(services, run, request);
  return goTo(current, 'tools');
}
