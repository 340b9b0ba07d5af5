import { visibleLine } from '../../core/base/visible.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode } from '../exit.js';
import { approveCommand, formatCall } from '../format.js';
import { print, printJson } from '../output.js';

export async function pending(flags: RemoteFlags): Promise<ExitCode> {
  const approvals = await connect(flags).approvals();
  if (flags.json) {
    printJson({ approvals });
    return EXIT.ok;
  }
  if (approvals.length === 0) print('Nothing is waiting for your decision.');
  for (const { request_id, requester, tools } of approvals) {
    print(`Request ${request_id}, asked by ${visibleLine(requester)}\n`);
    for (const call of tools) print(`${formatCall(call)}\n`);
    const mine = tools.filter((call) => call.can_decide);
    print(`To approve exactly this: ${approveCommand(request_id, mine, flags)}\n`);
  }
  return EXIT.ok;
}
