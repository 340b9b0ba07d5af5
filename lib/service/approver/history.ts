import { Access, type Viewer } from '../../core/approval/access.js';
import type { PastDecision } from '../../core/approval/inbox-views.js';
import { callView, requestView } from '../../core/approval/views.js';
import { type Position, parseId } from '../../core/base/ids.js';
import type { ApprovalDecided, OutcomeResolved, Stored } from '../../core/journal/events.js';
import { versionsOf } from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import { decisionsOf, parseDecisionKey } from '../../workflow/approvals/history-rows.js';
import type { ApiServices } from '../../workflow/services.js';
import { type RunSlot, requestFold } from '../../workflow/store/journal-cache.js';
import { ORPHAN_AFTER_MS } from '../inbox.js';
import { badCursor } from '../pagination.js';

const PAGE_SIZE = 25;

interface Aftermath {
  slot: RunSlot<PartialRun>;
  /** By their nonces. */
  readonly votes: Map<string, Stored<ApprovalDecided>>;
  /** By the ids of their calls. */
  readonly resolutions: Map<string, OutcomeResolved>;
}

/** Reads from a request until each of its calls has come to rest. A resolution can follow the run's end. */
async function readAftermath({ journals }: ApiServices, position: Position): Promise<Aftermath> {
  const fold = requestFold(position);
  const start: Aftermath = { slot: { begun: false }, votes: new Map(), resolutions: new Map() };
  const journal = await journals.foldFrom(position, start, {
    apply(state, event): Aftermath {
      if (event.type === 'approval_decided') state.votes.set(event.nonce, event);
      if (event.type === 'outcome_resolved') state.resolutions.set(event.call, event);
      return Object.assign(state, { slot: fold.apply(state.slot, event) });
    },
    isFinal: ({ slot, resolutions }) =>
      fold.isFinal?.(slot) === true &&
      !slot.run?.requests[0]?.approvals.some(
        ({ result, original }) => result === 'unknown' && !resolutions.has(original.id),
      ),
  });
  return journal.state;
}

/** One entry for each call that the event decided, while the viewer may still see that call. */
function decisionsIn(access: Access, { resolutions }: Aftermath, event: Stored<ApprovalDecided>): PastDecision[] {
  const request = access.run.requests[0];
  return event.votes.flatMap((vote) => {
    const approval = request?.approvals.find((each) => versionsOf(each).some(({ id }) => id === vote.call));
    if (!request || !approval || !access.maySee(approval)) return [];
    const isCurrent = approval.asked.id === (vote.edit?.id ?? vote.call);
    return {
      request: requestView(access, request, []),
      call: callView(access, approval),
      at: event.at,
      channel: event.channel,
      approved: vote.approved,
      reason: vote.reason,
      edited: vote.edit !== undefined,
      weight: vote.uncounted ? 'uncounted' : isCurrent ? 'counted' : 'void',
      resolution: resolutions.get(approval.original.id),
    };
  });
}

/** What the viewer decided by any channel, latest first, and what came of it. `next` is the following page's cursor. */
export async function listHistory(
  services: ApiServices,
  viewer: Viewer,
  cursor?: string,
): Promise<{ decisions: PastDecision[]; next?: string }> {
  const { records, directory, clock } = services;
  if (cursor !== undefined && !/^\d{14} [\w .-]{1,220}$/.test(cursor)) throw badCursor(cursor);
  const collection = decisionsOf(viewer.name);
  const rows = await records.list(collection, { after: cursor, limit: PAGE_SIZE + 1 });
  const reads = new Map<string, Promise<Aftermath> | undefined>();

  async function follow(key: string): Promise<PastDecision[]> {
    const { at, nonce, requestId } = parseDecisionKey(key);
    const position = parseId('req', requestId);
    if (!reads.has(requestId)) reads.set(requestId, position && readAftermath(services, position));
    const aftermath = await reads.get(requestId);
    const run = aftermath?.slot.run;
    const event = aftermath?.votes.get(nonce);
    if (aftermath && run && event?.by === viewer.name) {
      return decisionsIn(new Access(directory, run, viewer, clock.now()), aftermath, event);
    }
    if (!run || clock.now() - at > ORPHAN_AFTER_MS) await records.remove(collection, key);
    return [];
  }

  const keys = rows.slice(0, PAGE_SIZE).map(({ key }) => key);
  return {
    decisions: (await Promise.all(keys.map(follow))).flat(),
    next: rows.length > PAGE_SIZE ? keys.at(-1) : undefined,
  };
}
