import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode, UsageError } from '../exit.js';
import { formatRow } from '../log-formats.js';
import { print, printJson } from '../output.js';

interface ResolveFlags extends RemoteFlags {
  readonly tookEffect?: boolean;
  /** Commander makes this false for `--no-effect`, and true otherwise. */
  readonly effect: boolean;
  readonly note: string;
}

export async function resolve(id: string, flags: ResolveFlags): Promise<ExitCode> {
  const { tookEffect = false, effect, note } = flags;
  if (tookEffect !== effect) throw new UsageError('Expected either --took-effect or --no-effect; give exactly one');
  const row = await connect(flags).resolve(id, { took_effect: tookEffect, note });
  if (flags.json) printJson(row);
  else print(formatRow(row));
  return EXIT.ok;
}
