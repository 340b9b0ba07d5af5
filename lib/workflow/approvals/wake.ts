import { sha256 } from '../../core/base/hash.js';
import { isOpen, type RequestState } from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import type { RecordRow, Records, Scheduler } from '../ports.js';
import { removeFromInboxes } from './inbox-rows.js';

/*
 * The waiter stores its token and then reads the journal; a decider writes the journal and then reads the tokens.
 * Whichever comes second sees the other, so no wake-up is lost.
 */

interface WakeServices {
  readonly records: Records;
  readonly scheduler: Pick<Scheduler, 'resume'>;
  readonly exclusive?: boolean;
}

/** `waitId` is the request's id, or the run's where the run waits for its opener. */
export function storeToken(records: Records, waitId: string, token: string): Promise<void> {
  return records.put(`wait/${waitId}`, sha256(token), token);
}

/** A process that holds the store by itself waits on no tokens, and so need not look for any. */
export async function readTokens({ records, exclusive }: WakeServices, waitId: string): Promise<RecordRow[]> {
  return exclusive ? [] : records.list(`wait/${waitId}`);
}

/**
 * Goes to every token, since a stale attempt may have stored its own last. Those that are `known` from before the
 * journal was written need not wait for the read, which is still made, since a token may have been stored meanwhile.
 */
export async function resumeWaits(
  services: WakeServices,
  waitId: string,
  known: readonly RecordRow[] = [],
): Promise<void> {
  const { records, scheduler } = services;
  const resume = async ({ key, value }: RecordRow): Promise<void> => {
    await scheduler.resume(value);
    await records.remove(`wait/${waitId}`, key);
  };
  const isNew = (token: RecordRow): boolean => !known.some(({ key }) => key === token.key);
  await Promise.all([
    ...known.map(resume),
    readTokens(services, waitId).then((tokens) => Promise.all(tokens.filter(isNew).map(resume))),
  ]);
}

/** Wakes the run and, if the request is settled, takes it out of the inboxes. Safe to repeat. */
export async function wakeRun(
  services: WakeServices,
  run: PartialRun,
  request: RequestState,
  knownTokens?: readonly RecordRow[],
): Promise<void> {
  await Promise.all([
    resumeWaits(services, request.id, knownTokens),
    isOpen(request) || removeFromInboxes(services.records, run, request),
  ]);
}
