import { parseArgs } from 'node:util';
import { BUDGET_SITUATIONS } from './budgets/coverage.js';
import { LONG_RUN, SITUATIONS } from './coverage.js';
import { loadSimulation } from './load.js';
import { OUTSIDE_SITUATIONS } from './outside/coverage.js';

const { values } = parseArgs({
  options: {
    schedules: { type: 'string', default: '100000' },
    seed: { type: 'string', default: '1' },
    budgets: { type: 'boolean', default: false },
    outside: { type: 'boolean', default: false },
    replay: { type: 'string' },
  },
});
const schedules = Number(values.schedules);
const kind = values.outside ? 'outside' : values.budgets ? 'budget' : 'agent';
const seed = Number(values.seed);
if (!Number.isInteger(schedules) || schedules < 1 || !Number.isInteger(seed)) {
  throw new Error(`Received --schedules ${values.schedules} --seed ${values.seed}; expected whole numbers`);
}
const { explore, play, reportOf } = await loadSimulation();
const elapsed = () =>
  `${Math.round(performance.now() / 1000)} s (${Math.round(process.cpuUsage().user / 1e6)} s of CPU)`;

if (values.replay) {
  const verdict = await play(JSON.parse(values.replay));
  console.log(reportOf(verdict));
  process.exitCode = verdict.violations.length > 0 ? 1 : 0;
} else {
  const onProgress = (count: number) => count % 5_000 === 0 && console.log(`${count} schedules, ${elapsed()}`);
  const findings = await explore({ kind, seed, schedules, onProgress });
  for (const [situation, count] of [...findings.coverage].sort()) console.log(`${count}\t${situation}`);
  const total = `${findings.schedules} ${kind} schedules of seed ${seed}, ${findings.portCalls} port calls, in ${elapsed()}`;
  console.log(findings.failure?.report ?? `Every check held: ${total}`);
  const situations = { agent: SITUATIONS, budget: BUDGET_SITUATIONS, outside: OUTSIDE_SITUATIONS }[kind];
  const unreached = findings.schedules < LONG_RUN ? [] : situations.filter((each) => !findings.coverage.has(each));
  if (unreached.length > 0) console.log(`NEVER REACHED: ${unreached.join('; ')}`);
  process.exitCode = findings.failure || unreached.length > 0 ? 1 : 0;
}
