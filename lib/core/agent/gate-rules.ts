import * as z from 'zod/mini';
import { DefinitionError, describe } from '../base/errors.js';
import { isObject } from '../base/json.js';
import { checkOptions, expected, type ShapeOf, unchecked } from '../base/options.js';
import { type Budget, checkBudgets } from './budget.js';
import { checkGate, type Gate } from './gate.js';

/** A rule with budgets. Without `gate`, the caller's terms hold. */
export interface BudgetedRule {
  readonly gate?: Gate;
  readonly budgets?: readonly Budget[];
}

/** The stack's terms for the gate runs of one name, whatever their callers ask for. */
export type GateRule = Gate | BudgetedRule;

export type GateRules = ReadonlyMap<string, BudgetedRule>;

/** The key of the rule for every name that has none of its own. */
const ANY_NAME = '*';

const BUDGETED_RULE = z.strictObject({
  gate: unchecked<BudgetedRule['gate']>(),
  budgets: z.optional(z.custom<BudgetedRule['budgets']>(Array.isArray, expected('a list', 'wrap it in [ ]'))),
} satisfies ShapeOf<BudgetedRule>);

function isBudgeted(rule: GateRule): rule is BudgetedRule {
  return isObject(rule) && ('gate' in rule || 'budgets' in rule);
}

function readRule(where: string, name: string, given: GateRule): BudgetedRule {
  // A pattern would match nothing, and so would leave the names that it was meant for on their callers' terms.
  if (name !== ANY_NAME && (name.includes('*') || name !== name.trim() || name === '')) {
    throw new DefinitionError(
      `${where} has the key ${describe(name)}; expected a gate's whole name, or '*' alone; ` +
        "to match many names, test ctx.toolName in a function under '*'",
    );
  }
  const place = `${where}.${name}`;
  const rule = isBudgeted(given) ? given : { gate: given };
  checkOptions(place, BUDGETED_RULE, rule, "put the gate's options inside gate");
  if ('gate' in rule) checkGate(rule.gate as Gate, place);
  checkBudgets(place, rule.budgets ?? []);
  return rule;
}

/** Checks an agent's `gates`, and gives each rule the same shape. */
export function readGateRules(where: string, rules: Readonly<Record<string, GateRule>> = {}): GateRules {
  return new Map(Object.entries(rules).map(([name, rule]) => [name, readRule(`${where}: gates`, name, rule)]));
}

export function ruleFor(rules: GateRules, name: string): BudgetedRule | undefined {
  return rules.get(name) ?? rules.get(ANY_NAME);
}
