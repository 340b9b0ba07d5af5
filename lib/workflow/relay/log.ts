import { type CallStory, isLogged, logEntryOf } from '../../core/approval/log-rows.js';
import type { JournalEvent } from '../../core/journal/events.js';
import type { AuditLog, BaseServices } from '../services.js';
import { proposalSeqOf, readStories, type StoriesState } from '../store/call-stories.js';

/* Keeps the log in step with the journal. Everything here is safe to repeat, in any order. */

export type LogServices = Pick<BaseServices, 'journals' | 'telemetry'> & { readonly log: AuditLog };

/** The events that change a row. */
export const LOGGED_TYPES: readonly JournalEvent['type'][] = [
  'approval_requested',
  'approval_decided',
  'call_started',
  'call_finished',
  'late_result',
  'outcome_resolved',
  'run_finished',
];

const ROWS_AT_ONCE = 16;

export async function writeRow(
  { log, telemetry }: LogServices,
  story: CallStory,
  { hashes }: StoriesState,
): Promise<void> {
  const entry = logEntryOf(story, log.guardedTools);
  const stored = await log.store.get(entry.row.id);
  if (stored && stored.version >= entry.version) return;
  // Tool code can write to the journal. A row's hash is worth keeping only if a rewritten journal cannot replace it.
  if (stored && hashes.get(stored.row.journal_seq) !== stored.row.journal_hash) {
    const { session_id, journal_seq } = stored.row;
    telemetry.problem('A journal no longer matches the log, which keeps its row', `Event ${journal_seq} changed`, {
      session_id,
    });
    return;
  }
  await log.store.put(entry);
}

async function writeRows(
  services: LogServices,
  state: StoriesState,
  isWanted: (story: CallStory) => boolean,
): Promise<void> {
  const stories = [...state.stories.calls.values()].filter(
    (story) => isWanted(story) && isLogged(story, services.log.guardedTools),
  );
  for (let start = 0; start < stories.length; start += ROWS_AT_ONCE) {
    await Promise.all(stories.slice(start, start + ROWS_AT_ONCE).map((story) => writeRow(services, story, state)));
  }
}

/** Writes the rows that one event changed. It reads from the reply that proposed their calls, and not the whole session. */
export async function logEvent(services: LogServices, sessionId: string, event: JournalEvent): Promise<void> {
  const seq = await proposalSeqOf(services.journals, sessionId, event);
  if (seq === undefined) return;
  const { state } = await readStories(services.journals, { sessionId, seq }, event.seq);
  await writeRows(services, state, ({ lastEvent }) => lastEvent.seq === event.seq);
}

/**
 * Writes every row of a session: one that was stored before there was a log, or one that is about to be purged. It reads
 * the events after `epoch`, which is the `seq` of an earlier deletion or 0, up to the next deletion.
 */
export async function logSession(services: LogServices, sessionId: string, epoch?: number): Promise<void> {
  const [first] = epoch === undefined ? (await services.journals.store.read(sessionId, 1, 1)).events : [];
  const seq = (epoch ?? (first?.type === 'session_deleted' ? first.seq : 0)) + 1;
  const { state } = await readStories(services.journals, { sessionId, seq });
  await writeRows(services, state, () => true);
}
