import type { Budget } from '../../core/agent/budget.js';
import type { GateOptions } from '../../core/agent/gate.js';
import { sha256 } from '../../core/base/hash.js';
import { randomId } from '../../core/base/ids.js';
import { canonicalJson, sameJson } from '../../core/base/json.js';
import type { BudgetUse, CallResult, Reservation } from '../../core/journal/events.js';
import type { CallApproval } from '../../core/journal/request.js';
import { approvalsOf, type Call, unusedReservations } from '../../core/journal/run.js';
import { giveBack, readBudget, reserve } from '../store/budget-journal.js';
import { measure } from './hooks.js';
import type { CallWatch, ParsedCall, StepContext } from './step-context.js';

/* What a call would add to its tool's budgets, and the reserving of it. */

/** One budget as it stands for one call. */
export interface Charge {
  readonly use: BudgetUse;
  /** The `seq` of the budget's last entry when it was read. */
  readonly head: number;
  /** People have approved that this very amount passes the limit. */
  readonly mayExceed: boolean;
  /** The amount does not fit, and nobody has approved that. */
  readonly isOver: boolean;
  /** Who may approve an excess. */
  readonly over?: GateOptions;
}

/** The approvals that were given for the call as it now is: since its last edit, and for the same facts. */
export function currentApprovals(call: Call): CallApproval[] {
  const all = approvalsOf(call);
  const sinceEdit = all.slice(
    Math.max(
      0,
      all.findLastIndex(({ edits }) => edits.length > 0),
    ),
  );
  return sinceEdit.filter(
    ({ status, asked }) => status === 'approved' && sameJson(asked.facts, call.approval?.asked.facts),
  );
}

/** Only an approval whose request showed this excess counts. */
function isExcessApproved(approvals: readonly CallApproval[], key: string, amount: number): boolean {
  return approvals.some(({ asked }) =>
    asked.budgets?.some((use) => use.excess && use.key === key && use.asked === amount),
  );
}

function isSameCharge(reservation: Reservation, key: string, amount: number): boolean {
  return reservation.key === key && reservation.amount === amount;
}

async function chargeFor(
  step: StepContext,
  parsedCall: ParsedCall,
  budget: Budget,
  approvals: readonly CallApproval[],
): Promise<Charge | undefined> {
  const measured = await measure(step, parsedCall, budget);
  if (!measured) return undefined;
  const { name, max, windowSeconds, over } = budget;
  const { amount } = measured;
  // A key can be an account number or a person, so only its hash is stored.
  const key = sha256(canonicalJson([name, measured.key]));
  const { spent, head, fits } = await readBudget(step.services, key, windowSeconds);
  const mayExceed = isExcessApproved(approvals, key, amount);
  // If an earlier attempt at this step has reserved the amount, `spent` holds it already. Reserving finds out.
  const isUnderWay = parsedCall.call.reserving?.some((reservation) => isSameCharge(reservation, key, amount));
  const use = { name, key, spent, asked: amount, max, window_seconds: windowSeconds };
  return { use, head, mayExceed, isOver: !fits(amount, max) && !mayExceed && !isUnderWay, over };
}

/** Reads the call's budgets and reserves nothing. Returns a denial if one cannot be measured, or is a hard limit. */
export async function lookAtBudgets(
  step: StepContext,
  parsedCall: ParsedCall,
  approvals: readonly CallApproval[],
): Promise<Charge[] | CallResult> {
  const { tool } = parsedCall;
  const charges: Charge[] = [];
  for (const budget of tool.budgets ?? []) {
    const charge = await chargeFor(step, parsedCall, budget, approvals);
    if (charge && (!charge.isOver || charge.over)) {
      charges.push(charge);
      continue;
    }
    const reason = charge
      ? `${tool.name} would pass the limit of the budget "${budget.name}"`
      : `The budget "${budget.name}" of ${tool.name} could not be applied; the operator's log says why`;
    return { status: 'denied', reason, denied_by: 'policy', budget: budget.name };
  }
  return charges;
}

/**
 * Notes in the session what is about to be reserved, so that every attempt at this step reserves under the same ids.
 * Returns `undefined` if another attempt has moved the call on.
 */
async function noteReservations(
  step: StepContext,
  call: Call,
  charges: readonly Charge[],
  isUnchanged: CallWatch,
): Promise<readonly Reservation[] | undefined> {
  const { reserving } = call;
  const isNoted = charges.every(({ use }) => reserving?.some((each) => isSameCharge(each, use.key, use.asked)));
  if (isNoted && reserving?.length === charges.length) return isUnchanged() ? reserving : undefined;
  const reservations = charges.map(
    ({ use, head, mayExceed }): Reservation => ({
      id: randomId(),
      budget: use.name,
      key: use.key,
      amount: use.asked,
      max: use.max,
      window_seconds: use.window_seconds,
      may_exceed: mayExceed || undefined,
      after: head,
    }),
  );
  return (await storeReserving(step, call, reservations, isUnchanged)) ? reservations : undefined;
}

async function storeReserving(
  { journal, run }: StepContext,
  call: Call,
  reservations: readonly Reservation[],
  isUnchanged: () => boolean,
): Promise<boolean> {
  const event = { type: 'call_reserving', run: run.seq, call: call.id, name: call.name, reservations } as const;
  return (await journal.commit(() => (isUnchanged() ? event : undefined))) !== undefined;
}

export interface Reserved {
  readonly reservations: readonly Reservation[];
  /** After this time the call may not be claimed on these reservations. */
  readonly claimBy: number;
}

/** Reserves all of them, or stops at the first that does not fit. */
export async function reserveAll(
  step: StepContext,
  reservations: readonly Reservation[],
): Promise<Reserved | undefined> {
  let claimBy = Number.POSITIVE_INFINITY;
  for (const reservation of reservations) {
    const time = await reserve(step.services, reservation);
    if (time === undefined) return undefined;
    claimBy = Math.min(claimBy, time);
  }
  return { reservations, claimBy };
}

/** Reserves a call's charges just before its claim. `undefined` means that the call has to be planned again. */
export async function reserveCharges(
  step: StepContext,
  call: Call,
  charges: readonly Charge[],
  isUnchanged: CallWatch,
): Promise<Reserved | undefined> {
  const reservations = await noteReservations(step, call, charges, isUnchanged);
  if (!reservations) return undefined;
  const reserved = await reserveAll(step, reservations);
  // Another call took the room since the look. Withdrawing the note lets what was reserved so far be given back.
  if (!reserved) await storeReserving(step, call, [], () => isUnchanged(reservations));
  return reserved;
}

/** Gives back what was reserved for a call and can no longer pay for an effect. Safe to repeat. */
export function giveBackUnused({ services }: StepContext, call: Call): Promise<void> {
  return giveBack(services, unusedReservations(call));
}
