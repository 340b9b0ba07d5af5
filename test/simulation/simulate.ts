import { parseArgs } from 'node:util';
import { LONG_RUN, SITUATIONS } from './coverage.js';
import { loadSimulation } from './load.js';

const { values } = parseArgs({
  options: {
    schedules: { type: 'string', default: '100000' },
    seed: { type: 'string', default: '1' },
    replay: { type: 'string' },
  },
});
const schedules = Number(values.schedules);
const seed = Number(values.seed);
if (!Number.isInteger(schedules) || schedules < 1 || !Number.isInteger(seed)) {
  throw new Error(`Received --schedules ${values.schedules} --seed ${values.seed}; expected whole numbers`);
}
const { explore, reportOf, runSchedule } = await loadSimulation();
const elapsed = () =>
  `${Math.round(performance.now() / 1000)} s (${Math.round(process.cpuUsage().user / 1e6)} s of CPU)`;

if (values.replay) {
  const verdict = await runSchedule(JSON.parse(values.replay));
  console.log(reportOf(verdict));
  process.exitCode = verdict.violations.length > 0 ? 1 : 0;
} else {
  const onProgress = (count: number) => count % 5_000 === 0 && console.log(`${count} schedules, ${elapsed()}`);
  const findings = await explore({ seed, schedules, onProgress });
  for (const [situation, count] of [...findings.coverage].sort()) console.log(`${count}\t${situation}`);
  const total = `${findings.schedules} schedules of seed ${seed}, ${findings.portCalls} port calls, in ${elapsed()}`;
  console.log(findings.failure?.report ?? `Every check held: ${total}`);
  const unreached = findings.schedules < LONG_RUN ? [] : SITUATIONS.filter((each) => !findings.coverage.has(each));
  if (unreached.length > 0) console.log(`NEVER REACHED: ${unreached.join('; ')}`);
  process.exitCode = findings.failure || unreached.length > 0 ? 1 : 0;
}
