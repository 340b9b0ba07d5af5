import fc from 'fast-check';
import type { Violation } from './oracle/judge.js';
import { type Scenario, scenarios } from './scenario.js';
import { runSchedule, type Verdict } from './schedule.js';

export interface Search {
  readonly seed: number;
  readonly schedules: number;
  /** Stops at the first failure as it is, where otherwise it is made as small as possible. */
  readonly skipShrinking?: boolean;
  /** Passes over the failures that do not match, as `check: problem`. */
  readonly only?: RegExp;
  /** Parts of the scenario that are given and not drawn. */
  readonly given?: Partial<Scenario>;
  onProgress?(schedules: number): void;
}

export interface Findings {
  readonly schedules: number;
  readonly portCalls: number;
  /** In how many schedules each situation came up. */
  readonly coverage: Map<string, number>;
  readonly failure?: { readonly scenario: Scenario; readonly violations: Violation[]; readonly report: string };
}

export function reportOf({ violations, world }: Verdict): string {
  return [
    ...violations.map(({ check, problem }) => `BROKEN ${check}: ${problem}`),
    `Replay: npm run simulate -- --replay '${JSON.stringify(world.scenario)}'`,
    ...world.kernel.trace,
  ].join('\n');
}

export async function explore({ seed, schedules, skipShrinking, only, given, onProgress }: Search): Promise<Findings> {
  const coverage = new Map<string, number>();
  let played = 0;
  let portCalls = 0;
  let failed: Verdict | undefined;
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const verdict = await runSchedule({ ...scenario, ...given });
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
  return { ...findings, failure: { scenario: failed.world.scenario, violations: failed.violations, report } };
}

export { runSchedule };
