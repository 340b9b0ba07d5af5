import { FormatError } from '../base/errors.js';
import { sha256 } from '../base/hash.js';
import { isoTime, randomId } from '../base/ids.js';
import { canonicalJson } from '../base/json.js';
import type { Draft, JournalEvent, Stored } from './events.js';
import { FORMAT_VERSION, formatOf } from './format.js';

/** The last event that a writer has read. */
export interface Head {
  readonly seq: number;
  readonly hash: string | null;
}

/** Makes the event that follows `head`. */
export function seal<D extends Draft>(draft: D, head: Head, now: number): Stored<D> {
  const body = {
    v: formatOf(draft),
    seq: head.seq + 1,
    at: isoTime(now),
    ...draft,
    nonce: randomId(),
    prev: head.hash,
  };
  return Object.assign(body, { hash: sha256(canonicalJson(body)) }) as Stored<D>;
}

/** Reads a stored event. Stores call this, so that nothing above them sees a format it could misread. */
export function parseEvent(text: string): JournalEvent {
  const event: JournalEvent = JSON.parse(text);
  if (Number.isInteger(event.v) && event.v >= 1 && event.v <= FORMAT_VERSION) return event;
  throw new FormatError(
    `Event ${event.seq} has format version ${event.v}; this release reads versions 1 to ${FORMAT_VERSION}; ` +
      'upgrade countersign-cdk to the release that wrote it',
  );
}

export type ChainVerdict =
  | { readonly intact: true; readonly head: Head }
  | { readonly intact: false; readonly seq: number; readonly problem: string };

/**
 * Checks a session's events, from its first on, and names the first that was altered. `knownHash`, taken from a
 * webhook or a log, must be among them: that is what shows a chain rewritten or cut short as a whole.
 */
export function verifyChain(events: readonly JournalEvent[], knownHash?: string): ChainVerdict {
  const first = events[0];
  let head: Head =
    first?.type === 'session_deleted' ? { seq: first.seq - 1, hash: first.prev } : { seq: 0, hash: null };
  for (const { hash, ...body } of events) {
    if (body.seq !== head.seq + 1) return { intact: false, seq: head.seq + 1, problem: 'is missing' };
    if (sha256(canonicalJson(body)) !== hash) {
      return { intact: false, seq: body.seq, problem: 'does not match its hash' };
    }
    if (body.prev !== head.hash) {
      return { intact: false, seq: Math.max(head.seq, 1), problem: 'is not the event that the chain was built on' };
    }
    head = { seq: body.seq, hash };
  }
  if (knownHash !== undefined && !events.some((event) => event.hash === knownHash)) {
    return {
      intact: false,
      seq: head.seq,
      problem: 'ends a chain that does not hold the given hash: events were rewritten or cut from the end',
    };
  }
  return { intact: true, head };
}
