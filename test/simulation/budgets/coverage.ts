import { FAULTS } from '../kernel.js';
import type { Call } from './history.js';
import type { Spending } from './judge.js';
import type { BudgetWorld } from './world.js';

/* What the budget schedules have to reach. Checks that hold would otherwise say nothing. */

/** A few hundred schedules reach all of these. */
export const COMMON_BUDGET_SITUATIONS = [
  ...['budget_reserved', 'budget_given_back', 'budget_kept'].map((type) => `entry ${type}`),
  ...['error', 'unknown'].map((status) => `given back after result ${status}`),
  'budget write lost a race',
  'denied by a hard limit',
  'approved excess ran',
  'reservation renewed',
  'window moved on',
  'no faults',
  'step run concurrently',
  'clock jump',
];

/** A long run has to reach all of these. */
export const BUDGET_SITUATIONS = [
  ...COMMON_BUDGET_SITUATIONS,
  ...FAULTS.flatMap((fault) => [`budget read: ${fault}`, `budget write: ${fault}`]),
  ...['tip', 'refund', 'wire', 'grant', 'convert'].map((tool) => `approved excess ran: ${tool}`),
  ...['denied', 'skipped'].map((status) => `given back after result ${status}`),
  ...['may_be_running', 'succeeded_late', 'forbidden'].map((code) => `refused: ${code}`),
  'edited call ran',
  'call started again',
  'budget filled exactly',
  'total carried by an entry',
  'resolved after a deletion',
];

export function noteSituations({ kernel, store }: BudgetWorld, calls: Call[], spendings: Spending[]): void {
  const note = (situation: string, isReached: unknown) => isReached && kernel.seen.add(situation);
  for (const { entry } of store.budgetWrites) {
    note(`entry ${entry.type}`, true);
    note('reservation renewed', entry.type === 'budget_reserved' && entry.from);
    note('total carried by an entry', entry.before?.sums.length);
  }
  for (const { result, reservations, claims, effects, dismissal } of calls) {
    const writes = reservations.flatMap((reservation) => reservation.writes);
    note(`given back after result ${result?.status}`, writes.at(-1)?.entry.type === 'budget_given_back');
    note('denied by a hard limit', result?.budget);
    note('call started again', claims.length > 1);
    note('edited call ran', effects[0]?.args.memo);
    note('resolved after a deletion', dismissal?.inLog);
  }
  for (const { call, isExcessApproved } of spendings) {
    note('approved excess ran', isExcessApproved);
    note(`approved excess ran: ${call.tool}`, isExcessApproved);
  }
  const rolling = spendings.filter(({ budget, isExcessApproved }) => budget === 'rolling' && !isExcessApproved);
  const cents = [...new Map(rolling.map(({ call, cents }) => [call, cents])).values()];
  const spent = cents.reduce((sum, each) => sum + each, 0);
  note('window moved on', spent > 10_000);
  note('budget filled exactly', spent === 10_000 && cents.length > 1);
}
