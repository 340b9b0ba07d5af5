import { isDeepStrictEqual as same } from 'node:util';
import { factsFor } from '../company.js';
import { type Asking, type CallHistory, type History, type Placed, settlingVote, wasEdited } from './history.js';
import { denies, lastReading, ruleAt, stricterThan, termsAt } from './rules.js';

const MOST_ASKINGS = 3;

/** What the writer at `place` found to have changed since the call was approved in `asking`. */
export function changeSince(history: History, call: CallHistory, asking: Asking, place: Placed) {
  const { args, facts } = asking.versions.at(-1)!;
  const rule = ruleAt(call, args, place);
  if (denies(rule)) return 'denial';
  if (stricterThan(termsAt(history, call, asking), rule)) return 'terms';
  const reading = lastReading(call, 'facts', args, place);
  if (reading && !same(facts, factsFor(call.name, args.amount as number, reading.conditions))) return 'facts';
  const endedUnknownSince = ({ name, results: [result] }: CallHistory) =>
    name === call.name && result?.status === 'unknown' && result.index > asking.index && result.index < place.index;
  return call.earlier.some(endedUnknownSince) ? 'doubt' : undefined;
}

/** Whether an approved call was rightly denied after all. */
export function mayBeOverruled(history: History, call: CallHistory, result: Placed): boolean {
  const change = changeSince(history, call, call.askings.at(-1)!, result);
  return change === 'denial' || (change !== undefined && call.askings.length >= MOST_ASKINGS);
}

/** Whether the draws before this one did just what its first request led its approvers to expect. */
export function followsItsBatch(call: CallHistory): boolean {
  const first = call.askings[0]!;
  return call.earlier
    .filter(({ name, results: [result] }) => name === 'draw' && !(result && result.index < first.index))
    .every((each) => each.askings[0]?.seq === first.seq && !wasEdited(each) && each.results[0]?.status === 'ok');
}

/** People are asked about a call again only if they had approved it and something changed, and never a fourth time. */
export function* askedAgainForACause(history: History) {
  for (const call of history.calls) {
    const { id, name, askings } = call;
    if (askings.length > MOST_ASKINGS) yield `${id} was put to people ${askings.length} times`;
    for (const [index, asking] of askings.slice(1).entries()) {
      const previous = askings[index]!;
      const change = changeSince(history, call, previous, asking);
      if (!settlingVote(previous)?.approved) yield `${id} was asked again, though it had not been approved`;
      else if (!change || change === 'denial') yield `${id} was asked again for no cause`;
      if (!same(asking.versions[0]!.args, previous.versions.at(-1)!.args)) yield `${id} came back with other arguments`;
      if (name === 'draw' && change === 'facts' && previous.versions.length === 1 && followsItsBatch(call)) {
        yield `${id} was asked again, though its batch ran just as it was approved`;
      }
    }
  }
}
