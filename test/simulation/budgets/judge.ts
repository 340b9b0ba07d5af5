import { isDeepStrictEqual } from 'node:util';
import { membersOf, REQUESTER } from '../company.js';
import type { Violation } from '../oracle/judge.js';
import { type BudgetName, LIMITS, type Limit, TOOLS, type ToolRules } from './company.js';
import { noteSituations } from './coverage.js';
import { type Call, callsIn } from './history.js';
import type { BudgetWorld, Effect } from './world.js';

/** How long past its window an amount may count: a minute to claim, clock skew twice over, and rounding. */
const MOST_SLACK_MS = 71_000;
/** With no faults, a decision follows the read that it rests on within this time. */
const DECISION_MS = 1_000;

/** One effect as one budget should count it. */
export interface Spending {
  readonly call: Call;
  readonly budget: BudgetName;
  /** The budget, and the account if it keeps a total for each. */
  readonly total: string;
  readonly cents: number;
  readonly time: number;
  readonly isExcessApproved: boolean;
}

interface History {
  readonly world: BudgetWorld;
  readonly calls: Call[];
  readonly spendings: Spending[];
}

function centsOf(amount: number): number {
  return Math.round(amount * 100);
}

function sumOf(amounts: Iterable<number>): number {
  return [...amounts].reduce((sum, amount) => sum + amount, 0);
}

function totalOf(budget: string, account: string): string {
  const { perAccount }: Limit = LIMITS[budget as BudgetName];
  return perAccount ? `${budget} of ${account}` : budget;
}

function windowMsOf({ windowSeconds = Number.POSITIVE_INFINITY }: Limit): number {
  return windowSeconds * 1000;
}

/** Whether enough of the right people said yes while they were shown these arguments, and this amount as an excess. */
function isExcessApproved({ approvals }: BudgetWorld, effect: Effect, budget: BudgetName, amount: number): boolean {
  const over = (TOOLS[effect.tool] as ToolRules).budgets[budget]!;
  if (over === 'hard') return false;
  const informed = approvals.filter(
    ({ person, runId, shown, time }) =>
      runId === effect.runId &&
      time <= effect.time &&
      membersOf(over.approvers).includes(person) &&
      isDeepStrictEqual({ ...shown.args }, { ...effect.args }) &&
      shown.budgets?.some(({ name, asked, excess }) => excess && name === budget && asked === amount),
  );
  return new Set(informed.map(({ person }) => person)).size >= (over.quorum ?? 1);
}

/** The promise ends where a person wrongly finds that an effect which has already happened did not. */
function countedEffects({ effects, dismissal }: Call): Effect[] {
  return effects.filter(({ time }) => !dismissal || dismissal.time < time);
}

function spendingsOf(world: BudgetWorld, call: Call): Spending[] {
  return countedEffects(call).flatMap((effect) =>
    (Object.keys(TOOLS[effect.tool].budgets) as BudgetName[]).map((budget) => {
      const amount = (LIMITS[budget] as Limit).countsCalls ? 1 : effect.cost;
      return {
        call,
        budget,
        total: totalOf(budget, effect.args.account),
        cents: centsOf(amount),
        time: call.claims.findLast(({ task }) => task === effect.task)?.time ?? effect.time,
        isExcessApproved: isExcessApproved(world, effect, budget, amount),
      };
    }),
  );
}

/**
 * Adds up the window that ends at each call which has no approved excess. An approved excess counts against the calls
 * that were proposed after it ran. A call that was started again counts once in each window that holds an attempt.
 */
function* neverOverspent({ spendings }: History) {
  for (const last of spendings.filter(({ isExcessApproved }) => !isExcessApproved)) {
    const limit: Limit = LIMITS[last.budget];
    const inWindow = spendings
      .filter(({ total, time }) => total === last.total && time <= last.time && time > last.time - windowMsOf(limit))
      .filter(({ isExcessApproved, time }) => !isExcessApproved || time < last.call.proposedTime);
    const byCall = new Map(inWindow.map(({ call, cents }) => [call, cents]));
    const spent = sumOf(byCall.values());
    if (spent <= centsOf(limit.max)) continue;
    const refs = [...byCall.keys()].map(({ ref }) => ref).join(' and ');
    yield `Calls ${refs} spent ${spent / 100} of ${last.total}, and nobody approved an excess for ${last.call.tool} ${last.call.ref}`;
  }
}

function* reservedAndGivenBackOnce({ calls }: History) {
  for (const call of calls) {
    const claimed = new Set(call.claims.flatMap(({ reservations }) => reservations.map(({ id }) => id)));
    if (claimed.size > Object.keys(TOOLS[call.tool].budgets).length) {
      yield `Call ${call.ref} was claimed on ${claimed.size} reservations`;
    }
    for (const { id, budget, writes } of call.reservations) {
      // An entry that has a `from` moves an amount, and adds none.
      const added = writes.filter(({ entry }) => entry.type === 'budget_reserved' && entry.from === undefined).length;
      const givenBack = writes.filter(({ entry }) => entry.type === 'budget_given_back').length;
      if (added > 1) yield `Call ${call.ref} was reserved ${added} times in ${budget}`;
      if (givenBack > 1) yield `Call ${call.ref} was given back ${givenBack} times to ${budget}`;
      if (givenBack > 0 && claimed.has(id) && countedEffects(call).length > 0) {
        yield `Call ${call.ref} took effect, and was given back to ${budget}`;
      }
    }
  }
}

function* dismissedOnlyBeyondDoubt({ calls }: History) {
  for (const { ref, dismissal, effects, lateSuccessTime = Number.POSITIVE_INFINITY } of calls) {
    if (!dismissal) continue;
    const found = `Call ${ref} was found to have had no effect`;
    if (dismissal.by === REQUESTER) yield `${found} by its requester`;
    if (lateSuccessTime < dismissal.time) yield `${found} after it had reported success`;
    if (effects.some(({ time }) => time > dismissal.time)) yield `${found} while its tool was still running`;
  }
}

/** The most that other calls can have held of a total at about `time`. */
function heldAt(calls: readonly Call[], except: Call, budget: string, time: number): number {
  const lasts = windowMsOf(LIMITS[budget as BudgetName]) + MOST_SLACK_MS;
  const held = calls
    .filter((call) => call !== except && totalOf(budget, call.args.account) === totalOf(budget, except.args.account))
    .flatMap(({ reservations }) => reservations)
    .filter((reservation) => reservation.budget === budget)
    .filter(({ writes }) =>
      writes.some(({ entry, time: from }, index) => {
        const until = Math.min(writes[index + 1]?.time ?? Number.POSITIVE_INFINITY, from + lasts);
        return entry.type !== 'budget_given_back' && from <= time && time < until + DECISION_MS;
      }),
    );
  return sumOf(held.map(({ amount }) => centsOf(amount)));
}

/** With no faults, only a call that may have had an effect keeps its amount, and no call that fits is held up. */
function* nothingWasted({ world, calls }: History) {
  if (world.scenario.faultRate > 0 || world.scenario.strike || world.lost || world.disturbedUntil > 0) return;
  world.kernel.seen.add('no faults');
  for (const call of calls) {
    const { ref, result, effects, dismissal } = call;
    const mayHaveActed =
      effects.length > 0 || (['ok', 'unknown', 'unreported'].includes(result?.status ?? '') && !dismissal);
    const claimed = call.claims[0]?.reservations ?? [];
    for (const { id, budget, writes } of call.reservations) {
      const isHeld = writes.length > 0 && writes.at(-1)!.entry.type !== 'budget_given_back';
      const isNeeded = mayHaveActed && claimed.some((each) => each.id === id);
      if (isHeld && !isNeeded) yield `Call ${ref} keeps an amount of ${budget} that paid for no effect`;
    }
    const fits = (budget: string, amount: number, time: number): boolean =>
      heldAt(calls, call, budget, time) + centsOf(amount) <= centsOf(LIMITS[budget as BudgetName].max);
    if (result?.budget && fits(result.budget, call.args.amount, result.time)) {
      yield `Call ${ref} was denied, though it fitted ${result.budget}`;
    }
    for (const { sessionId, event, time } of world.store.written) {
      const isOwn = event.type === 'approval_requested' && sessionId === call.sessionId;
      const asked = isOwn ? event.calls.find(({ id }) => id === call.id) : undefined;
      const needless = asked?.budgets?.find(({ excess, name, asked }) => excess && fits(name, asked, time));
      if (needless) yield `Call ${ref} was shown as an excess, though it fitted ${needless.name}`;
    }
  }
}

const CHECKS: Record<string, (history: History) => Iterable<string>> = {
  'promise 7': neverOverspent,
  reservations: reservedAndGivenBackOnce,
  resolving: dismissedOnlyBeyondDoubt,
  waste: nothingWasted,
  'no error of its own': ({ world }) => world.surprises,
};

export function judge(world: BudgetWorld, rested: boolean): Violation[] {
  if (!rested) return [{ check: 'promise 6', problem: 'The schedule never came to rest' }];
  const calls = callsIn(world);
  const spendings = calls.flatMap((call) => spendingsOf(world, call));
  noteSituations(world, calls, spendings);
  return Object.entries(CHECKS).flatMap(([check, find]) =>
    [...find({ world, calls, spendings })].map((problem) => ({ check, problem })),
  );
}
