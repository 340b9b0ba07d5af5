import { CommanderError } from 'commander';
import { ApiError, CountersignError, messageOf } from '../core/base/errors.js';
import { EXIT, type ExitCode, UsageError } from './exit.js';
import { printJson, printProblem } from './output.js';
import { runProgram } from './program.js';

function report(error: unknown, json: boolean): ExitCode {
  const byCommander = error instanceof CommanderError;
  if (byCommander && error.exitCode === 0) return EXIT.ok;
  const message = messageOf(error);
  // Commander has printed its own.
  if (!byCommander) printProblem('error', message);
  if (process.env.COUNTERSIGN_DEBUG) console.error(error);
  const code = byCommander ? 'usage' : error instanceof CountersignError ? error.code : 'error';
  if (json) printJson({ error: { ...(error instanceof ApiError && error.details), code, message } });
  return byCommander || error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}

/** Runs the command and ends the process, which an agent's open connections would otherwise keep alive. */
export async function main(argv: readonly string[]): Promise<never> {
  let unwritten: Error | undefined;
  for (const stream of [process.stdout, process.stderr]) {
    // A reader that has seen enough, such as `head`, changes neither the work nor its exit code.
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') unwritten ??= error;
    });
  }
  let code = await runProgram(argv).catch((error) => report(error, argv.includes('--json')));
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  if (unwritten) code = report(unwritten, false);
  process.exit(code);
}
