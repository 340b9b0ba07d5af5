import { type ApprovalRequest, dueAt, isOpen } from '../../core/request.js';
import { sendDueMail } from '../mail.js';
import type { Payload } from '../ports.js';
import { positionOf } from '../route.js';
import type { ControlServices } from '../services.js';
import { release, storeToken, wake } from '../wake.js';

/** Since a wait's end was set, the request may have been settled, or an edit or a failed mail may have made it due. */
function shouldEndWait(request: ApprovalRequest, waitsUntil: number): boolean {
  return !isOpen(request) || dueAt(request) < waitsUntil;
}

/**
 * Holds the run on `token` and mails the approvers. The token is resumed at once if there is no need to wait.
 * A scheduler that hears of every decision by itself passes none. Returns whether the run has to wait after all.
 */
export async function waitStep(
  services: ControlServices,
  payload: Extract<Payload, { next: 'wait' }>,
  token?: string,
): Promise<boolean> {
  if (token !== undefined) await storeToken(services.records, payload.requestId, token);
  const cursor = await services.ledger.run(positionOf('req', payload.requestId));
  const { run } = cursor.state;
  const request = run?.requests[0];
  if (!run || !request) {
    await wake(services, payload.requestId);
    return false;
  }
  await sendDueMail(services, cursor, run, request);
  const mustWait = !shouldEndWait(request, payload.dueAt);
  if (!mustWait) await release(services, run, request);
  return mustWait;
}
