import { loadSimulation } from './load.js';
import { MUTANTS } from './mutants.js';

const MOST_SCHEDULES = 20_000;

const chosen = MUTANTS.filter(({ without }) => without.includes(process.argv[2] ?? ''));
if (chosen.length === 0) throw new Error(`No mutant's name holds "${process.argv[2]}"; see test/simulation/mutants.ts`);

for (const mutant of chosen) {
  const { explore } = await loadSimulation(mutant);
  const search = { seed: 1, schedules: MOST_SCHEDULES, only: mutant.caughtBy, skipShrinking: true };
  const { failure, schedules } = await explore(search);
  const problem = failure?.violations.find(({ check }) => check === mutant.caughtBy)?.problem;
  const verdict = problem
    ? `caught by ${mutant.caughtBy} in schedule ${schedules}: ${problem}`
    : `SURVIVED ${schedules} schedules`;
  console.log(`Without ${mutant.without}: ${verdict}`);
  if (!problem) process.exitCode = 1;
}
