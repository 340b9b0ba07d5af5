import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { COMMON_BUDGET_SITUATIONS } from './budgets/coverage.js';
import { budgetScenarios } from './budgets/scenario.js';
import { COMMON_SITUATIONS } from './coverage.js';
import { FAULTS } from './kernel.js';
import { findDeclarations, loadSimulation } from './load.js';
import { MUTANTS, REPLACED } from './mutants.js';
import { COMMON_OUTSIDE_SITUATIONS } from './outside/coverage.js';
import { outsideScenarios } from './outside/scenario.js';
import { type Action, type Scenario, scenarios } from './scenario.js';

// Throws if a mutant names a function that is gone.
const { explore, play, reportOf, runSchedule, replacing } = await loadSimulation(REPLACED);

const FAULTLESS = { seed: 1, faultRate: 0, repeatRate: 0, lossRate: 0, sharing: false };
const STRUCK_PORTS = ['journal write', 'record write', 'record delete', 'mail', 'wake-up', 'start', 'tool effect'];

test.each([
  { kind: 'agent', situations: COMMON_SITUATIONS },
  { kind: 'budget', situations: COMMON_BUDGET_SITUATIONS },
  { kind: 'outside', situations: COMMON_OUTSIDE_SITUATIONS },
] as const)(
  'the promises hold in random $kind schedules, and these reach every common situation',
  async ({ kind, situations }) => {
    let unreached = situations;
    // Any change to the product reshuffles the schedules, so the rarest situations get more time when they need it.
    for (let seed = 1; seed <= 2 || (unreached.length > 0 && seed <= 30); seed += 1) {
      const { failure, coverage } = await explore({ kind, seed, schedules: 100 });
      if (failure) expect.fail(failure.report);
      unreached = unreached.filter((situation) => !coverage.has(situation));
    }
    expect(unreached).toEqual([]);
  },
);

test('a scenario plays the same way every time', async () => {
  const traceOf = async (scenario) => (await play(scenario)).world.kernel.trace.join('\n').replace(/[\da-f]{24,}/g, '');

  for (const scenario of fc.sample(fc.oneof(scenarios, budgetScenarios, outsideScenarios), { seed: 2, numRuns: 24 })) {
    expect(await traceOf(scenario)).toBe(await traceOf(scenario));
  }
});

test('a payment that a policy cleared and that then hung is not repeated until a warned person says so', async () => {
  const { world, violations } = await runSchedule({
    ...FAULTLESS,
    replies: [[{ tool: 'pay', amount: 10, does: 'hang' }], 'same again'],
    actions: [],
  });

  expect(violations).toEqual([]);
  expect(world.kernel.seen).toContain('warned of a repeat');
  expect(world.effects).toHaveLength(1);
});

describe('one fault at each port call in turn', () => {
  const approval: Action = { kind: 'click', approved: true, when: 'quiet' };
  const payment = (...actions: Action[]): Scenario => ({
    ...FAULTLESS,
    replies: [[{ tool: 'pay', amount: 30, does: 'return' }]],
    actions,
  });

  async function sweep(story: Scenario, fault: (typeof FAULTS)[number]) {
    const { world } = await runSchedule(story);
    expect(world.effects).toHaveLength(1);
    const reports = [];
    const seen = [];
    for (let call = 0; call < world.portCalls; call += 1) {
      const verdict = await runSchedule({ ...story, strike: { call, fault } });
      seen.push(...verdict.world.kernel.seen);
      if (verdict.violations.length > 0) reports.push(reportOf(verdict));
    }
    if (reports.length > 0) expect.fail(reports.join('\n\n'));
    expect(seen).toEqual(expect.arrayContaining(STRUCK_PORTS.map((port) => `${port}: ${fault}`)));
  }

  test.each(FAULTS)('an approved payment: %s', (fault) => sweep(payment(approval), fault));

  // Deleting frees the places in the journal, so a write that would have lost the race succeeds.
  test('a step that stalls while its run is cancelled and its session deleted starts no call and leaves nothing', () =>
    sweep(payment(approval, { kind: 'cancel and delete', when: 'quiet' }), 'stalls'));
});

describe('mutants', () => {
  test('a name that the product does not declare is an error', async () => {
    await expect(findDeclarations(['Cursor.gone'])).rejects.toThrow('"Cursor.gone" is declared in no file');
  });

  test('a name that the product declares twice is an error', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'mutants-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    for (const file of ['a.ts', 'b.ts']) await writeFile(join(folder, file), 'function twice() {}');

    await expect(findDeclarations(['twice'], folder)).rejects.toThrow(/in \S*a\.ts and \S*b\.ts; expected exactly one/);
  });

  test('a broken promise is reported with its seed, a way to replay it and a trace', async () => {
    const { replace, caughtBy } = MUTANTS.find(({ without }) => without === 'the call_started claim')!;

    const search = { seed: 1, schedules: 600, only: caughtBy, skipShrinking: true };
    const { failure } = await replacing(replace, () => explore(search));

    expect(failure?.report).toMatch(/of seed 1 failed.*BROKEN promise 2: .* ran .*EFFECT.*EFFECT/s);
    const replay = JSON.parse(/--replay '(.*)'/.exec(failure!.report)![1]!);
    expect((await replacing(replace, () => runSchedule(replay))).violations).toEqual(failure!.violations);
    expect((await runSchedule(replay)).violations).toEqual([]);
  });
});
