import fc from 'fast-check';
import { each, type Hazards, type Weights, weighted } from '../scenario.js';
import type { ToolName } from './company.js';

/* What fast-check draws and shrinks for a schedule in which several sessions share budgets. */

export const BEHAVIOURS = [
  'return',
  'throw',
  'throw late',
  'lose the answer',
  'lose the request',
  'hang',
  'act and hang',
  'act slowly',
  'act late',
] as const;
export type Behaviour = (typeof BEHAVIOURS)[number];

export interface PlannedCall {
  readonly tool: ToolName;
  readonly amount: number;
  readonly account: string;
  readonly does: Behaviour;
}

export type Deed =
  | 'prompt'
  | 'approve'
  | 'deny'
  | 'edit the amount'
  | 'edit the memo'
  | 'move the rate'
  | 'resolve'
  | 'resolve carelessly'
  | 'resolve as the requester'
  | 'cancel'
  | 'cancel and delete'
  | 'abort'
  | 'outage'
  | 'jump';

export interface Action {
  readonly deed: Deed;
  /**
   * A number is so many turns after the deed before. `reserved` is just after the next reservation, and `window` is
   * about when the last reservation stops counting.
   */
  readonly when: number | 'quiet' | 'later' | 'reserved' | 'window';
}

export interface BudgetScenario extends Hazards {
  /** The calls of each run, which has a session of its own. Each `prompt` starts the next run. */
  readonly runs: readonly (readonly PlannedCall[])[];
  /** How many runs start together, before the first action. */
  readonly together: number;
  readonly actions: readonly Action[];
  /** How many entries each budget's journal begins with. Entry 33 is the first that carries a total worth reading. */
  readonly history: number;
}

interface Mix {
  readonly tools: Weights<ToolName>;
  readonly behaviours: Weights<Behaviour>;
  readonly actions: Weights<Action>;
  readonly together: readonly number[];
  readonly fewestActions: number;
}

function doing(weight: number, deeds: Deed[], ...timings: Action['when'][]): Weights<Action> {
  return deeds.flatMap((deed) => timings.map((when) => [weight, { deed, when }] as const));
}

/** Sessions race for the last of an allowance, and are stopped while they do. */
const RACES: Mix = {
  tools: each(1, 'pay', 'sync', 'split'),
  behaviours: [[8, 'return'], [4, 'throw'], ...each(1, 'lose the answer', 'act and hang')],
  actions: [
    ...doing(3, ['prompt'], 0, 10, 'quiet'),
    ...doing(1, ['cancel', 'cancel and delete', 'abort', 'outage', 'jump'], 25, 'reserved'),
  ],
  together: [2],
  fewestActions: 0,
};

/** Calls are held up between their reservation and their claim, and others come as the window moves on. */
const WINDOWS: Mix = {
  ...RACES,
  tools: each(1, 'pay', 'sync'),
  actions: [...doing(4, ['prompt'], 'window'), ...doing(2, ['jump'], 'reserved'), ...doing(1, ['prompt'], 'later')],
  together: [1],
  fewestActions: 2,
};

const EXCESSES: Mix = {
  tools: [...each(2, 'refund', 'wire', 'convert'), ...each(1, 'grant', 'tip')],
  behaviours: [[12, 'return'], ...each(1, 'throw', 'lose the answer')],
  actions: [
    ...doing(20, ['approve'], 'quiet'),
    ...doing(3, ['edit the amount', 'edit the memo', 'move the rate'], 'quiet'),
    ...doing(2, ['approve'], 5),
    ...doing(1, ['prompt', 'deny', 'cancel'], 'quiet'),
    ...doing(1, ['cancel', 'jump'], 'reserved'),
  ],
  together: [1, 2, 2],
  fewestActions: 3,
};

const UNKNOWN_OUTCOMES: Mix = {
  tools: each(1, 'pay', 'sync', 'split'),
  behaviours: each(1, ...BEHAVIOURS),
  actions: [
    ...doing(3, ['resolve'], 'quiet', 'later'),
    ...doing(2, ['resolve carelessly', 'resolve as the requester', 'prompt'], 'later'),
    ...doing(1, ['cancel', 'cancel and delete', 'prompt'], 'quiet'),
    ...doing(1, ['cancel'], 'later'),
  ],
  together: [1],
  fewestActions: 3,
};

function scenariosOf(mix: Mix): fc.Arbitrary<BudgetScenario> {
  const call = fc.record({
    tool: weighted(mix.tools),
    // 40.1 and 59.9 fill a budget exactly.
    amount: weighted([[4, 59.9], [2, 40.1], ...each(1, 30, 100, 110)]),
    account: weighted([[7, 'a'], ...each(1, 'b')]),
    does: weighted(mix.behaviours),
  });
  const calls = fc.oneof({ weight: 3, arbitrary: fc.tuple(call) }, { weight: 1, arbitrary: fc.tuple(call, call) });
  return fc.record({
    seed: fc.noShrink(fc.noBias(fc.integer())),
    runs: fc.array(calls, { minLength: 2, maxLength: 3 }),
    together: fc.constantFrom(...mix.together),
    actions: fc.array(weighted(mix.actions), { minLength: mix.fewestActions, maxLength: mix.fewestActions + 2 }),
    history: weighted([[14, 0], ...each(1, 30, 31)]),
    faultRate: fc.constantFrom(0, 0.02, 0.05, 0.12),
    repeatRate: fc.constantFrom(0, 0, 0.1, 0.4),
    lossRate: fc.constantFrom(0, 0, 0, 0.4),
    sharing: fc.constantFrom(false, false, false, true),
  });
}

export const budgetScenarios: fc.Arbitrary<BudgetScenario> = fc.oneof(
  ...[RACES, WINDOWS, EXCESSES, UNKNOWN_OUTCOMES].map(scenariosOf),
);
