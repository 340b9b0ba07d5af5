import { checkArgumentSize } from '../../core/args.js';
import { type Choice, type ReviewedDecision, readBallot, voteFor } from '../../core/ballot.js';
import { reviewDigest } from '../../core/edits.js';
import { ForbiddenError, InvalidInputError } from '../../core/errors.js';
import type { ApprovalDecided, AskedCall } from '../../core/events.js';
import { type JsonObject, jsonBytes } from '../../core/json.js';
import { callView } from '../../core/views.js';
import type { CallView, Decision } from '../../core/wire.js';
import { addToInboxes } from '../inbox-rows.js';
import { needsWaking } from '../relay.js';
import type { ApiServices } from '../services.js';
import { release } from '../wake.js';
import { type FoundRequest, notFound } from './find.js';

/** Has each edit parsed and gated, and returns the new calls by the ids they replace. */
async function checkEdits(
  services: ApiServices,
  found: FoundRequest,
  decisions: readonly Decision[],
): Promise<Map<string, AskedCall>> {
  const { cursor, request, access } = found;
  const check = async ({ ticket, edit }: Choice): Promise<[string, AskedCall][]> => {
    if (!edit) return [];
    checkArgumentSize(jsonBytes(edit));
    const callId = ticket.asked.id;
    const answer = await services.checkEdit({ requestId: request.id, callId, input: edit });
    if (answer.kind === 'accepted') return [[callId, answer.call]];
    // Someone else may have decided meanwhile, and that is then the truer answer.
    await cursor.refresh();
    if (!readBallot(access(), request, decisions).some((choice) => choice.ticket === ticket)) return [];
    if (answer.kind === 'invalid') throw new InvalidInputError(answer.reason, 'invalid_edit', { call_id: callId });
    throw new ForbiddenError(`The gate refuses the edited arguments: ${answer.reason}`, 'edit_denied', {
      call_id: callId,
    });
  };
  return new Map((await Promise.all(readBallot(access(), request, decisions).map(check))).flat());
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
  const ticket = found.request.tickets.find(({ asked }) => asked.id === id);
  if (!edited || !ticket) return undefined;
  const access = found.access();
  const edits = [...ticket.edits, { by: access.viewer.name, call: edited }];
  return { call: callView(access, { ...ticket, edits, asked: edited, votes: [] }), digest: reviewDigest(edited) };
}

/** Records one person's decisions, all or none, and wakes the run if it can go on. */
export async function decide(
  services: ApiServices,
  found: FoundRequest,
  decisions: readonly ReviewedDecision[],
): Promise<void> {
  const { cursor, run, request } = found;
  const edits = await checkEdits(services, found, decisions);
  const event = await cursor.commit(
    (slot, seq): ApprovalDecided | undefined => {
      if (!slot.run) throw notFound('request', request.id);
      const access = found.access();
      const votes = readBallot(access, request, decisions).map((choice, index) => {
        const edit = choice.edit && edits.get(choice.ticket.asked.id);
        if (choice.edit && !edit) throw new Error(`The edit of ${choice.ticket.asked.id} was not checked`);
        return voteFor(access, choice, seq, index, edit);
      });
      if (votes.length === 0) return undefined;
      const { name, caller } = access.viewer;
      return {
        type: 'approval_decided',
        run: run.seq,
        request: request.event.seq,
        by: name,
        principal: caller?.principal ?? caller?.id,
        channel: caller ? 'api' : 'link',
        votes,
      };
    },
    ({ votes, at }) => {
      const groups = votes.flatMap((vote) => vote.edit?.approvers ?? []);
      return addToInboxes(services.records, run, request.id, groups, at);
    },
  );
  if (!event || !needsWaking(request, event)) return;
  // The decision is in the journal, so it stands: if this fails, the relay wakes the run.
  await release(services, run, request).catch((error) =>
    services.telemetry.problem('Waking a run failed', error, { run_id: run.id }),
  );
}
