import { sha256 } from '../../core/base/hash.js';
import { isOpen, type RequestState } from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import type { Records, Scheduler } from '../ports.js';
import { removeFromInboxes } from './inbox-rows.js';

/*
 * The waiter stores its token and then reads the journal; a decider writes the journal and then reads the tokens.
 * Whichever comes second sees the other, so no wake-up is lost.
 */

interface WakeServices {
  readonly records: Records;
  readonly scheduler: Pick<Scheduler, 'resume'>;
}

/** `waitId` is the request's id, or the run's where the run waits for its opener. */
export function storeToken(records: Records, waitId: string, token: string): Promise<void> {
  return records.put(`wait/${waitId}`, sha256(token), token);
}

/** Goes to every token, since a stale attempt may have stored its own last. */
export async function resumeWaits({ records, scheduler }: WakeServices, waitId: string): Promise<void> {
  const collection = `wait/${waitId}`;
  await Promise.all(
    (await records.list(collection)).map(async ({ key, value }) => {
      await scheduler.resume(value);
      await records.remove(collection, key);
    }),
  );
}

/** Wakes the run and, if the request is settled, takes it out of the inboxes. Safe to repeat. */
export async function wakeRun(services: WakeServices, run: PartialRun, request: RequestState): Promise<void> {
  await Promise.all([
    resumeWaits(services, request.id),
    isOpen(request) || removeFromInboxes(services.records, run, request),
  ]);
}
