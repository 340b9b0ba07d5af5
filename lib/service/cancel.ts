import type { Viewer } from '../core/approval/access.js';
import { runView } from '../core/approval/views.js';
import { ForbiddenError } from '../core/base/errors.js';
import { endRun } from '../core/journal/results.js';
import type { Run } from '../core/wire/types.js';
import { relay } from '../workflow/relay/relay.js';
import type { ApiServices } from '../workflow/services.js';
import { findRun } from './find.js';

/** No call starts once this returns. A run that has already ended is returned as it is. */
export async function cancelRun(services: ApiServices, viewer: Viewer, runId: string): Promise<Run> {
  const { journal, run, access } = await findRun(services, viewer, runId);
  if (!access().isOwner) throw new ForbiddenError("Only the run's owner may cancel it; deny its calls instead");
  const event = await journal.commit((slot) =>
    slot.run && !run.end ? endRun(run, { status: 'cancelled', by: viewer.name }) : undefined,
  );
  if (event) {
    await relay(services, run.sessionId, event).catch((error) =>
      services.telemetry.problem('Waking a cancelled run failed', error, { run_id: runId }),
    );
  }
  return runView(access());
}
