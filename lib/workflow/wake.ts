import { sha256 } from '../core/json.js';
import { type ApprovalRequest, isOpen } from '../core/request.js';
import type { RunState } from '../core/run.js';
import { removeFromInboxes } from './inbox-rows.js';
import type { Records, Scheduler } from './ports.js';

/*
 * The waiter stores its token and then reads the journal; a decider writes the journal and then reads the tokens.
 * Whichever comes second sees the other, so no wake-up is lost.
 */

interface Waker {
  readonly records: Records;
  readonly scheduler: Pick<Scheduler, 'resume'>;
}

export function storeToken(records: Records, requestId: string, token: string): Promise<void> {
  return records.put(`wait/${requestId}`, sha256(token), token);
}

/** Goes to every token, since a stale attempt may have stored its own last. */
export async function wake({ records, scheduler }: Waker, requestId: string): Promise<void> {
  const collection = `wait/${requestId}`;
  await Promise.all(
    (await records.list(collection)).map(async ({ key, value }) => {
      await scheduler.resume(value);
      await records.remove(collection, key);
    }),
  );
}

/** Wakes the run and, if the request is settled, takes it out of the inboxes. Safe to repeat. */
export async function release(services: Waker, run: RunState, request: ApprovalRequest): Promise<void> {
  await Promise.all([wake(services, request.id), isOpen(request) || removeFromInboxes(services.records, run, request)]);
}
