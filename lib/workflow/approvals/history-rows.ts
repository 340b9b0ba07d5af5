import { parseLogId } from '../../core/approval/log-rows.js';
import { sha256 } from '../../core/base/hash.js';
import { requestIdOf } from '../../core/base/ids.js';
import type { ApprovalDecided, JournalEvent, SessionDeleted, Stored } from '../../core/journal/events.js';
import type { LogRow } from '../../core/wire/types.js';
import type { JournalStore, RecordRow, Records } from '../ports.js';
import { isActivity, removeSessionRow } from './session-rows.js';

/*
 * Rows that lead an approver to their past decisions and to unknown outcomes, with or without a log. They hold ids and
 * no content, and are checked against the journal when read. This is a stored format. Each key can be worked out from
 * the event that it points to, which is how a session's rows are found when it is deleted.
 */

/** Keys count down from this time, so that the latest decision comes first. */
const LAST_MS = 10 ** 14 - 1;
const EVENTS_PER_READ = 200;

export const UNKNOWN_OUTCOMES = 'inbox/unknown';

export function decisionsOf(person: string): string {
  return `inbox/decided/${sha256(person)}`;
}

function decisionKey(sessionId: string, { at, seq, nonce, request }: Stored<ApprovalDecided>): string {
  const countdown = [String(LAST_MS - Date.parse(at)).padStart(14, '0'), LAST_MS - seq];
  return [...countdown, nonce, requestIdOf(sessionId, request)].join(' ');
}

export function parseDecisionKey(key: string): { at: number; nonce: string; requestId: string } {
  const [countdown, , nonce = '', requestId = ''] = key.split(' ');
  return { at: LAST_MS - Number(countdown), nonce, requestId };
}

/** Only someone with an address can sign in to read their history. */
function hasHistory({ by }: ApprovalDecided): boolean {
  return by.includes('@');
}

export async function addDecisionRow(
  records: Records,
  sessionId: string,
  vote: Stored<ApprovalDecided>,
): Promise<void> {
  if (hasHistory(vote)) await records.put(decisionsOf(vote.by), decisionKey(sessionId, vote), vote.at);
}

export async function removeDecisionRow(
  records: Records,
  sessionId: string,
  vote: Stored<ApprovalDecided>,
): Promise<void> {
  if (hasHistory(vote)) await records.remove(decisionsOf(vote.by), decisionKey(sessionId, vote));
}

/** A call's id in the log, and enough to tell whose it is to resolve. */
export type UnknownRow = Pick<LogRow, 'id' | 'approvers' | 'decided_by'>;

export function parseUnknownRow({ value }: RecordRow): UnknownRow {
  return JSON.parse(value);
}

function unknownKey(logId: string): string {
  const { sessionId, callId } = parseLogId(logId) ?? {};
  return `${sessionId} ${callId}`;
}

/** Notes those of the calls whose outcome is unknown and unresolved, if people had a say in them. */
export async function addUnknownRows(records: Records, calls: readonly LogRow[]): Promise<void> {
  for (const { id, status, resolution, approvers, decided_by } of calls) {
    if (status !== 'unknown' || resolution || decided_by.length === 0) continue;
    const row: UnknownRow = { id, approvers, decided_by };
    await records.put(UNKNOWN_OUTCOMES, unknownKey(id), JSON.stringify(row));
  }
}

export function removeUnknownRow(records: Records, logId: string): Promise<void> {
  return records.remove(UNKNOWN_OUTCOMES, unknownKey(logId));
}

async function removeRowsOf(records: Records, sessionId: string, event: JournalEvent): Promise<void> {
  if (isActivity(event)) return removeSessionRow(records, sessionId, event);
  if (event.type === 'approval_decided') return removeDecisionRow(records, sessionId, event);
  const results = event.type === 'call_finished' ? [event] : event.type === 'run_finished' ? (event.closed ?? []) : [];
  for (const { status, call } of results) {
    if (status === 'unknown') await records.remove(UNKNOWN_OUTCOMES, `${sessionId} ${call}`);
  }
}

/** Removes the rows that point to the events which a deletion is about to remove. */
export async function removeSessionRows(
  store: JournalStore,
  records: Records,
  sessionId: string,
  deletion: Stored<SessionDeleted>,
): Promise<void> {
  for (let from = deletion.epoch + 1; from < deletion.seq; ) {
    const { events } = await store.read(sessionId, from, Math.min(EVENTS_PER_READ, deletion.seq - from));
    const deleted = events.filter(({ seq }) => seq < deletion.seq);
    await Promise.all(deleted.map((event) => removeRowsOf(records, sessionId, event)));
    from = (events.at(-1)?.seq ?? deletion.seq) + 1;
  }
}
