import { ConflictError } from '../../core/errors.js';
import type { CallView, RequestView } from '../../core/wire.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode, UsageError } from '../exit.js';
import { formatCall, formatStatus } from '../format.js';
import { print, printJson, talkFor } from '../output.js';
import { jsonObject } from '../parse.js';

interface DecideFlags extends RemoteFlags {
  readonly call?: readonly string[];
  readonly reason?: string;
  readonly args?: string;
  readonly remember?: boolean;
}

/** With nothing left to decide all calls are sent, and the API either accepts a repeat or says why not. */
function chosenCalls({ tools }: RequestView, ids?: readonly string[]): readonly CallView[] {
  if (ids) return tools.filter((call) => ids.includes(call.id));
  const open = tools.filter((call) => call.can_decide);
  return open.length > 0 ? open : tools;
}

async function decide(approved: boolean, requestId: string, flags: DecideFlags): Promise<ExitCode> {
  const args = flags.args === undefined ? undefined : jsonObject('--args', flags.args);
  const client = connect(flags);
  const calls = chosenCalls(await client.getRequest(requestId), flags.call);
  for (const call of calls) talkFor(flags)(`${formatCall(call)}\n`);

  const ids = [...new Set(flags.call ?? calls.map((call) => call.id))];
  if (args && ids.length > 1) {
    throw new UsageError(`--args would edit ${ids.length} calls; expected one; name it with --call`);
  }
  const edited = calls.find((call) => call.can_decide && call.edited_by !== undefined);
  if (approved && edited && !flags.call) {
    throw new ConflictError(
      `${edited.edited_by} edited ${edited.name}, so it may not be what you saw; nothing was decided; ` +
        `to approve it as it is now, add --call ${edited.id}`,
      'edited',
    );
  }

  const { reason, remember } = flags;
  const run = await client.decide(
    requestId,
    ids.map((id) => ({ id, approved, reason, args, remember })),
  );
  if (flags.json) printJson(run);
  else print(`${approved ? 'Approved' : 'Denied'}${args ? ' with your arguments' : ''}. ${formatStatus(run)}`);
  return EXIT.ok;
}

export function approve(requestId: string, flags: DecideFlags): Promise<ExitCode> {
  return decide(true, requestId, flags);
}

export function deny(requestId: string, flags: DecideFlags): Promise<ExitCode> {
  return decide(false, requestId, flags);
}
