import type { Viewer } from '../../core/approval/access.js';
import type { CallRef, ShownCall, Standing } from '../../core/approval/inbox-views.js';
import { callView, requestView } from '../../core/approval/views.js';
import { ApiError } from '../../core/base/errors.js';
import { versionsOf } from '../../core/journal/request.js';
import type { Decision } from '../../core/wire/types.js';
import type { ApiServices } from '../../workflow/services.js';
import { decide } from '../decide.js';
import { type FoundRequest, locateRequest } from '../find.js';
import { forEachOf } from './several.js';

const REQUESTS_AT_ONCE = 8;

export type ReasonedRef = CallRef & Pick<Decision, 'reason'>;

/** The call as it is now, which is a later version of it if it was edited. */
function shownCall(found: FoundRequest, callId: string): ShownCall | undefined {
  const access = found.access();
  const approval = found.request.approvals.find((each) => versionsOf(each).some(({ id }) => id === callId));
  if (!approval || !access.maySee(approval)) return undefined;
  return { request: requestView(access, found.request, []), call: callView(access, approval) };
}

function requestsIn(refs: readonly CallRef[]): string[] {
  return [...new Set(refs.map(({ requestId }) => requestId))];
}

export async function standingsOf(
  services: ApiServices,
  viewer: Viewer,
  refs: readonly CallRef[],
): Promise<Standing[]> {
  const requests = new Map(
    await Promise.all(requestsIn(refs).map(async (id) => [id, await locateRequest(services, viewer, id)] as const)),
  );
  return refs.map((ref) => {
    const found = requests.get(ref.requestId);
    return { ref, shown: found && shownCall(found, ref.callId) };
  });
}

/**
 * Makes the same decision about each call on its own, so that a refusal or a failure leaves the others alone.
 * `standingsOf` then tells what came of each. A call is approved only if `wasShownWhole` says so.
 */
export async function decideEach(
  services: ApiServices,
  viewer: Viewer,
  refs: readonly ReasonedRef[],
  approved: boolean,
  wasShownWhole: (shown: ShownCall) => boolean,
): Promise<void> {
  async function decideOne({ requestId, callId, reason }: ReasonedRef): Promise<void> {
    try {
      const found = await locateRequest(services, viewer, requestId);
      const shown = found && shownCall(found, callId);
      if (!found || !shown || (approved && !wasShownWhole(shown))) return;
      await decide(services, found, [{ id: callId, approved, reason }]);
    } catch (error) {
      if (!(error instanceof ApiError))
        services.telemetry.problem('A decision failed', error, { request_id: requestId });
    }
  }
  // The calls of one request go one after another, since they would only race for the same journal.
  await forEachOf(requestsIn(refs), REQUESTS_AT_ONCE, async (id) => {
    for (const ref of refs) if (ref.requestId === id) await decideOne(ref);
  });
}
