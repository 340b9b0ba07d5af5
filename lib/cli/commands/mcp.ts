import { constants } from 'node:os';
import { Transport } from '../../client/transport.js';
import { messageOf } from '../../core/base/errors.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode, UsageError } from '../exit.js';
import { proxy } from '../mcp/proxy.js';
import { printProblem } from '../output.js';

interface McpFlags extends RemoteFlags {
  readonly hold: number;
  readonly approvers?: string;
  readonly allow?: readonly string[];
}

async function serveExposedTools({
  url = '',
  token,
  user,
  region,
  hold,
  approvers,
  allow,
}: McpFlags): Promise<ExitCode> {
  if (approvers !== undefined || allow) {
    throw new UsageError(
      '--approvers and --allow are for a server behind the proxy, and none is given; add -- COMMAND, or leave them out',
    );
  }
  const { bridge } = await import('../mcp/bridge.js');
  await bridge(new Transport({ url, token: token || undefined, user: user || undefined, region }), hold);
  return EXIT.ok;
}

export async function mcp(command: readonly string[], flags: McpFlags): Promise<ExitCode> {
  try {
    const client = connect(flags);
    if (command.length === 0) return await serveExposedTools(flags);
    const { hold: holdSeconds, approvers, allow } = flags;
    const { code, signal } = await proxy(client, { command, holdSeconds, approvers, allowed: new Set(allow) });
    // The proxy ends as its server did. Node ignores some signals, and those get the code that a shell would give.
    if (signal && signal !== 'SIGUSR1') process.stdout.write('', () => process.kill(process.pid, signal));
    return (signal ? 128 + constants.signals[signal] : code) as ExitCode;
  } catch (error) {
    // Not thrown: a --json among the server's arguments would have the error printed on standard output too.
    printProblem('error', messageOf(error));
    return error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}
