import { membersOf, REQUESTER, TIMEOUT_SECONDS } from '../company.js';
import { SESSION } from '../world.js';
import { type Asking, type CallHistory, type History, settlingVote } from './history.js';
import { SKEW_MS, termsAt } from './rules.js';

/** A mail that failed up to this often must have been tried again within this time. */
const RETRIED = { failures: 4, withinMs: 1_200_000 };

function* checkDeadline(history: History, call: CallHistory, asking: Asking) {
  const [expiry] = asking.expiries;
  const last = asking.versions.at(-1)!;
  const deadline = Date.parse(last.expires_at);
  const allowed = (termsAt(history, call, asking, 0)?.timeoutSeconds ?? TIMEOUT_SECONDS) * 1000;
  const end = history.endOf(call.run);
  if (deadline > Date.parse(asking.at) + allowed) yield `${last.id} was given more time than its gate allows`;
  for (const vote of asking.votes) {
    const { expires_at } = asking.versions.find(({ id }) => id === vote.call)!;
    if (vote.at > expires_at || (expiry && vote.index > expiry.index)) yield `A late vote on ${vote.call} was taken`;
  }
  if (!expiry) {
    if (!settlingVote(asking) && end?.status === 'complete') yield `${last.id} was neither decided nor expired`;
    return;
  }
  if (expiry.time < deadline - SKEW_MS) yield `${last.id} expired before its deadline`;
  const wasMailed = history.events
    .slice(asking.index, expiry.index)
    .some((event) => event.type === 'approval_notified' && event.calls.includes(last.id));
  if (!wasMailed && last.approvers !== 'owner') yield `${last.id} expired before anyone was mailed`;
  const told: any = call.key ? call.results[0] : end?.status === 'complete' && end.output;
  if (told && (told.reason !== 'Approval timed out' || told.approved)) {
    yield `${last.id} expired, but its result is ${JSON.stringify(told)}`;
  }
}

/** A call that waited long enough has reached each member of its group who has yet to vote. */
function* checkMailArrived(history: History, call: CallHistory, asking: Asking) {
  const { world } = history;
  const last = asking.versions.at(-1)!;
  const terms = termsAt(history, call, asking);
  const closed = settlingVote(asking) ?? asking.expiries[0] ?? history.endOf(call.run);
  const waited = Math.min(closed?.time ?? 0, Date.parse(last.expires_at)) - Math.max(last.time, world.disturbedUntil);
  if (!terms?.approvers || terms.approvers === 'owner' || world.lost || waited < RETRIED.withinMs) return;
  for (const person of membersOf(terms.approvers)) {
    const isExcused =
      (terms.excludeRequester && person === REQUESTER) ||
      asking.votes.some((vote) => vote.by === person && vote.index >= last.index && !vote.uncounted) ||
      world.failedMails.filter(({ to }) => to === person).length > RETRIED.failures;
    const wasReached = world.mails.some(
      ({ to, request }) =>
        to === person &&
        request.request_id === `req_${asking.seq}_${SESSION}` &&
        request.tools.some(({ id }) => id === last.id),
    );
    if (!isExcused && !wasReached) yield `${person} never got a mail about ${last.id}`;
  }
}

export function* silenceDenies(history: History) {
  const { world, events, askings } = history;
  for (const { call, asking } of askings) {
    yield* checkDeadline(history, call, asking);
    yield* checkMailArrived(history, call, asking);
  }
  for (const [index, event] of events.entries()) {
    if (event.type !== 'approval_notified') continue;
    const request = `req_${event.request}_`;
    const got = world.mails.filter((mail) => mail.written <= index && mail.request.request_id.startsWith(request));
    const missed = event.sent.find((person) => !got.some(({ to }) => to === person));
    if (missed) yield `#${event.seq} says that ${missed} was mailed, who was not`;
  }
}
