import { backfillAgents, findLoggedAgents } from '../../aws/operator/backfill-log.js';
import { CountersignError, messageOf } from '../../core/base/errors.js';
import { EXIT, type ExitCode } from '../exit.js';
import { print, printAside, printJson, printProblem } from '../output.js';

interface BackfillFlags {
  readonly stack: string;
  readonly region?: string;
  readonly json?: boolean;
}

const PROGRESS_EVERY_MS = 2_000;

export async function backfillLog({ stack, region, json }: BackfillFlags): Promise<ExitCode> {
  const agents = await findLoggedAgents(stack, region).catch((cause) => {
    const message = `Could not read stack "${stack}" (${messageOf(cause)}); check its name, --region and your AWS credentials`;
    throw new CountersignError('stack_unreadable', message, { cause });
  });
  if (agents.length === 0) {
    throw new CountersignError(
      'no_agent',
      `Stack "${stack}" has no log; expected a CountersignAgent with auditors; set auditors and deploy first`,
    );
  }
  let reportedAt = 0;
  const result = await backfillAgents(agents, region, ({ logged }) => {
    if (Date.now() - reportedAt < PROGRESS_EVERY_MS) return;
    reportedAt = Date.now();
    printAside(`Sessions so far: ${logged}`);
  }).catch((cause) => {
    const message = `The backfill stopped (${messageOf(cause)}); check that you may scan the table and invoke the Relay function, and run it again`;
    throw new CountersignError('backfill_stopped', message, { cause });
  });
  if (json) printJson(result);
  else print(`Sessions whose calls are in the log: ${result.logged}`);
  for (const id of result.failed) {
    printProblem(
      'error',
      `Session ${id} was not logged; find the cause in the Relay function's log, and run this again`,
    );
  }
  return result.failed.length === 0 ? EXIT.ok : EXIT.failed;
}
