import { ConflictError } from '../core/base/errors.js';
import { dueAt } from '../core/journal/request.js';
import { claimDueAt, openRequestOf, type PartialRun } from '../core/journal/run.js';
import { openRunOf, type SessionState } from '../core/journal/session.js';
import type { ApiServices } from '../workflow/services.js';
import { ABORTED, failStep } from '../workflow/steps/fail.js';
import type { SessionJournal } from '../workflow/store/journal-cache.js';

/** A run this long past its next expected event is checked on. Sooner would spend the account's small quota. */
const OVERDUE_MS = 60_000;

/** Starts or fails an overdue run that has no execution: the news of that can be lost. True if it acted. */
export async function rescueIfStranded(services: ApiServices, run: PartialRun): Promise<boolean> {
  const request = openRequestOf(run);
  const expected = request ? dueAt(request) : (claimDueAt(run) ?? Date.parse(run.lastEventAt));
  if (run.end || services.clock.now() < expected + OVERDUE_MS) return false;
  const status = await services.scheduler.status(run.id);
  const current = { runId: run.id, hops: 0, next: 'tools' } as const;
  if (status === 'missing') await services.scheduler.start(current);
  if (status === 'ended') await failStep(services, current, ABORTED);
  return status !== 'running';
}

/** Before a session is called busy, makes sure that its run is alive. */
export async function freeIfStranded(services: ApiServices, journal: SessionJournal): Promise<void> {
  const run = openRunOf(journal.state);
  if (run && (await rescueIfStranded(services, run))) await journal.refresh();
}

function busyText(run: PartialRun): string {
  const request = openRequestOf(run);
  const next = request ? `decide ${request.id}` : run.claim ? 'claim it' : 'wait for it';
  const remedy = run.claim?.started ? 'report its result' : `${next} or cancel it`;
  return `Session ${run.sessionId} is busy with ${run.id}; ${remedy} first`;
}

/** Refuses a session that has an open run. `textOf` words the refusal. */
export function checkIdle(session: SessionState, textOf = busyText): void {
  const run = openRunOf(session);
  if (!run) return;
  const request = openRequestOf(run);
  throw new ConflictError(textOf(run), 'session_busy', { run_id: run.id, ...(request && { request_id: request.id }) });
}
