import { isDeepStrictEqual as same } from 'node:util';
import type { GateOptions } from '../../../lib/core/agent/gate.js';
import { membersOf, ruleFor, UNGATED } from '../company.js';
import type { Effect } from '../world.js';
import { actOf, conditionsOf, finalReading, lackOfApproval, sourcesOf } from './consent.js';
import type { Asking, CallHistory, History } from './history.js';
import { denies, isParsedFrom, keysOf, mayVote, needsNobody, optionsOf, stricterThan, termsAt } from './rules.js';

function isRemembered(history: History, call: CallHistory, options: GateOptions | undefined, written: number): boolean {
  if (!options?.allowRemember || (options.quorum ?? 1) > 1) return false;
  return history.askings.some(({ call: other, asking }) => {
    const { args, facts } = asking.versions.at(-1)!;
    return (
      other.name === call.name &&
      other.epoch === call.epoch &&
      asking.votes.some((vote) => vote.remember && membersOf(options.approvers!).includes(vote.by)) &&
      termsAt(history, other, asking)?.approvers === options.approvers &&
      !lackOfApproval(history, other, asking, { args, facts, written })
    );
  });
}

function ruleOf(call: CallHistory, effect: Effect) {
  return ruleFor(call.name, effect.args.amount as number, conditionsOf(call, effect, 'gate'));
}

function* faultsOfAsked(history: History, call: CallHistory, asking: Asking, effect: Effect) {
  const lack = lackOfApproval(history, call, asking, actOf(call, effect));
  if (lack) yield lack;
  if (finalReading(call, effect, 'facts')?.failed) yield 'its facts could not be read';
  const rule = ruleOf(call, effect);
  if (denies(rule)) yield 'its gate denied it by then';
  const stricter = stricterThan(termsAt(history, call, asking), rule);
  if (stricter) yield `its gate asked for ${stricter.quorum ?? 1} of ${stricter.approvers} by then`;
}

function* faultsOfUnasked(history: History, call: CallHistory, effect: Effect) {
  const { tool, args, written } = effect;
  if (!isParsedFrom(tool, args, JSON.parse(call.arguments!))) yield 'the model never wrote that';
  const rule = UNGATED.includes(tool) ? false : ruleOf(call, effect);
  if (!needsNobody(rule) && !isRemembered(history, call, optionsOf(rule), written)) yield 'nobody was asked';
  const blocker = call.earlier.find(
    ({ askings, results: [result] }) => askings.length > 0 && !(result?.status === 'ok' && result.index < written),
  );
  if (blocker) yield `it was held behind ${blocker.id}, which had not succeeded`;
}

function* checkVotes(history: History, call: CallHistory, asking: Asking) {
  for (const vote of asking.votes) {
    const version = asking.versions.findIndex(({ id }) => id === vote.call);
    const terms = termsAt(history, call, asking, version);
    if (!mayVote(asking, terms, vote)) yield `${vote.by} had no right to decide ${vote.call}`;
    const sources = sourcesOf(history, asking, vote);
    if (sources.length === 0) yield `${vote.by} never sent the vote on ${vote.call} that is in their name`;
    // A value that the schema added may be sent back as it was shown.
    const { args, input = {} } = asking.versions[version]!;
    const isStray = ([key, value]: [string, unknown]) =>
      !keysOf(call.name).includes(key) && !same(value, args[key]) && !same(value, input[key]);
    const strays = sources.map(({ sent }) => Object.entries(sent.args ?? {}).find(isStray)?.[0]);
    if (vote.edit && strays.length > 0 && strays.every(Boolean)) {
      yield `${vote.by}'s edit of ${vote.call} was taken with "${strays[0]}", which the tool does not take`;
    }
  }
}

export function* nothingRunsUnapproved(history: History) {
  const { world, calls, askings } = history;
  for (const { key, tool } of world.effects) {
    if (!calls.some((call) => call.key === key)) yield `${tool} ran for a call that is in no stored reply`;
  }
  for (const call of calls) {
    const asking = call.askings.at(-1);
    for (const effect of call.effects) {
      const ran = `${call.id} ran ${effect.tool} ${JSON.stringify(effect.args)}`;
      if (effect.tool !== call.name) yield `${ran}, but the model called ${call.name}`;
      const faults = asking ? faultsOfAsked(history, call, asking, effect) : faultsOfUnasked(history, call, effect);
      for (const fault of faults) yield `${ran}, but ${fault}`;
    }
    const end = history.endOf(call.run);
    const output: any = call.key === undefined && end?.status === 'complete' && end.output;
    const lack = output?.approved && lackOfApproval(history, call, asking!, { args: output.args, written: end!.index });
    if (lack) yield `The gate ${call.id} answered approved, but ${lack}`;
  }
  for (const { call, asking } of askings) yield* checkVotes(history, call, asking);
}
