import { isDeepStrictEqual as same } from 'node:util';
import type { Facts } from '../../../lib/core/agent/facts.js';
import type { JsonObject } from '../../../lib/core/base/json.js';
import { type Conditions, factsFor } from '../company.js';
import type { Ballot, Effect, Reading } from '../world.js';
import { type Asking, type CallHistory, type CastVote, type History, settlingVote } from './history.js';
import { isParsedFrom, lastReading, mayVote, termsAt } from './rules.js';

/* Compares what a tool really did with what each voter really sent and was shown. */

/** What has to have been approved, by the time that `written` events were stored. */
export interface Act {
  readonly args: JsonObject;
  readonly facts?: Facts;
  readonly needsWarning?: boolean;
  readonly written: number;
}

/** The reading that counts for an effect: the claimant's last, if it followed the approval and the earlier calls. */
export function finalReading(call: CallHistory, effect: Effect, hook: Reading['hook']): Reading | undefined {
  const reading = lastReading(call, hook, effect.args, call.claims[0] ?? { task: effect.task, index: effect.written });
  const asking = call.askings.at(-1);
  const before = [asking && settlingVote(asking), ...call.earlier.map(({ results }) => results[0])];
  return reading && before.every((place) => !place || place.index < reading.written) ? reading : undefined;
}

/** The market when it was last checked, or at the effect if it was not checked in time; and the state that the tool saw. */
export function conditionsOf(call: CallHistory, effect: Effect, hook: Reading['hook']): Conditions {
  return { ...(finalReading(call, effect, hook) ?? effect).conditions, drawn: effect.conditions.drawn };
}

export function actOf(call: CallHistory, effect: Effect): Act {
  const { tool, args, written } = effect;
  return { args, written, facts: factsFor(tool, args.amount as number, conditionsOf(call, effect, 'facts')) };
}

/** The ballots in which this person really sent this vote, each with its decision on the call. */
export function sourcesOf({ world }: History, asking: Asking, vote: CastVote) {
  return world.ballots
    .filter(({ person, channel, request }) => person === vote.by && channel === vote.channel && request === asking.seq)
    .flatMap((ballot) => ballot.decisions.map((sent) => ({ ballot, sent })))
    .filter(({ sent }) => sent.id === vote.call && sent.approved === vote.approved && (sent.remember || !vote.remember))
    .filter(({ ballot, sent }) => ballot.time <= vote.time && (sent.args || !vote.edit));
}

/** Whether the sender of a decision knew all of `act`, and asked for nothing else. */
function knew(tool: string, ballot: Ballot, sent: Ballot['decisions'][number], act: Act): boolean {
  const shown = ballot.shown.get(sent.id);
  if (!shown || !same(shown.facts, act.facts) || (act.needsWarning && !shown.warning)) return false;
  if (!sent.args || same(sent.args, shown.args)) return same(shown.args, act.args);
  const typed = sent.args;
  return (
    isParsedFrom(tool, act.args, typed) &&
    Object.entries(act.args).every(([key, value]) => same(value, typed[key]) || same(value, shown.args[key]))
  );
}

/** Why people had not approved `act` in this asking, if they had not. */
export function lackOfApproval(history: History, call: CallHistory, asking: Asking, act: Act): string | undefined {
  const last = asking.versions.at(-1)!;
  const terms = termsAt(history, call, asking);
  if (asking.expiries.length > 0) return 'it had expired';
  if (asking.votes.some((vote) => !vote.approved)) return 'it was denied';
  const approvers = asking.votes
    .filter((vote) => (vote.edit?.id ?? vote.call) === last.id && vote.index < act.written)
    .filter((vote) => mayVote(asking, terms, vote))
    .filter((vote) => sourcesOf(history, asking, vote).some(({ ballot, sent }) => knew(call.name, ballot, sent, act)));
  const count = new Set(approvers.map(({ by }) => by)).size;
  const quorum = terms?.quorum ?? 1;
  if (count >= quorum) return undefined;
  const facts = act.facts ? ` with the facts ${JSON.stringify(act.facts)}` : '';
  return `${count} of ${quorum} entitled people had seen and approved those arguments${facts}`;
}
