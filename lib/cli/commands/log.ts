import type { LogRow } from '../../core/wire/types.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode } from '../exit.js';
import { LOG_FORMATS } from '../log-formats.js';
import { printAside } from '../output.js';
import { Progress } from '../progress.js';

interface LogFlags extends RemoteFlags {
  readonly since?: string;
  readonly until?: string;
  readonly tool?: string;
  readonly status?: LogRow['status'];
  readonly decidedBy?: string;
  readonly session?: string;
  readonly unresolved?: boolean;
  readonly format?: keyof typeof LOG_FORMATS;
}

const ROWS_PER_PAGE = 1_000;

/** Waits until standard output has taken the text. False if it takes no more, as when `head` has seen enough. */
function write(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));
}

/** Fetches a page only once the page before it is written, so memory stays flat however slow the reader is. */
export async function log(flags: LogFlags): Promise<ExitCode> {
  const { since, until, tool, status, decidedBy, session, unresolved, format = flags.json ? 'jsonl' : 'text' } = flags;
  const query = { since, until, tool, status, decidedBy, sessionId: session, unresolved, limit: ROWS_PER_PAGE };
  const { header, line } = LOG_FORMATS[format];
  const client = connect(flags);
  const progress = new Progress('Exported');
  let cursor: string | undefined;
  do {
    const { calls, next_cursor } = await client.logPage({ ...query, cursor });
    if (!(await write((cursor ? '' : header) + calls.map(line).join('')))) return EXIT.ok;
    // On a terminal, the rows themselves show the progress.
    for (const row of calls) progress.count(row, !process.stdout.isTTY);
    cursor = next_cursor ?? undefined;
  } while (cursor);
  progress.finish();
  if (progress.rows === 0 && format === 'text') printAside('No call in the log matches.');
  return EXIT.ok;
}
