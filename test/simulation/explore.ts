import fc from 'fast-check';
import { type BudgetScenario, budgetScenarios } from './budgets/scenario.js';
import { runBudgetSchedule } from './budgets/schedule.js';
import type { Deployment } from './deployment.js';
import type { Violation } from './oracle/judge.js';
import { type OutsideScenario, outsideScenarios } from './outside/scenario.js';
import { runOutsideSchedule } from './outside/schedule.js';
import { type Scenario, scenarios } from './scenario.js';
import { runSchedule, type Verdict } from './schedule.js';

export type AnyScenario = Scenario | BudgetScenario | OutsideScenario;

/** One session with a model; several sessions that share budgets; or outside agents and guards. */
const SCENARIOS = { agent: scenarios, budget: budgetScenarios, outside: outsideScenarios };
export type Kind = keyof typeof SCENARIOS;

export interface Search {
  readonly kind?: Kind;
  readonly seed: number;
  readonly schedules: number;
  /** Stops at the first failure as it is, where otherwise it is made as small as possible. */
  readonly skipShrinking?: boolean;
  /** Passes over the failures that do not match, as `check: problem`. */
  readonly only?: RegExp;
  /** Parts of the scenario that are given and not drawn. */
  readonly given?: Partial<AnyScenario>;
  onProgress?(schedules: number): void;
}

export interface Findings {
  readonly schedules: number;
  readonly portCalls: number;
  /** In how many schedules each situation came up. */
  readonly coverage: Map<string, number>;
  readonly failure?: { readonly scenario: AnyScenario; readonly violations: Violation[]; readonly report: string };
}

export function reportOf({ violations, world }: Verdict<Deployment>): string {
  return [
    ...violations.map(({ check, problem }) => `BROKEN ${check}: ${problem}`),
    `Replay: npm run simulate -- --replay '${JSON.stringify(world.scenario)}'`,
    ...world.kernel.trace,
  ].join('\n');
}

/** Plays a scenario of any kind. */
export function play(scenario: AnyScenario): Promise<Verdict<Deployment>> {
  if ('proposals' in scenario) return runOutsideSchedule(scenario);
  return 'runs' in scenario ? runBudgetSchedule(scenario) : runSchedule(scenario);
}

export async function explore(search: Search): Promise<Findings> {
  const { kind = 'agent', seed, schedules, skipShrinking, only, given, onProgress } = search;
  const drawn: fc.Arbitrary<AnyScenario> = SCENARIOS[kind];
  const coverage = new Map<string, number>();
  let played = 0;
  let portCalls = 0;
  let failed: Verdict<Deployment> | undefined;
  const property = fc.asyncProperty(drawn, async (scenario) => {
    const verdict = await play({ ...scenario, ...given } as AnyScenario);
    portCalls += verdict.world.portCalls;
    for (const situation of verdict.world.kernel.seen) coverage.set(situation, (coverage.get(situation) ?? 0) + 1);
    played += 1;
    onProgress?.(played);
    const holds = !verdict.violations.some(({ check, problem }) => !only || only.test(`${check}: ${problem}`));
    if (!holds) failed = verdict;
    return holds;
  });
  const result = await fc.check(property, { seed, numRuns: schedules, endOnFailure: skipShrinking, unbiased: true });
  const findings = { schedules: result.numRuns, portCalls, coverage };
  if (!result.failed) return findings;
  if (!failed) throw new Error(`Schedule ${result.numRuns} of seed ${seed} threw`, { cause: result.errorInstance });
  const report = `Schedule ${result.numRuns} of seed ${seed} failed.\n${reportOf(failed)}`;
  return {
    ...findings,
    failure: { scenario: failed.world.scenario as AnyScenario, violations: failed.violations, report },
  };
}

export { runBudgetSchedule, runSchedule };
