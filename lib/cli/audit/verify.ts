import { type ChainVerdict, verifyChain } from '../../core/journal/chain.js';
import type { JournalEvent } from '../../core/journal/events.js';
import type { LogRow } from '../../core/wire/types.js';

/** What a row of the log says of its session's journal. */
export type LoggedHash = Pick<LogRow, 'journal_seq' | 'journal_hash'>;

export interface Verification {
  /** `log` is there for an auditor: how many of the log's hashes matched, and how many lie before a deletion. */
  readonly chain: ChainVerdict & { readonly log?: { readonly checked: number; readonly deleted: number } };
  readonly text: string;
}

function failure(seq: number, problem: string): Verification {
  return { chain: { intact: false, seq, problem }, text: `Verification FAILED: event ${seq} ${problem}.` };
}

/** Checks the chain, against `head` and the log's hashes where there are any, and says in words how much that shows. */
export function verify(events: readonly JournalEvent[], head?: string, logged?: readonly LoggedHash[]): Verification {
  const chain = verifyChain(events, head);
  if (!chain.intact) return failure(chain.seq, chain.problem);
  const first = events[0]?.seq ?? 1;
  const checked = (logged ?? [])
    .filter((row) => row.journal_seq >= first)
    .sort((a, b) => a.journal_seq - b.journal_seq);
  const wrong = checked.find((row) => events[row.journal_seq - first]?.hash !== row.journal_hash)?.journal_seq;
  if (wrong !== undefined) {
    return wrong > chain.head.seq
      ? failure(wrong, 'is in the log but not in the journal: events were cut from the end')
      : failure(wrong, 'does not have the hash that the log holds: it or an earlier event was rewritten');
  }

  const deleted = (logged?.length ?? 0) - checked.length;
  const reach = (seq: number): string => `events up to ${seq}${seq < chain.head.seq ? ', and not for later ones' : ''}`;
  const byHead = events.find((event) => event.hash === head)?.seq;
  const byLog = checked.at(-1)?.journal_seq;
  const lines = [
    `The chain is intact: events ${first} to ${chain.head.seq}, head ${chain.head.hash}.`,
    first > 1 && `The events before ${first} were deleted with the session, and cannot be checked.`,
    deleted > 0 && `Rows of the log from before the deletion, which are outside the chain: ${deleted}.`,
    logged && !byLog && 'The log holds no hash of these events.',
    byLog &&
      `Every hash that the log holds for this chain matches (${checked.length}). They vouch for ${reach(byLog)}.`,
    byHead && `The given hash vouches for ${reach(byHead)}.`,
    !byHead &&
      !byLog &&
      'That does not rule out a chain rewritten as a whole or cut short: pass --head with a hash kept elsewhere.',
  ];
  const log = logged && { checked: checked.length, deleted };
  return { chain: { ...chain, log }, text: lines.filter(Boolean).join('\n') };
}
