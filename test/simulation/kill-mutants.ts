import { loadSimulation } from './load.js';
import { MUTANTS, type Mutant, REPLACED } from './mutants.js';

const MOST_SCHEDULES = 10_000;

const chosen = MUTANTS.filter(({ without }) => without.includes(process.argv[2] ?? ''));
if (chosen.length === 0) throw new Error(`No mutant's name holds "${process.argv[2]}"; see test/simulation/mutants.ts`);

const { explore, play, reportOf, replacing } = await loadSimulation(REPLACED);

/** Says how the mutant was caught. Throws if it was not, or if the failure is not the mutant's doing. */
async function catchMutant({ replace, caughtBy, given, kind }: Mutant): Promise<string> {
  const search = { kind, seed: 1, schedules: MOST_SCHEDULES, only: caughtBy, given, skipShrinking: true };
  const { failure, schedules } = await replacing(replace, () => explore(search));
  if (!failure) throw new Error(`SURVIVED ${schedules} schedules`);
  const { violations, scenario } = failure;
  const unmutated = await play(scenario);
  if (unmutated.violations.length > 0) throw new Error(`THE PRODUCT ITSELF FAILS\n${reportOf(unmutated)}`);
  const problem = violations.map(({ check, problem }) => `${check}: ${problem}`).find((text) => caughtBy.test(text));
  return `caught in schedule ${schedules} by ${problem}`;
}

for (const mutant of chosen) {
  const verdict = await catchMutant(mutant).catch((error) => {
    process.exitCode = 1;
    return error.message;
  });
  console.log(`Without ${mutant.without}: ${verdict}`);
}
console.log(`${chosen.length} mutants took ${Math.round(process.cpuUsage().user / 1e6)} s of CPU`);
