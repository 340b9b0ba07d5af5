import type { Client } from '../../client/index.js';
import { GoneError, messageOf } from '../../core/base/errors.js';
import { visibleLine } from '../../core/base/visible.js';
import type { GateOutput, Run } from '../../core/wire/types.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode, interruption } from '../exit.js';
import { formatStatus } from '../format.js';
import { print, printJson, printProblem, talkFor } from '../output.js';
import { jsonObject, pair } from '../parse.js';
import { Spinner } from '../spinner.js';

interface GateFlags extends RemoteFlags {
  readonly arg?: readonly string[];
  readonly args?: string;
  readonly approvers?: string;
  readonly quorum?: number;
  readonly excludeRequester?: boolean;
  readonly timeout?: number;
  readonly hint?: string;
  readonly idempotencyKey?: string;
}

function formatAnswer({ approved, decided_by, reason }: GateOutput): string {
  const by = decided_by.length > 0 ? ` by ${decided_by.join(', ')}` : '';
  return visibleLine(`${approved ? 'Approved' : 'Denied'}${by}${reason ? `: ${reason}` : '.'}`);
}

/** Nobody is left to act on an approval, so the approvers should not be asked for one. */
async function withdraw(client: Client, run: Run): Promise<ExitCode> {
  await client.cancel(run).then(
    (ended) => printProblem('error', `Interrupted. ${formatStatus(ended)}`),
    (error) => printProblem('error', `Interrupted, and ${run.run_id} could not be cancelled: ${messageOf(error)}`),
  );
  return EXIT.interrupted;
}

export async function gate(name: string, flags: GateFlags): Promise<ExitCode> {
  const { approvers, quorum, excludeRequester, hint, idempotencyKey, timeout: timeoutSeconds } = flags;
  const args = {
    ...jsonObject('--args', flags.args ?? '{}'),
    ...Object.fromEntries((flags.arg ?? []).map((text) => pair('--arg', 'KEY=VALUE', text))),
  };
  const client = connect(flags);
  const signal = interruption();
  const run = await client.openGate({
    name,
    args,
    ...(approvers === undefined ? {} : { approvers }),
    quorum,
    excludeRequester,
    hint,
    idempotencyKey,
    timeoutSeconds,
  });
  if (run.status === 'pending_approval') talkFor(flags)(formatStatus(run));

  const spinner = new Spinner();
  spinner.start('Waiting for approval');
  let answer: GateOutput;
  try {
    answer = await client.waitForGate(run, { signal }).finally(() => spinner.stop());
  } catch (error) {
    if (signal.aborted) return withdraw(client, run);
    if (!(error instanceof GoneError)) throw error;
    answer = { approved: false, args, reason: 'The request was cancelled', decided_by: [] };
  }
  if (flags.json) printJson({ ...answer, run_id: run.run_id, session_id: run.session_id });
  else print(formatAnswer(answer));
  return answer.approved ? EXIT.ok : EXIT.refused;
}
