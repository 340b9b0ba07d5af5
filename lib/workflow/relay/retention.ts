import type { SessionDeleted } from '../../core/journal/events.js';
import { openRunOf } from '../../core/journal/session.js';
import type { RelayServices } from '../services.js';
import { purge } from './relay.js';

/**
 * Deletes a session, whole, if it has no open run and has been idle for `retentionSeconds`. Otherwise returns when
 * to look again, in epoch milliseconds.
 */
export async function expireSession(
  services: RelayServices,
  sessionId: string,
  retentionSeconds: number,
): Promise<number | undefined> {
  const journal = await services.journals.session(sessionId);
  let lookAgain: number | undefined;
  const deleted = await journal.commit((session): SessionDeleted | undefined => {
    lookAgain = undefined;
    if (session.lastEventAt === undefined) return undefined;
    const now = services.clock.now();
    const keepUntil = (openRunOf(session) ? now : Date.parse(session.lastEventAt)) + retentionSeconds * 1000;
    if (keepUntil <= now) return { type: 'session_deleted', epoch: session.epoch, cause: 'retention' };
    lookAgain = keepUntil;
    return undefined;
  });
  if (deleted) await purge(services, sessionId, deleted);
  return lookAgain;
}
