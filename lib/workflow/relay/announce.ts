import { callerName } from '../../core/agent/people.js';
import { maskedSummary } from '../../core/approval/masking.js';
import { callSummary } from '../../core/approval/views.js';
import { messageOf } from '../../core/base/errors.js';
import { type Position, runIdOf } from '../../core/base/ids.js';
import { clip } from '../../core/base/limits.js';
import type { JournalEvent } from '../../core/journal/events.js';
import type { PartialRun } from '../../core/journal/run.js';
import type { Announcement, ApprovalAnnouncement } from '../../core/wire/types.js';
import { addUnknownRows } from '../approvals/history-rows.js';
import type { JournalStore, SharedChannel } from '../ports.js';
import type { AnnounceServices } from '../services.js';
import { type RunSlot, requestFold } from '../store/journal-cache.js';
import { mailOutcome, outcomeNewsOf, reportsOutcome } from './outcomes.js';

type Topic = readonly [type: ApprovalAnnouncement['type'], calls: readonly string[]];

/** What an event tells a shared channel, and about which calls. A vote that settles nothing is no news. */
function topicsOf(event: JournalEvent): Topic[] {
  switch (event.type) {
    case 'approval_requested':
      return [['approval.requested', event.calls.map((call) => call.id)]];
    case 'approval_reminded':
      return [['approval.reminded', event.calls]];
    case 'approval_escalated':
      return [['approval.escalated', event.calls]];
    case 'approval_expired':
      return [['approval.expired', event.calls]];
    case 'approval_decided': {
      const topics: Topic[] = [
        ['approval.decided', event.votes.flatMap(({ outcome, edit, call }) => (outcome ? [edit?.id ?? call] : []))],
        ['approval.requested', event.votes.flatMap(({ outcome, edit }) => (edit && !outcome ? [edit.id] : []))],
      ];
      return topics.filter(([, calls]) => calls.length > 0);
    }
    default:
      return [];
  }
}

/** The Slack app also shows each vote, and has messages to close when a session is deleted. */
export function isAnnounced(event: JournalEvent, hasSlackApp = false): boolean {
  if (hasSlackApp && (event.type === 'approval_decided' || event.type === 'session_deleted')) return true;
  return event.type === 'run_finished' || topicsOf(event).length > 0 || reportsOutcome(event);
}

/** The `seq` of the first event that is needed to announce this one. */
export function announcedFrom(event: JournalEvent): number {
  return topicsOf(event).length > 0 && 'request' in event && event.request ? event.request : event.seq;
}

/** The events from `from` to `to`, both included, less those that have been deleted. */
async function readEvents(journal: JournalStore, sessionId: string, from: number, to: number): Promise<JournalEvent[]> {
  const found: JournalEvent[] = [];
  for (let seq = from; seq <= to; ) {
    const { events } = await journal.read(sessionId, seq, to - seq + 1);
    found.push(...events.filter((event) => event.seq <= to));
    seq = (events.at(-1)?.seq ?? to) + 1;
  }
  return found;
}

/** Where an event is. With its `announcedFrom`, one read finds all that is needed to announce it. */
interface NewsPosition extends Position {
  readonly from?: number;
}

interface News {
  readonly event: JournalEvent;
  readonly announcements: Announcement[];
}

/** An event, and what it says of its request or run. `undefined` once its session is deleted. */
async function readNews(
  journal: JournalStore,
  { sessionId, seq, from = seq }: NewsPosition,
): Promise<News | undefined> {
  const events = await readEvents(journal, sessionId, from, seq);
  const event = events.at(-1);
  if (event?.seq !== seq) return undefined;
  if (topicsOf(event).length === 0) return { event, announcements: announcementsOf(sessionId, event) };
  const first = announcedFrom(event);
  events.unshift(...(await readEvents(journal, sessionId, first, from - 1)));
  // The run as it stood just after the event, so that a late or repeated announcement says the same as a prompt one.
  const { apply } = requestFold({ sessionId, seq: first });
  const { run } = events.reduce<RunSlot<PartialRun>>((slot, each) => apply(slot, each), { begun: false });
  return { event, announcements: announcementsOf(sessionId, event, run) };
}

function announcementsOf(sessionId: string, event: JournalEvent, run?: PartialRun): Announcement[] {
  const place = { session_id: sessionId, journal_hash: event.hash, journal_seq: event.seq };
  if (event.type === 'run_finished') {
    const { agent, status } = event;
    const error_code = event.status === 'failed' ? event.error.code : undefined;
    const data = { run_id: runIdOf(sessionId, event.run), ...place, agent, status, error_code };
    return [{ type: 'run.finished', timestamp: event.at, data }];
  }
  const request = run?.requests[0];
  if (!run || !request) return [];
  const requester = callerName(run.requester);
  return topicsOf(event).map(([type, calls]) => {
    const tools = request.approvals
      .filter((approval) => calls.includes(approval.asked.id))
      .map((approval) => maskedSummary(callSummary(approval, Date.parse(event.at)), approval));
    const data = { run_id: run.id, ...place, agent: run.agent, request_id: request.id, requester, tools };
    return { type, timestamp: event.at, data };
  });
}

/** The same for every attempt and channel, so that a receiver can drop repeats. */
function messageId(event: JournalEvent, part: number | 'slack'): string {
  return `msg_${event.hash.slice(0, 32)}_${part}`;
}

/** Sends one channel what `announce` would, for an event that reports no outcome. It throws if a message fails. */
export async function announceTo(channel: SharedChannel, journal: JournalStore, position: NewsPosition): Promise<void> {
  const news = await readNews(journal, position);
  if (news) await Promise.all(news.announcements.map((each, n) => channel.send(messageId(news.event, n), each)));
}

/** A process that is stopping has not given up: the event stays queued, and is sent after the restart. */
function isStopping(error: unknown): boolean {
  return error instanceof Error && error.name === 'AbortError';
}

/**
 * Sends the event at `seq` to every shared channel and the Slack app at once, and news of an outcome to its approvers
 * too. It records the deliveries that were given up.
 */
export async function announce(
  services: AnnounceServices,
  sessionId: string,
  seq: number,
  from?: number,
): Promise<void> {
  const { journals, channels, directory, syncSlack, telemetry } = services;
  const news = await readNews(journals.store, { sessionId, seq, from });
  if (!news) return;
  const { event } = news;
  if (event.type === 'session_deleted') {
    await syncSlack?.(sessionId, event).catch((error) => {
      if (isStopping(error)) throw error;
      telemetry.problem("A deleted session's Slack messages could not be updated", error, { session_id: sessionId });
    });
  }
  if (!('run' in event) || event.run === undefined) return;
  const { run } = event;
  const outcomes = await outcomeNewsOf(services, sessionId, event);
  await addUnknownRows(
    services.records,
    outcomes.map(({ announcement }) => announcement.data.call),
  );
  const announcements = [...news.announcements, ...outcomes.map(({ announcement }) => announcement)];

  const deliver = async (
    channel: string,
    announcement: Announcement | undefined,
    send: (id: string) => Promise<void>,
  ): Promise<void> => {
    const id = messageId(event, announcement ? announcements.indexOf(announcement) : 'slack');
    try {
      await send(id);
    } catch (error) {
      if (isStopping(error)) throw error;
      const failure = { channel, message_id: id, message_type: announcement?.type ?? event.type };
      await journals.note(
        { sessionId, seq },
        { type: 'delivery_failed', run, ...failure, error: clip(messageOf(error), 500) },
      );
    }
  };
  const posts = announcements.flatMap((announcement) =>
    channels.map((channel) => deliver(channel.name, announcement, (id) => channel.send(id, announcement))),
  );
  if (syncSlack) posts.push(deliver('slack app', undefined, () => syncSlack(sessionId, event)));
  const mails = outcomes.flatMap(({ announcement, approvers }) =>
    [...approvers]
      .filter(([person]) => directory.groupsOf(person).length > 0)
      .map(([to, request]) =>
        deliver(`mail to ${to}`, announcement, () => mailOutcome(services, announcement, to, request)),
      ),
  );
  const broken = (await Promise.allSettled([...posts, ...mails])).find((delivery) => delivery.status === 'rejected');
  if (broken) throw broken.reason;
}
