import { keepByteOrderMarks } from './encoding.js';
import { PARTS } from './parts.js';
import { runJob } from './run-job.js';

/*
 * The sandbox's process gets its program as text, because a deployed agent is one bundled file with nothing of ours
 * beside it. So each function named here or in parts.ts must stand alone: it may use its parameters and Node's globals, and no
 * import or constant of its module. Nor may it hold a named function, a named class or a class field, for which
 * bundlers insert calls to helpers of their own. A test runs the program from a minified bundle.
 */

/** A script for `node -e`, to be started in a folder from which `justBash` resolves. */
export function programText(justBash = 'just-bash'): string {
  const members = Object.entries(PARTS).map(([name, part]) => `${name}: ${part}`);
  return `(${keepByteOrderMarks})();
  process.once('message', async ({ job }) =>
    (${runJob})(job, await import(${JSON.stringify(justBash)}), require('node:worker_threads').Worker, { ${members.join(', ')} }));`;
}
