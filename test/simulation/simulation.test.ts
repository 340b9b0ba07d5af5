import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { explore, reportOf } from './explore.js';
import { FAULTS } from './kernel.js';
import { loadSimulation, patched } from './load.js';
import { MUTANTS } from './mutants.js';
import { type Action, type Scenario, scenarios } from './scenario.js';
import { runSchedule } from './schedule.js';

const FAULTLESS = { seed: 1, faultRate: 0, repeatRate: 0, lossRate: 0, sharing: false };
const STRUCK_PORTS = ['journal write', 'record write', 'record delete', 'mail', 'wake-up', 'start', 'tool effect'];

const SITUATIONS = [
  ...FAULTS.map((fault) => `journal write: ${fault}`),
  ...['ok', 'error', 'denied', 'expired', 'skipped', 'unknown'].map((status) => `result ${status}`),
  ...['complete', 'failed', 'cancelled'].map((status) => `run ${status}`),
  ...['people', 'policy', 'remembered'].map((by) => `cleared by ${by}`),
  ...['people', 'policy', 'repeat'].map((by) => `denied by ${by}`),
  ...['wake-up', 'stream record'].map((what) => `lost ${what}`),
  ...['approval_reminded', 'approval_escalated', 'late_result', 'session_deleted'].map((type) => `event ${type}`),
  ...['already_decided', 'expired', 'cancelled', 'forbidden', 'session_busy'].map((code) => `refused: ${code}`),
  'vote by api',
  'vote by link',
  'outsider voted',
  'excluded requester voted',
  'double click',
  'quorum of two ran',
  'edited call ran',
  'edit voided a vote',
  'edit moved to another group',
  'held call ran',
  'gate approved',
  'sub-agent asked people',
  'skipSummarization',
  'repeatable call ran again',
  'approved call ran, outcome unknown',
  'decided within seconds of the deadline',
  'decision found after the timeout',
  'step run concurrently',
  'step run again later',
  'repeated stream record',
  'needless wake-up',
  'write lost a race',
  'write met itself',
  'lease: sleep',
  'caught into fail',
  'execution aborted',
  'function killed at its deadline',
  "run rescued by its owner's read",
  'clock jump',
];

test('the promises hold in random schedules, and these reach every situation that matters', async () => {
  let unreached = SITUATIONS;
  // Any change to the product reshuffles the schedules, so the rarest situations get more time when they need it.
  for (let seed = 1; seed <= 2 || (unreached.length > 0 && seed <= 20); seed += 1) {
    const { failure, coverage } = await explore({ seed, schedules: 250 });
    if (failure) expect.fail(failure.report);
    unreached = unreached.filter((situation) => !coverage.has(situation));
  }
  expect(unreached).toEqual([]);
});

test('a scenario plays the same way every time', async () => {
  const traceOf = async (scenario: Scenario) =>
    (await runSchedule(scenario)).world.kernel.trace.join('\n').replace(/done [\da-f]+/g, '');

  for (const scenario of fc.sample(scenarios, { seed: 2, numRuns: 15 })) {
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
  test.each(MUTANTS)('the patch that removes $without still applies', async (mutant) => {
    await expect(patched(mutant)).resolves.toContain(mutant.replace);
  });

  test('a broken promise is reported with its seed, a way to replay it and a trace', async () => {
    const mutant = await loadSimulation(MUTANTS.find(({ without }) => without === 'the call_started claim'));

    const { failure } = await mutant.explore({ seed: 1, schedules: 600, only: 'promise 2', skipShrinking: true });

    expect(failure?.report).toMatch(/of seed 1 failed.*BROKEN promise 2: .* ran .*EFFECT.*EFFECT/s);
    const replay = JSON.parse(/--replay '(.*)'/.exec(failure!.report)![1]!);
    expect((await mutant.runSchedule(replay)).violations).toEqual(failure!.violations);
  });
});
