import type { Budget } from '../core/agent/budget.js';
import { DefinitionError, describe } from '../core/base/errors.js';
import {
  applyToTotal,
  type BudgetTotal,
  EMPTY_TOTAL,
  fitsBudget,
  secondFor,
  spentOf,
} from '../core/journal/budget-total.js';
import { type HookInput, runHook } from './hooks.js';

/* Budgets kept in memory, with the arithmetic of the real ones. */

/** What a call adds to one budget. `amount` or `key` is absent if its function failed or read something unrecorded. */
export interface Measurement {
  readonly budget: Budget;
  readonly amount?: number;
  readonly key?: string;
  readonly problem?: { readonly kind: 'unknown' | 'failed'; readonly why: string };
}

export async function measure(budget: Budget, input: HookInput): Promise<Measurement> {
  const what = `the budget "${budget.name}"`;
  const amount = await runHook(what, input, async (args, ctx) => {
    const value = budget.amount ? await budget.amount(args, ctx) : 1;
    if (Number.isFinite(value) && value >= 0) return value;
    throw new DefinitionError(`amount returned ${describe(value)}; expected a finite number from 0`);
  });
  const key = await runHook(what, input, async (args, ctx) => {
    const value = budget.per ? await budget.per(args, ctx) : '';
    if (typeof value === 'string' || Number.isFinite(value)) return String(value);
    throw new DefinitionError(`per returned ${describe(value)}; expected text or a number`);
  });
  const problems = [amount, key].filter((each) => each.kind !== 'value');
  return {
    budget,
    amount: amount.kind === 'value' ? amount.value : undefined,
    key: key.kind === 'value' ? key.value : undefined,
    problem: problems.find(({ kind }) => kind === 'failed') ?? problems[0],
  };
}

/** A `spent` total sums amounts. An `unmeasured` one counts the calls whose amount or key is not known. */
function totalName(kind: 'spent' | 'unmeasured', budget: Budget, key: string | undefined): string {
  return JSON.stringify([kind, budget.name, key]);
}

export class SimulatedBudgets {
  private readonly totals = new Map<string, BudgetTotal>();

  /** `undefined` if that depends on an amount or a key that is not known. */
  fits({ budget, amount, key }: Measurement, now: number): boolean | undefined {
    if (amount === undefined || key === undefined) return undefined;
    const read = (name: string): ReturnType<typeof spentOf> =>
      spentOf(this.totals.get(name) ?? EMPTY_TOTAL, budget.windowSeconds, now);
    if (!fitsBudget(read(totalName('spent', budget, key)), amount, budget.max)) return false;
    const isInDoubt = [key, undefined].some((each) => read(totalName('unmeasured', budget, each)).gt(0));
    return isInDoubt && amount > 0 ? undefined : true;
  }

  /** Adds a call to its total, and returns the function that gives it back. */
  spend({ budget, amount, key }: Measurement, now: number): (now: number) => void {
    const isMeasured = amount === 0 || (amount !== undefined && key !== undefined);
    const name = totalName(isMeasured ? 'spent' : 'unmeasured', budget, key);
    const read = (): BudgetTotal => this.totals.get(name) ?? EMPTY_TOTAL;
    const change = { reservation: '', amount: isMeasured ? amount : 1, window_seconds: budget.windowSeconds };
    const second = secondFor(read(), now);
    this.totals.set(name, applyToTotal(read(), { ...change, type: 'budget_reserved', to: second }, now));
    return (later) => {
      this.totals.set(name, applyToTotal(read(), { ...change, type: 'budget_given_back', from: second }, later));
    };
  }
}
