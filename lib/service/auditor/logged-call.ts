import type { Viewer } from '../../core/approval/access.js';
import type { LoggedCall } from '../../core/approval/inbox-views.js';
import { parseLogId } from '../../core/approval/log-rows.js';
import { type AuditEntry, entriesOf } from '../../core/approval/trail-entries.js';
import { sha256 } from '../../core/base/hash.js';
import { positionOf } from '../../core/base/ids.js';
import { canonicalJson } from '../../core/base/json.js';
import { type JournalEvent, runSeqOf } from '../../core/journal/events.js';
import type { LogRow } from '../../core/wire/types.js';
import type { ApiServices } from '../../workflow/services.js';
import { eventAt } from '../../workflow/store/call-stories.js';
import { notFound } from '../find.js';
import { logFor } from '../log.js';

/** The ids of the calls that an event names. */
function callsIn(event: JournalEvent): readonly string[] {
  if (event.type === 'run_started') return [];
  if (event.type === 'approval_decided') return event.votes.map(({ call }) => call);
  if (event.type === 'run_finished') return event.closed?.map(({ call }) => call) ?? [];
  if ('calls' in event) return event.calls.map((call) => (typeof call === 'string' ? call : call.id));
  return 'call' in event && event.call !== undefined ? [event.call] : [];
}

/** The start and end of the call's run, and each event about the call. `undefined` if the session was deleted. */
async function readTrail(
  { journals }: ApiServices,
  row: LogRow,
  { seq, callId }: { seq: number; callId: string },
): Promise<AuditEntry[] | undefined> {
  const run = positionOf('run', row.run_id);
  const start = await eventAt(journals, run);
  if (start?.type !== 'run_started') return undefined;
  const ids = new Set([callId]);
  const events: JournalEvent[] = [start];
  const { state } = await journals.foldFrom(
    { ...run, seq: Math.max(seq, run.seq + 1) },
    { isDeleted: false, hasEnded: false, seq },
    {
      apply({ hasEnded }, event) {
        const isEnd = event.type === 'run_finished' && runSeqOf(event) === run.seq;
        if (isEnd || callsIn(event).some((id) => ids.has(id))) events.push(event);
        for (const { call, edit } of event.type === 'approval_decided' ? event.votes : []) {
          if (edit && ids.has(call)) ids.add(edit.id);
        }
        return { isDeleted: event.type === 'session_deleted', hasEnded: hasEnded || isEnd, seq: event.seq };
      },
      // A resolution or a late result can follow the run's end, and the row says how far to read for those.
      isFinal: ({ isDeleted, hasEnded, seq: head }) => isDeleted || (hasEnded && head >= row.journal_seq),
      skipsGaps: true,
    },
  );
  return state.isDeleted ? undefined : entriesOf(events).filter(({ call }) => call === undefined || ids.has(call));
}

/** One call of the log, with all that its session says about it. */
export async function readLoggedCall(services: ApiServices, viewer: Viewer, id: string): Promise<LoggedCall> {
  const store = logFor(services, viewer);
  const position = parseLogId(id);
  const row = position && (await store.get(id))?.row;
  if (!position || !row) throw notFound('logged call', id);
  const [trail, kept] = await Promise.all([
    readTrail(services, row, position),
    eventAt(services.journals, { sessionId: row.session_id, seq: row.journal_seq }),
  ]);
  const { hash: _hash, ...body } = kept ?? {};
  return { row, trail, matchesLog: sha256(canonicalJson(body)) === row.journal_hash };
}
