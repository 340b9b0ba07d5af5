import { type ChainVerdict, verifyChain } from '../../core/journal/chain.js';
import type { JournalEvent } from '../../core/journal/events.js';

/** Checks the chain, and says in words how much that shows. */
export function verify(events: readonly JournalEvent[], head?: string): { chain: ChainVerdict; text: string } {
  const chain = verifyChain(events, head);
  if (!chain.intact) return { chain, text: `Verification FAILED: event ${chain.seq} ${chain.problem}.` };
  const first = events[0]?.seq ?? 1;
  const known = events.find((event) => event.hash === head)?.seq;
  const lines = [
    `The chain is intact: events ${first} to ${chain.head.seq}, head ${chain.head.hash}.`,
    first > 1 && `The events before ${first} were deleted with the session, and cannot be checked.`,
    known === undefined
      ? 'That does not rule out a chain rewritten as a whole or cut short: pass --head with a hash kept elsewhere.'
      : `The given hash vouches for events up to ${known}${known < chain.head.seq ? ', and not for later ones' : ''}.`,
  ];
  return { chain, text: lines.filter(Boolean).join('\n') };
}
