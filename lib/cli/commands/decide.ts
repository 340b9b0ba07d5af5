import type { Client } from '../../client/index.js';
import { lacksEditorsVote } from '../../core/approval/call-wording.js';
import { whoDecides } from '../../core/approval/trail-entries.js';
import { ConflictError } from '../../core/base/errors.js';
import { visibleLine } from '../../core/base/visible.js';
import type { CallView, RequestView, Run } from '../../core/wire/types.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode, interruption, UsageError } from '../exit.js';
import { approveCommand, explanationLines, formatCall, formatStatus, outcomeOf } from '../format.js';
import { Keyboard } from '../keyboard.js';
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

/** The call that the caller's edit of `id` made, if it was stored with no vote. `id` may be older than `before`. */
async function editWithNoVote(client: Client, before: RequestView, id?: string): Promise<CallView | undefined> {
  const unvoted = (await client.getRequest(before)).tools.filter(lacksEditorsVote);
  if (unvoted.length === 0) return undefined;
  const me = await client.me();
  const known = new Set(before.tools.map((call) => call.id));
  const isRepeat = id === undefined || !known.has(id);
  return unvoted.find((call) => call.edited_by === (me.person ?? me.id) && (isRepeat || !known.has(call.id)));
}

/** Only a person at a terminal is asked: a pipe would answer without reading. */
async function isConfirmed(flags: DecideFlags): Promise<boolean> {
  if (flags.json || !process.stdin.isTTY || !process.stdout.isTTY) return false;
  const signal = interruption();
  const keyboard = new Keyboard(process.stdout, signal);
  try {
    keyboard.discardTypeAhead();
    return /^y(es)?$/i.test((await keyboard.ask('Approve it as shown? [y/N] ')) ?? '');
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    keyboard.close();
  }
}

function report(run: Run, flags: DecideFlags, summary: string): ExitCode {
  if (flags.json) printJson(run);
  else print(`${summary} ${formatStatus(run)}`);
  return EXIT.ok;
}

/** Says so where an approval did not let its call run: the last check denied the call, or asked about it again. */
async function reportApproval(client: Client, requestId: string, run: Run, flags: DecideFlags): Promise<ExitCode> {
  const talk = talkFor(flags);
  for (const call of (await client.getRequest(requestId)).tools) {
    if (call.asked_again_in === undefined && call.result !== 'denied') continue;
    talk(`${visibleLine(call.name)} (${call.id}) was ${outcomeOf(call)}.\n`);
  }
  if (run.status === 'pending_approval' && run.request_id !== requestId) {
    for (const call of run.tools.filter(({ asked_again }) => asked_again)) {
      talk(`${formatCall(call)}\n`);
      if (call.can_decide) talk(`To approve exactly this: ${approveCommand(run.request_id, [call], flags)}\n`);
    }
  }
  return report(run, flags, `Approved${flags.args === undefined ? '' : ' with your arguments'}.`);
}

/** Shows what an edit that is no vote would run, and has its editor confirm that if they may decide it. */
async function followEdit(
  client: Client,
  requestId: string,
  call: CallView,
  run: Run,
  flags: DecideFlags,
): Promise<ExitCode> {
  const talk = talkFor(flags);
  talk(`${formatCall(call)}\n`);
  if (!call.can_decide) {
    return report(run, flags, `Your edit is recorded. It is not a vote: ${whoDecides(call)} must now decide.`);
  }
  talk('Your edit is saved, but not approved yet: it led to values or facts that you had not seen.');
  if (await isConfirmed(flags)) {
    const decision = {
      id: call.id,
      approved: true,
      reason: flags.reason,
      remember: call.can_remember && flags.remember,
    };
    return reportApproval(client, requestId, await client.decide(requestId, [decision]), flags);
  }
  talk(`To approve exactly this: ${approveCommand(requestId, [call], flags)}`);
  if (flags.json) printJson(run);
  return EXIT.waiting;
}

async function decide(approved: boolean, requestId: string, flags: DecideFlags): Promise<ExitCode> {
  const args = flags.args === undefined ? undefined : jsonObject('--args', flags.args);
  const client = connect(flags);
  const request = await client.getRequest(requestId);
  const calls = chosenCalls(request, flags.call);
  for (const text of [...calls.map(formatCall), ...explanationLines(request)]) talkFor(flags)(`${text}\n`);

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
  if (!approved) return report(run, flags, 'Denied.');
  const unvoted = args && (await editWithNoVote(client, request, ids[0]));
  return unvoted ? followEdit(client, requestId, unvoted, run, flags) : reportApproval(client, requestId, run, flags);
}

export function approve(requestId: string, flags: DecideFlags): Promise<ExitCode> {
  return decide(true, requestId, flags);
}

export function deny(requestId: string, flags: DecideFlags): Promise<ExitCode> {
  return decide(false, requestId, flags);
}
