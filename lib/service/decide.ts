import { reviewDigest } from '../core/approval/edits.js';
import { callView } from '../core/approval/views.js';
import { checkDecisions, type NewDecision, type ReviewedDecision, voteFor } from '../core/approval/votes.js';
import { ForbiddenError, InvalidInputError } from '../core/base/errors.js';
import { type JsonObject, jsonBytes } from '../core/base/json.js';
import { checkArgumentSize } from '../core/journal/args.js';
import type { ApprovalDecided, AskedCall, Stored } from '../core/journal/events.js';
import type { CallView, Decision } from '../core/wire/types.js';
import { addDecisionRow, removeDecisionRow } from '../workflow/approvals/history-rows.js';
import { markInboxes } from '../workflow/approvals/inbox-rows.js';
import { readTokens, wakeRun } from '../workflow/approvals/wake.js';
import type { RecordRow } from '../workflow/ports.js';
import { needsWaking } from '../workflow/relay/relay.js';
import type { ApiServices } from '../workflow/services.js';
import { type FoundRequest, notFound } from './find.js';

/** Has each edit parsed and gated, and returns the new calls by the ids they replace. */
async function checkEdits(
  services: ApiServices,
  found: FoundRequest,
  decisions: readonly Decision[],
): Promise<Map<string, AskedCall>> {
  const { journal, request, access } = found;
  const check = async ({ approval, edit }: NewDecision): Promise<[string, AskedCall][]> => {
    if (!edit) return [];
    checkArgumentSize(jsonBytes(edit));
    const callId = approval.asked.id;
    const answer = await services.checkEdit({ requestId: request.id, callId, input: edit });
    if (answer.kind === 'accepted') return [[callId, answer.call]];
    // Someone else may have decided meanwhile, and that is then the truer answer.
    await journal.refresh();
    if (!checkDecisions(access(), request, decisions).some((choice) => choice.approval === approval)) return [];
    if (answer.kind === 'invalid') throw new InvalidInputError(answer.reason, 'invalid_edit', { call_id: callId });
    throw new ForbiddenError(`The gate refuses the edited arguments: ${answer.reason}`, 'edit_denied', {
      call_id: callId,
    });
  };
  return new Map((await Promise.all(checkDecisions(access(), request, decisions).map(check))).flat());
}

export interface EditReview {
  /** The call as the edit would leave it, under its present id. */
  readonly call: CallView;
  /** Goes back as the decision's `reviewed`. */
  readonly digest: string;
}

/** Shows what an edit would run, and stores nothing. Throws as `decide` would. `undefined` if it changes nothing. */
export async function reviewEdit(
  services: ApiServices,
  found: FoundRequest,
  id: string,
  args: JsonObject,
): Promise<EditReview | undefined> {
  const edited = (await checkEdits(services, found, [{ id, approved: true, args }])).get(id);
  const approval = found.request.approvals.find(({ asked }) => asked.id === id);
  if (!edited || !approval) return undefined;
  const access = found.access();
  const edits = [...approval.edits, { by: access.viewer.name, call: edited }];
  return { call: callView(access, { ...approval, edits, asked: edited, votes: [] }), digest: reviewDigest(edited) };
}

/** Records one person's decisions, all or none, and wakes the run if it can go on. */
export async function decide(
  services: ApiServices,
  found: FoundRequest,
  decisions: readonly ReviewedDecision[],
): Promise<void> {
  const { journal, run, request } = found;
  const edits = await checkEdits(services, found, decisions);
  const { records } = services;
  // Each attempt writes a row of history first. One that another writer beat takes its row back.
  const attempts: Stored<ApprovalDecided>[] = [];
  let lost: typeof attempts = [];
  let tokens: Promise<RecordRow[]> | undefined;
  const event = await journal
    .commit(
      (slot, seq): ApprovalDecided | undefined => {
        lost = [...attempts];
        if (!slot.run) throw notFound('request', request.id);
        const access = found.access();
        const votes = checkDecisions(access, request, decisions).map((choice, index) => {
          const edit = choice.edit && edits.get(choice.approval.asked.id);
          if (choice.edit && !edit) throw new Error(`The edit of ${choice.approval.asked.id} was not checked`);
          return voteFor(access, choice, seq, index, edit);
        });
        if (votes.length === 0) return undefined;
        const { name, caller, channel } = access.viewer;
        return {
          type: 'approval_decided',
          run: run.seq,
          request: request.event.seq,
          by: name,
          principal: caller?.principal ?? caller?.id,
          channel,
          votes,
          requested_at: request.event.at,
        };
      },
      async (vote) => {
        attempts.push(vote);
        // Read beside the writes, so that the wake-up can follow them at once.
        tokens ??= readTokens(services, request.id).catch(() => []);
        await Promise.all([markInboxes(records, run, request, vote), addDecisionRow(records, run.sessionId, vote)]);
      },
    )
    .finally(() => Promise.allSettled(lost.map((vote) => removeDecisionRow(records, run.sessionId, vote))));
  if (!event || !needsWaking(request, event)) return;
  // The decision is in the journal, so it stands: if this fails, the relay wakes the run.
  await wakeRun(services, run, request, await tokens).catch((error) =>
    services.telemetry.problem('Waking a run failed', error, { run_id: run.id }),
  );
}
