import { CallStories } from '../../core/approval/log-rows.js';
import type { Position } from '../../core/base/ids.js';
import { GATE_RUN_LABELS, type JournalEvent, runSeqOf } from '../../core/journal/events.js';
import type { FoldedJournal } from './folded-journal.js';
import type { JournalCache } from './journal-cache.js';

export interface StoriesState {
  readonly stories: CallStories;
  /** The hash of each event that was read, by its `seq`. */
  readonly hashes: Map<number, string>;
  /** The `seq` of the last event that was read. */
  head: number;
  /** The session has been deleted. The stories are those of the events that were still there. */
  isDeleted: boolean;
}

export async function eventAt(
  { store }: JournalCache,
  { sessionId, seq }: Position,
): Promise<JournalEvent | undefined> {
  return (await store.read(sessionId, seq, 1)).events.find((event) => event.seq === seq);
}

/** Follows the calls proposed from `position` on, up to the event `until` or to the end of the journal. */
export async function readStories(
  journals: JournalCache,
  position: Position,
  until = Number.POSITIVE_INFINITY,
): Promise<FoldedJournal<StoriesState>> {
  const { sessionId, seq } = position;
  const stories = new CallStories(sessionId);
  const first = await eventAt(journals, position);
  const runSeq = (first && runSeqOf(first)) ?? seq;
  const runStart = runSeq < seq ? await eventAt(journals, { sessionId, seq: runSeq }) : undefined;
  if (runStart) stories.apply(runStart);
  const start: StoriesState = { stories, hashes: new Map(), head: seq - 1, isDeleted: false };
  return journals.foldFrom(position, start, {
    apply(state, event): StoriesState {
      stories.apply(event);
      state.hashes.set(event.seq, event.hash);
      return Object.assign(state, { head: event.seq, isDeleted: event.type === 'session_deleted' });
    },
    isFinal: ({ head, isDeleted }) => isDeleted || head >= until,
  });
}

/** The `seq` of the event that proposed the calls which `event` is about, if it is about any. */
export async function proposalSeqOf(
  journals: JournalCache,
  sessionId: string,
  event: JournalEvent,
): Promise<number | undefined> {
  const seqIn = (callId: string | undefined): number | undefined => (callId ? Number(callId.split('_')[1]) : undefined);
  if ('call' in event && event.type !== 'run_started') return seqIn(event.call);
  if (event.type === 'approval_requested') return seqIn(event.calls[0]?.id);
  if (event.type === 'approval_decided') {
    const request = await eventAt(journals, { sessionId, seq: event.request });
    return request && proposalSeqOf(journals, sessionId, request);
  }
  if (event.type !== 'run_finished') return undefined;
  return seqIn(event.closed?.[0]?.call) ?? (event.agent === GATE_RUN_LABELS.agent ? event.run : undefined);
}
