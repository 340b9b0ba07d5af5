import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode } from '../exit.js';
import { formatStatus } from '../format.js';
import { print, printJson } from '../output.js';

export async function cancel(runId: string, flags: RemoteFlags): Promise<ExitCode> {
  const run = await connect(flags).cancel(runId);
  if (flags.json) printJson(run);
  else print(formatStatus(run));
  return run.status === 'cancelled' ? EXIT.ok : EXIT.failed;
}
