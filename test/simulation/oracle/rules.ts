import { isDeepStrictEqual as same } from 'node:util';
import type { GateAnswer, GateOptions } from '../../../lib/core/agent/gate.js';
import type { JsonObject } from '../../../lib/core/base/json.js';
import { membersOf, PRICES, REQUESTER, ruleFor, usualRule } from '../company.js';
import type { Reading } from '../world.js';
import type { Asking, CallHistory, CastVote, History, Placed } from './history.js';

/* What the company's rules said of a call at each point. The terms that the product stored are never consulted. */

/** The most that two simulated clocks differ. */
export const SKEW_MS = 5_000;

export function optionsOf(rule: GateAnswer | undefined): GateOptions | undefined {
  return typeof rule === 'object' && 'approvers' in rule ? rule : undefined;
}

export function needsNobody(rule: GateAnswer | undefined): boolean {
  return rule === false || (typeof rule === 'object' && 'approve' in rule);
}

export function denies(rule: GateAnswer | undefined): boolean {
  return typeof rule === 'object' && 'deny' in rule;
}

/** The rule's options, if they name another group or a larger quorum than `terms`. */
export function stricterThan(terms: GateOptions | undefined, rule: GateAnswer | undefined): GateOptions | undefined {
  const options = optionsOf(rule);
  const isStricter = options?.approvers !== terms?.approvers || (options?.quorum ?? 1) > (terms?.quorum ?? 1);
  return isStricter ? options : undefined;
}

export function keysOf(tool: string): string[] {
  return tool === 'convert' ? ['amount', 'does', 'tip'] : ['amount', 'does'];
}

/** Whether the tool's schema could have made `args` of what someone wrote, at any price. */
export function isParsedFrom(tool: string, args: JsonObject, { amount, does = 'return', tip = 1 }: any): boolean {
  if (tool !== 'convert') return same(args, { amount, does });
  return PRICES.some((price) => same(args, { amount, does, tip: tip * 100, total: amount * price }));
}

/** The last time that the writer of an event ran the gate or the facts of this call, with these arguments. */
export function lastReading(
  call: CallHistory,
  hook: Reading['hook'],
  args: JsonObject,
  { task, index }: Omit<Placed, 'time'>,
): Reading | undefined {
  return call.readings.findLast(
    (each) => each.hook === hook && each.task === task && each.written <= index && same(each.args, args),
  );
}

/** What the gate answered to the writer of an event. `undefined` if it threw or was not asked. */
export function ruleAt(call: CallHistory, args: JsonObject, place: Placed): GateAnswer | undefined {
  if (!call.key) return usualRule(args.amount as number);
  const reading = lastReading(call, 'gate', args, place);
  return reading && ruleFor(call.name, args.amount as number, reading.conditions);
}

/** Who must decide one version of a call: by default its last in that asking. `undefined` if nobody may. */
export function termsAt(
  history: History,
  call: CallHistory,
  asking: Asking,
  version = asking.versions.length - 1,
): GateOptions | undefined {
  const asked = asking.versions[version]!;
  const rule = ruleAt(call, asked.args, asked);
  if (version > 0) {
    // An edit never changes the time allowed, and one that needs nobody keeps its group.
    const before = termsAt(history, call, asking, version - 1);
    if (needsNobody(rule)) return { ...before, quorum: 1 };
    return optionsOf(rule) && { ...optionsOf(rule), timeoutSeconds: before?.timeoutSeconds };
  }
  const previous = call.askings[call.askings.indexOf(asking) - 1];
  if (previous) {
    const before = termsAt(history, call, previous);
    return stricterThan(before, rule) ?? before;
  }
  // A gate cannot clear the repeat of a call whose outcome is unknown, so the owner is asked.
  const mayBeRepeat = history.calls.some(
    ({ name, results: [result] }) => name === call.name && result?.status === 'unknown' && result.index < asking.index,
  );
  return mayBeRepeat && needsNobody(rule) ? { approvers: 'owner' } : optionsOf(rule);
}

export function mayVote(asking: Asking, terms: GateOptions | undefined, { by, time }: CastVote): boolean {
  if (!terms?.approvers || (terms.excludeRequester && by === REQUESTER)) return false;
  const { escalate } = terms;
  // The request's stamp may precede its write, and the time to escalation counts from the stamp.
  const escalated = escalate && time + SKEW_MS >= Date.parse(asking.at) + escalate.afterSeconds * 1000;
  return membersOf(terms.approvers).includes(by) || Boolean(escalated && membersOf(escalate.to).includes(by));
}
