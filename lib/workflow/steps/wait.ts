import { dueAt, isOpen } from '../../core/request.js';
import { sendDueMail } from '../mail.js';
import type { Payload } from '../ports.js';
import { positionOf } from '../route.js';
import type { ControlServices } from '../services.js';
import { release, storeToken, wake } from '../wake.js';

/**
 * Holds the run on `token` and mails the approvers. The token is resumed at once if there is no need to wait.
 * A scheduler that hears of every decision by itself passes none.
 */
export async function waitStep(
  services: ControlServices,
  payload: Extract<Payload, { next: 'wait' }>,
  token?: string,
): Promise<void> {
  if (token !== undefined) await storeToken(services.records, payload.requestId, token);
  const cursor = await services.ledger.run(positionOf('req', payload.requestId));
  const { run } = cursor.state;
  const request = run?.requests[0];
  if (!run || !request) return wake(services, payload.requestId);
  await sendDueMail(services, cursor, run, request);
  // An edit made since this wait's length was set may have brought the deadline forward.
  if (!isOpen(request) || dueAt(request) < payload.dueAt) await release(services, run, request);
}
