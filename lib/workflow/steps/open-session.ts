import type { RunState } from '../../core/journal/run.js';
import { openRunOf } from '../../core/journal/session.js';
import type { NextStep } from '../ports.js';
import type { BaseServices } from '../services.js';
import type { SessionJournal } from '../store/journal-cache.js';
import { positionOf } from './next-step.js';

/** The payload's session, and its run if that is still open. A late step must never take up the session's next run. */
export async function openSession(
  { journals }: BaseServices,
  current: NextStep,
): Promise<{ journal: SessionJournal; run?: RunState }> {
  const { sessionId, seq } = positionOf('run', current.runId);
  const journal = await journals.session(sessionId);
  const run = openRunOf(journal.state);
  return { journal, run: run?.seq === seq ? run : undefined };
}

/** `run` if it is still open. Its session may have been deleted under it, in which case it never sees its end. */
export function ifStillOpen(journal: SessionJournal, run: RunState): RunState | undefined {
  return openRunOf(journal.state) === run ? run : undefined;
}
