import { type CallStory, logEntryOf } from '../../core/approval/log-rows.js';
import { maskedSummary } from '../../core/approval/masking.js';
import { callSummary } from '../../core/approval/views.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { decidersOf } from '../../core/journal/request.js';
import type { CallAnnouncement } from '../../core/wire/types.js';
import { editCount, linkFor } from '../approvals/link.js';
import type { AnnounceServices } from '../services.js';
import { proposalSeqOf, readStories } from '../store/call-stories.js';

/* News of calls that need a person's eye: an unknown outcome, its resolution, and an approved call that did not succeed. */

export function reportsOutcome(event: JournalEvent): boolean {
  if (event.type === 'call_finished') return event.status === 'unknown' || event.approved_in !== undefined;
  if (event.type === 'run_finished') return event.closed?.some(({ status }) => status === 'unknown') ?? false;
  return event.type === 'outcome_resolved';
}

export interface OutcomeNews {
  readonly announcement: CallAnnouncement;
  /** Those who approved the call, each with the `seq` of the request in which they did. */
  readonly approvers: ReadonlyMap<string, number>;
}

function approversOf({ approvals, started }: CallStory): Map<string, number> {
  const clearance = started?.approval;
  if (clearance?.by === 'remembered') return new Map(clearance.decided_by.map((person) => [person, clearance.request]));
  return new Map(
    approvals.flatMap((approval) => decidersOf(approval).map((person) => [person, approval.request] as const)),
  );
}

function newsOf(story: CallStory, event: JournalEvent): OutcomeNews {
  const { row } = logEntryOf(story, {});
  const { run_id, session_id, agent, journal_hash, journal_seq, request_id = '', requester, resolution } = row;
  const approval = story.approvals.at(-1);
  const tools = approval ? [maskedSummary(callSummary(approval, Date.parse(event.at)), approval)] : [];
  const type = resolution ? 'call.resolved' : row.status === 'unknown' ? 'call.unknown' : 'call.failed';
  const data = { run_id, session_id, agent, journal_hash, journal_seq, request_id, requester, tools, call: row };
  return { announcement: { type, timestamp: event.at, data }, approvers: resolution ? new Map() : approversOf(story) };
}

export async function outcomeNewsOf(
  services: AnnounceServices,
  sessionId: string,
  event: JournalEvent,
): Promise<OutcomeNews[]> {
  const seq = reportsOutcome(event) ? await proposalSeqOf(services.journals, sessionId, event) : undefined;
  if (seq === undefined) return [];
  const { stories } = (await readStories(services.journals, { sessionId, seq }, event.seq)).state;
  return [...stories.calls.values()]
    .filter(({ lastEvent }) => lastEvent.seq === event.seq)
    .filter(({ result }) => event.type === 'call_finished' || result?.status === 'unknown')
    .map((story) => newsOf(story, event));
}

/** Mails one approver, with their link to the request that they decided. */
export async function mailOutcome(
  { journals, links, mailer }: AnnounceServices,
  announcement: CallAnnouncement,
  to: string,
  requestSeq: number,
): Promise<void> {
  const opened = await journals.request({ sessionId: announcement.data.session_id, seq: requestSeq });
  if (!opened) return;
  const link = await linkFor(links, opened.request, to, editCount(opened.request));
  await mailer.send({ kind: 'outcome', to, link, announcement });
}
