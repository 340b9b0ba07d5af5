import { entriesOf } from '../../core/approval/trail-entries.js';
import { ApiError, describe } from '../../core/base/errors.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { formatCsv } from '../audit/csv.js';
import { readExport } from '../audit/export.js';
import { formatEntry } from '../audit/text.js';
import { type LoggedHash, verify } from '../audit/verify.js';
import { connect, type RemoteFlags } from '../connect.js';
import { EXIT, type ExitCode, UsageError } from '../exit.js';
import { print, printAside, printJson } from '../output.js';

interface AuditFlags extends RemoteFlags {
  readonly format?: 'text' | 'jsonl' | 'csv';
  readonly verify?: boolean;
  readonly head?: string;
  readonly file?: string;
}

async function readEvents(session: string | undefined, flags: AuditFlags): Promise<JournalEvent[]> {
  if (session !== undefined && flags.file === undefined) return connect(flags).events(session);
  if (session === undefined && flags.file !== undefined) return readExport(flags.file);
  throw new UsageError("Expected either a session's id or --file with an export; give exactly one");
}

/** The log's hashes for a session. `undefined` if the caller is no auditor, or the API is of a release with no log. */
async function readLoggedHashes(sessionId: string, flags: AuditFlags): Promise<LoggedHash[] | undefined> {
  const hashes: LoggedHash[] = [];
  try {
    for await (const { journal_seq, journal_hash } of connect(flags).log({ sessionId })) {
      hashes.push({ journal_seq, journal_hash });
    }
    return hashes;
  } catch (error) {
    if (error instanceof ApiError && (error.status === 403 || error.status === 404)) return undefined;
    throw error;
  }
}

function checkHead(text: string): string {
  const hash = text.trim().toLowerCase();
  if (/^[0-9a-f]{64}$/.test(hash)) return hash;
  throw new UsageError(
    `--head is ${describe(text)}; expected 64 hex digits; copy journal_hash from a webhook or a log`,
  );
}

export async function audit(session: string | undefined, flags: AuditFlags): Promise<ExitCode> {
  const head = flags.head === undefined ? undefined : checkHead(flags.head);
  const verifies = flags.verify || head !== undefined;
  // The log is read first. Read second, it could name an event that was stored after the journal was read.
  const logged = verifies && session && flags.file === undefined ? await readLoggedHashes(session, flags) : undefined;
  const events = await readEvents(session, flags);
  const verdict = verifies ? verify(events, head, logged) : undefined;
  const { format = 'text' } = flags;

  if (flags.json) printJson({ events, verification: verdict?.chain });
  else if (format === 'jsonl') for (const event of events) printJson(event);
  // An altered event may have any shape, and is not to be told as if it had happened.
  else if (verdict?.chain.intact !== false) {
    if (format === 'csv') process.stdout.write(formatCsv(entriesOf(events)));
    else for (const entry of entriesOf(events)) print(formatEntry(entry));
  }

  if (verdict) (format === 'text' && !flags.json ? print : printAside)(verdict.text);
  return verdict?.chain.intact === false ? EXIT.failed : EXIT.ok;
}
