import type { RunState } from '../../core/run.js';
import { openRunOf } from '../../core/session.js';
import type { SessionCursor } from '../ledger.js';
import type { Payload } from '../ports.js';
import { positionOf } from '../route.js';
import type { BaseServices } from '../services.js';

/** The payload's session, and its run if that is still open. A late step must never take up the session's next run. */
export async function openSession(
  { ledger }: BaseServices,
  payload: Payload,
): Promise<{ cursor: SessionCursor; run?: RunState }> {
  const { sessionId, seq } = positionOf('run', payload.runId);
  const cursor = await ledger.session(sessionId);
  const run = openRunOf(cursor.state);
  return { cursor, run: run?.seq === seq ? run : undefined };
}

/** `run` if it is still open. Its session may have been deleted under it, in which case it never sees its end. */
export function ownRun(cursor: SessionCursor, run: RunState): RunState | undefined {
  return openRunOf(cursor.state) === run ? run : undefined;
}
