import type { ApprovalExpired } from '../../core/events.js';
import { type ApprovalRequest, awaitsFirstMail, isOpen, isOverdue, pendingTickets } from '../../core/request.js';
import { sendDueMail } from '../mail.js';
import type { Payload } from '../ports.js';
import { goTo, positionOf, waitFor } from '../route.js';
import type { ControlServices } from '../services.js';
import { release } from '../wake.js';
import { failIfEndless } from './fail.js';

/** The ids of the calls that are undecided past their deadline, and whose mail has been attempted. */
function callsToExpire(request: ApprovalRequest, now: number): string[] {
  return pendingTickets(request)
    .filter((ticket) => isOverdue(ticket, now) && !awaitsFirstMail(ticket))
    .map((ticket) => ticket.asked.id);
}

/**
 * Follows a wait that ran out. The timeout itself decides nothing: the journal may hold a decision whose wake-up
 * was lost, and the wait may have been for a reminder.
 */
export async function expireStep(
  services: ControlServices,
  payload: Extract<Payload, { requestId: string }>,
): Promise<Payload> {
  const failed = await failIfEndless(services, payload);
  if (failed) return failed;
  const cursor = await services.ledger.run(positionOf('req', payload.requestId));
  const { run } = cursor.state;
  const request = run?.requests[0];
  if (!run || !request) return goTo(payload, 'done');
  await sendDueMail(services, cursor, run, request);
  await cursor.commit((slot): ApprovalExpired | undefined => {
    const calls = callsToExpire(request, services.clock.now());
    if (!slot.run || calls.length === 0) return undefined;
    return { type: 'approval_expired', run: run.seq, request: request.event.seq, calls };
  });
  if (isOpen(request)) return waitFor(payload, request, services.clock.now());
  await release(services, run, request);
  return goTo(payload, 'tools');
}
