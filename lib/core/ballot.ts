import type { Access } from './access.js';
import { isKnownToEditor, reviewDigest } from './edits.js';
import { ConflictError, describe, ForbiddenError, GoneError, InvalidInputError, NotFoundError } from './errors.js';
import type { AskedCall, Vote } from './events.js';
import { callIdOf } from './ids.js';
import { type JsonObject, sameJson } from './json.js';
import { checkLimit, LIMITS } from './limits.js';
import { OWNER } from './people.js';
import { type ApprovalRequest, decidersOf, isOverdue, refusalOf, type Ticket, versionsOf } from './request.js';
import type { Decision } from './wire.js';

/** A decision from the approval page, where an edit is reviewed first. `reviewed` is that review's `reviewDigest`. */
export interface ReviewedDecision extends Decision {
  readonly reviewed?: string;
}

/** A decision that will change something. */
export interface Choice {
  readonly ticket: Ticket;
  readonly decision: ReviewedDecision;
  /** Arguments that differ from those shown, and have yet to be checked. */
  readonly edit?: JsonObject;
}

function checkDecision({ approved, reason, args, remember }: Decision): void {
  checkLimit('The reason', reason?.length ?? 0, LIMITS.reasonChars, 'characters', 'shorten it');
  if (!approved && (args !== undefined || remember)) {
    throw new InvalidInputError('A denial has args or remember; these only go with "approved": true; remove them');
  }
}

/** Gives each decision the id of its call. */
function identify(request: ApprovalRequest, decisions: readonly Decision[]): (Decision & { id: string })[] {
  const named = decisions.filter((decision): decision is Decision & { id: string } => decision.id !== undefined);
  if (named.length === 0) {
    if (decisions.length !== request.tickets.length) {
      throw new InvalidInputError(
        `Received ${decisions.length} decisions; expected ${request.tickets.length}, one for each call of the ` +
          'request in order; send that many, or give each an id',
      );
    }
    return request.tickets.map((ticket, index) => ({ approved: false, ...decisions[index], id: ticket.original.id }));
  }
  if (named.length < decisions.length) {
    throw new InvalidInputError('Some decisions have an id and some do not; expected all or none; give each an id');
  }
  return named;
}

function sameArguments(args: JsonObject, asked: AskedCall): boolean {
  return sameJson(args, asked.args) || (asked.input !== undefined && sameJson(args, asked.input));
}

function checkEligible(access: Access, ticket: Ticket, asked: AskedCall): void {
  if (access.isEligible(ticket, asked)) return;
  const who = asked.approvers === OWNER ? "the run's owner" : `a member of "${asked.approvers}"`;
  throw new ForbiddenError(
    access.isExcluded(asked)
      ? `You asked for ${asked.name}, so someone else in "${asked.approvers}" must decide it`
      : `${asked.name} (${asked.id}) must be decided by ${who}; decide only your own calls, by id`,
  );
}

function contradiction(ticket: Ticket, approved: boolean, by: string[]): ConflictError {
  const { id, name } = ticket.asked;
  const decision = { id, approved, decided_by: by, ...(approved ? {} : { reason: refusalOf(ticket) }) };
  const message = `${name} (${id}) was already ${approved ? 'approved' : 'denied'} by ${by.join(' and ')}`;
  return new ConflictError(`${message}; that decision stands`, 'already_decided', { decision });
}

/** A decision on a call that an edit has replaced is refused, unless it is that very edit sent again. */
function checkReplaced(access: Access, ticket: Ticket, edit: Ticket['edits'][number], decision: Decision): void {
  if (edit.by === access.viewer.name && decision.args && sameArguments(decision.args, edit.call)) return;
  throw new ConflictError(
    `${edit.by} edited ${edit.call.name} after you saw it; read the request again and decide ${ticket.asked.id}`,
    'call_edited',
    { current_id: ticket.asked.id },
  );
}

/** Refuses a vote on a call whose run has ended or whose deadline has passed. */
function checkInTime(ticket: Ticket, now: number): void {
  const { asked, status } = ticket;
  if (status === 'cancelled') {
    throw new GoneError(`The run ended before ${asked.name} was decided; there is nothing to decide`, 'cancelled');
  }
  if (status === 'expired' || (status === 'pending' && isOverdue(ticket, now))) {
    throw new GoneError(`The request for ${asked.name} expired at ${asked.expires_at} and counts as denied`, 'expired');
  }
}

function choiceFor(access: Access, ticket: Ticket, decision: Decision & { id: string }): Choice | undefined {
  const versions = versionsOf(ticket);
  const index = versions.findIndex(({ id }) => id === decision.id);
  checkEligible(access, ticket, versions[index] ?? ticket.asked);
  checkInTime(ticket, access.now);
  const { asked, status } = ticket;
  const replacement = ticket.edits[index];
  if (replacement) {
    checkReplaced(access, ticket, replacement, decision);
    return undefined;
  }
  const edit = decision.args && !sameArguments(decision.args, asked) ? decision.args : undefined;
  if (edit && !asked.allow_edit) {
    throw new ForbiddenError(`The gate of ${asked.name} does not set allowEdit; approve or deny it as it is`);
  }
  if (decision.remember && !asked.allow_remember) {
    throw new ForbiddenError(`The gate of ${asked.name} does not set allowRemember; leave out remember`);
  }
  if (!edit && access.ownVote(ticket)?.approved === decision.approved) return undefined;
  if (status !== 'pending') {
    if (!edit && decision.approved === (status === 'approved')) return undefined;
    throw contradiction(ticket, status === 'approved', decidersOf(ticket));
  }
  if (edit) {
    checkLimit('This call', ticket.edits.length + 1, LIMITS.editsPerCall, 'edits old', 'approve or deny it');
  } else if (access.ownVote(ticket)) {
    throw contradiction(ticket, true, [access.viewer.name]);
  }
  return { ticket, decision, edit };
}

/** The decisions that would change something. Throws if any one is refused, so that a ballot is all or nothing. */
export function readBallot(access: Access, request: ApprovalRequest, decisions: readonly Decision[]): Choice[] {
  decisions.forEach(checkDecision);
  const seen = new Set<Ticket>();
  return identify(request, decisions).flatMap((decision) => {
    const ticket = request.tickets.find((each) => versionsOf(each).some(({ id }) => id === decision.id));
    if (!ticket) {
      throw new NotFoundError(`The request has no call ${describe(decision.id)}; use an id from its tools`);
    }
    if (seen.has(ticket)) throw new InvalidInputError(`${decision.id} is decided twice; expected once; remove one`);
    seen.add(ticket);
    return choiceFor(access, ticket, decision) ?? [];
  });
}

/** An edit is a vote only from someone who has seen all that would run. */
function hasSeen({ ticket, decision, edit = {} }: Choice, edited: AskedCall): boolean {
  if (decision.reviewed !== undefined) return decision.reviewed === reviewDigest(edited);
  return isKnownToEditor(edited, edit, ticket.asked);
}

/** Whether one more approval settles the call. An edit voids the votes before it. */
function completesQuorum(ticket: Ticket, edit?: AskedCall): boolean {
  return edit ? edit.quorum <= 1 : ticket.votes.length + 1 >= ticket.asked.quorum;
}

/** The vote for a choice, as the `index`th of the event at `seq`. `checked` is the edit once parsed and gated. */
export function voteFor(access: Access, choice: Choice, seq: number, index: number, checked?: AskedCall): Vote {
  const { ticket, decision } = choice;
  const edit = checked && { ...checked, id: callIdOf(seq, index) };
  const asked = edit ?? ticket.asked;
  const counts = access.isEligible(ticket, asked) && (!edit || hasSeen(choice, edit));
  return {
    call: ticket.asked.id,
    name: asked.name,
    approved: decision.approved,
    reason: decision.reason?.trim() || undefined,
    remember: (decision.remember && asked.allow_remember) || undefined,
    edit,
    uncounted: !counts || undefined,
    outcome: !decision.approved ? 'denied' : counts && completesQuorum(ticket, edit) ? 'approved' : undefined,
  };
}
