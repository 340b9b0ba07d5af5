import type { Viewer } from '../../core/access.js';
import { ForbiddenError } from '../../core/errors.js';
import { endRun } from '../../core/results.js';
import { runView } from '../../core/views.js';
import type { Run } from '../../core/wire.js';
import { relay } from '../relay.js';
import type { ApiServices } from '../services.js';
import { findRun } from './find.js';

/** No call starts once this returns. A run that has already ended is returned as it is. */
export async function cancelRun(services: ApiServices, viewer: Viewer, runId: string): Promise<Run> {
  const { cursor, run, access } = await findRun(services, viewer, runId);
  if (!access().isOwner) throw new ForbiddenError("Only the run's owner may cancel it; deny its calls instead");
  const event = await cursor.commit((slot) =>
    slot.run && !run.end ? endRun(run, { status: 'cancelled', by: viewer.name }) : undefined,
  );
  if (event) {
    await relay(services, run.sessionId, event).catch((error) =>
      services.telemetry.problem('Waking a cancelled run failed', error, { run_id: runId }),
    );
  }
  return runView(access());
}
