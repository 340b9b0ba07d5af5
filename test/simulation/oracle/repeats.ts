import { isDeepStrictEqual as same } from 'node:util';
import { READ_ONLY, REPEATABLE, UNGATED } from '../company.js';
import { actOf, lackOfApproval } from './consent.js';
import { type CallHistory, type History, wasEdited } from './history.js';

/** Whether `other` did what `call` did. A transform can make two things of the same words. */
function isTwin(call: CallHistory, other: CallHistory): boolean {
  if (other.epoch !== call.epoch || other.name !== call.name || other.effects.length === 0) return false;
  const sameWords = other.arguments === call.arguments && !wasEdited(call) && !wasEdited(other);
  return sameWords || same(other.effects[0]!.args, call.effects[0]!.args);
}

/** The earlier call that this one repeated when it ran: one whose outcome is in doubt, or else one that succeeded. */
export function repeatedBy({ calls }: History, call: CallHistory): CallHistory | undefined {
  const [effect] = call.effects;
  if (!effect || UNGATED.includes(call.name) || READ_ONLY.includes(call.name)) return undefined;
  // Two calls of one request are both in front of the approver before either runs, so only a doubt is news to them.
  const decidedAt = call.askings.at(-1)?.index ?? effect.written;
  const twins = calls.filter(
    (other) =>
      other !== call &&
      isTwin(call, other) &&
      other.results[0] &&
      other.results[0].index < (other.results[0].status === 'unknown' ? effect.written : decidedAt),
  );
  const doubt = twins.findLast(({ results }) => results[0]!.status === 'unknown');
  const successes = twins.filter(({ results }) => results[0]!.status === 'ok');
  // A warned person who approves a repeat, which then succeeds, has settled the doubt.
  const isSettled = successes.some(
    (each) => doubt && twins.indexOf(each) > twins.indexOf(doubt) && each.askings.at(-1)?.versions.at(-1)?.warning,
  );
  return doubt && !isSettled ? doubt : successes.at(-1);
}

function* checkRepeat(history: History, call: CallHistory) {
  const twin = repeatedBy(history, call);
  if (!twin) return;
  const isDoubtful = twin.results[0]!.status === 'unknown';
  const repeated = `${call.id} repeated ${twin.id}, ${isDoubtful ? 'whose outcome is unknown' : 'which succeeded'}`;
  const asking = call.askings.at(-1);
  if (!asking) {
    if (isDoubtful) yield `${repeated}, and nobody was asked`;
    return;
  }
  const act = actOf(call, call.effects[0]!);
  const lacks = (needsWarning: boolean) => lackOfApproval(history, call, asking, { ...act, needsWarning });
  if (lacks(true) && !lacks(false)) yield `${repeated}, and an approver was not warned`;
}

export function* atMostOnce(history: History) {
  for (const call of history.calls) {
    const { id, name, effects } = call;
    yield* checkRepeat(history, call);
    if (effects.length < 2) continue;
    if (!REPEATABLE.includes(name)) yield `${id} (${name}) ran ${effects.length} times`;
    else if (effects.some(({ overlaps }) => overlaps)) yield `${id} ran again while its first attempt was alive`;
    else if (effects.some(({ args }) => !same(args, effects[0]!.args))) yield `${id} ran again with other arguments`;
  }
}
