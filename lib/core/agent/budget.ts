import * as z from 'zod/mini';
import { DefinitionError } from '../base/errors.js';
import { callback, checkOptions, expected, NAME, type ShapeOf, unchecked } from '../base/options.js';
import type { ToolContext } from './context.js';
import { type AnyArgs, type GateOptions, readGateAnswer } from './gate.js';

/** A limit on what the calls of one or several tools may add up to, across runs and sessions. */
export interface Budget<Args = AnyArgs> {
  /** Tools that use one name share one total. */
  readonly name: string;
  readonly max: number;
  /** The length of the rolling window. Left out, the total never resets. */
  readonly windowSeconds?: number;
  /** What a call adds to the total. Default 1, which makes the budget a rate limit. */
  amount?(args: Args, ctx: ToolContext): number | Promise<number>;
  /** Keeps one total for each key that this returns, such as `ctx.userId`. Default: one total. */
  per?(args: Args, ctx: ToolContext): string | number | Promise<string | number>;
  /** Who may approve a call that would pass `max`. Left out, such a call is denied. */
  readonly over?: GateOptions;
}

const MAX_ERROR = expected('a number from 0');
const WINDOW_ERROR = expected('seconds above 0', 'correct it, or leave it out for a total that never resets');

const BUDGET = z.strictObject(
  {
    name: NAME,
    max: z.number(MAX_ERROR).check(z.gte(0, MAX_ERROR)),
    windowSeconds: z.optional(z.number(WINDOW_ERROR).check(z.gt(0, WINDOW_ERROR))),
    amount: z.optional(callback<Budget['amount']>(expected("a function of the call's arguments"))),
    per: z.optional(callback<Budget['per']>(expected('a function that returns a key'))),
    over: unchecked<Budget['over']>(),
  } satisfies ShapeOf<Budget>,
  expected('{ name, max }'),
);

export function checkBudgets(where: string, budgets: readonly Budget[]): void {
  for (const [index, budget] of budgets.entries()) {
    const place = `${where}: budgets[${index}]`;
    checkOptions(place, BUDGET, budget);
    if (budgets.findIndex(({ name }) => name === budget.name) < index) {
      throw new DefinitionError(`${where} lists the budget "${budget.name}" twice; expected it once; rename one`);
    }
    if (budget.over !== undefined && readGateAnswer(budget.over, `${place}.over`).kind !== 'ask') {
      throw new DefinitionError(
        `${place}.over asks nobody; expected gate options such as { approvers: 'finance' }; ` +
          'leave it out to deny a call that passes the limit',
      );
    }
  }
}

/** What tools must agree on to share a total. Each may have its own `amount` and `over`. */
function sharedTermsOf({ max, windowSeconds, per }: Budget): string {
  return `max ${max}, ${windowSeconds === undefined ? 'no window' : `windowSeconds ${windowSeconds}`} and ${per ? 'a' : 'no'} per`;
}

export function checkBudgetsAgree(tools: readonly { name: string; budgets?: readonly Budget[] }[]): void {
  const firstUse = new Map<string, { tool: string; terms: string }>();
  for (const { name: tool, budgets = [] } of tools) {
    for (const budget of budgets) {
      const terms = sharedTermsOf(budget);
      const first = firstUse.get(budget.name) ?? { tool, terms };
      firstUse.set(budget.name, first);
      if (first.terms === terms) continue;
      throw new DefinitionError(
        `The budget "${budget.name}" has ${first.terms} in tool "${first.tool}", but ${terms} in tool "${tool}"; ` +
          'expected the same in both, since they share one total; define it once and use it in both, or rename one',
      );
    }
  }
}
