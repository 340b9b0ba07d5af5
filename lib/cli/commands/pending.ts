import { visibleLine } from '../../core/visible.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode } from '../exit.js';
import { formatCall, shellWord } from '../format.js';
import { print, printJson } from '../output.js';

export async function pending(flags: RemoteFlags): Promise<ExitCode> {
  const approvals = await connect(flags).approvals();
  if (flags.json) {
    printJson({ approvals });
    return EXIT.ok;
  }
  if (approvals.length === 0) print('Nothing is waiting for your decision.');
  const reach = (['url', 'user', 'region'] as const).flatMap((name) => (flags[name] ? [`--${name}`, flags[name]] : []));
  for (const { request_id, requester, tools } of approvals) {
    print(`Request ${request_id}, asked by ${visibleLine(requester)}\n`);
    for (const call of tools) print(`${formatCall(call)}\n`);
    const calls = tools.filter((call) => call.can_decide).flatMap((call) => ['--call', call.id]);
    print(
      `To approve exactly this: countersign approve ${[request_id, ...calls, ...reach].map(shellWord).join(' ')}\n`,
    );
  }
  return EXIT.ok;
}
