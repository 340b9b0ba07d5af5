import type { Position } from '../../core/base/ids.js';
import { parseEvent } from '../../core/journal/chain.js';
import type { JournalEvent } from '../../core/journal/events.js';
import type { NextStep, SharedChannel } from '../../workflow/ports.js';
import { announcedFrom, announceTo, isAnnounced } from '../../workflow/relay/announce.js';
import { logEvent, logSession } from '../../workflow/relay/log.js';
import { reportsOutcome } from '../../workflow/relay/outcomes.js';
import { relay } from '../../workflow/relay/relay.js';
import { expireSession } from '../../workflow/relay/retention.js';
import type { RelayServices } from '../../workflow/services.js';
import { ABORTED, failStep } from '../../workflow/steps/fail.js';
import { eventAt } from '../../workflow/store/call-stories.js';
import { partitionKey, TTL_ATTRIBUTE } from '../layout.js';
import type { Table } from '../ports/table.js';
import type { ControlInput } from '../steps.js';

/**
 * One piece of the relay's work. Each is safe to repeat and is retried alone, so that a wake-up that keeps failing
 * does not post to Slack each time. Jobs wait in a queue across deploys, so this is a stored format.
 */
export type RelayJob =
  | { readonly job: 'relay' | 'announce'; readonly sessionId: string; readonly seq: number }
  /** Writes the log's rows that one event changed. */
  | { readonly job: 'log'; readonly sessionId: string; readonly seq: number }
  /** Writes all of a session's rows. `countersign backfill-log` sends it. */
  | { readonly job: 'backfill'; readonly sessionId: string }
  /** Sets the session's retention marker. */
  | { readonly job: 'mark'; readonly sessionId: string }
  /** The marker ran out. */
  | { readonly job: 'retire'; readonly sessionId: string }
  /** The run's execution ended without ending the run. */
  | { readonly job: 'fail'; readonly payload: NextStep };

export interface JobServices extends RelayServices {
  readonly table: Pick<Table, 'put'>;
  readonly control: { tell(input: ControlInput): Promise<void> };
  /** The events topic, where the stack has no other shared channel and no Slack app. */
  readonly onlyChannel?: SharedChannel;
  readonly retentionSeconds?: number;
  readonly hasSlackApp?: boolean;
  /** Present where the stack streams. Removes what killed steps have left of the runs before `seq`. */
  removeDrafts?(sessionId: string, seq: number): Promise<void>;
}

/** Lambda's longest timeout, and a minute for clock skew. */
const LONGEST_STEP_MS = 16 * 60_000;

/** Events never carry a TTL, which would remove them one by one from a session that may be live again. */
function setMarker({ table }: JobServices, sessionId: string, lookAt: number): Promise<void> {
  const ttl = { N: String(Math.ceil(lookAt / 1000)) };
  return table.put(partitionKey('retention', sessionId), 'marker', { [TTL_ATTRIBUTE]: ttl });
}

/** The event that a job is about. `undefined` if it has to be read, and its session has been deleted. */
async function eventOf(
  { journals }: JobServices,
  position: Position,
  text?: string,
): Promise<JournalEvent | undefined> {
  return text === undefined ? eventAt(journals, position) : parseEvent(text);
}

/**
 * Control announces, in an invocation of its own, since a dead webhook is retried for a minute and would hold up the
 * shard. Where there is only the events topic, one quick attempt from here usually saves that invocation.
 */
async function haveAnnounced(services: JobServices, sessionId: string, event: JournalEvent): Promise<void> {
  const { onlyChannel, journals, control } = services;
  const position = { sessionId, seq: event.seq, from: announcedFrom(event) };
  if (onlyChannel && !reportsOutcome(event)) {
    try {
      return await announceTo(onlyChannel, journals.store, position);
    } catch {
      // Control tries for longer, and records the failure if it has to give up.
    }
  }
  await control.tell({ step: 'announce', ...position });
}

/** False if the job must come again later. `text` is the job's event, where the stream brought it along. */
export async function runRelayJob(services: JobServices, job: RelayJob, text?: string): Promise<boolean> {
  const { retentionSeconds, clock, log } = services;
  switch (job.job) {
    case 'announce': {
      const event = await eventOf(services, job, text);
      if (event && isAnnounced(event, services.hasSlackApp)) await haveAnnounced(services, job.sessionId, event);
      return true;
    }
    case 'relay': {
      const event = await eventOf(services, job, text);
      if (!event) return true;
      // A step still running at a deletion can write into a place that the purge has freed, so it is repeated.
      const isFinal = event.type !== 'session_deleted' || clock.now() > Date.parse(event.at) + LONGEST_STEP_MS;
      await relay(services, job.sessionId, event);
      if (event.type === 'session_deleted') await services.removeDrafts?.(job.sessionId, job.seq);
      return isFinal;
    }
    case 'log': {
      const event = await eventOf(services, job, text);
      if (log && event) await logEvent({ ...services, log }, job.sessionId, event);
      return true;
    }
    case 'backfill':
      if (!log) throw new Error('This stack has no auditors, and so no log');
      await logSession({ ...services, log }, job.sessionId);
      return true;
    case 'mark':
      if (retentionSeconds) await setMarker(services, job.sessionId, clock.now() + retentionSeconds * 1000);
      return true;
    case 'retire': {
      const lookAt = retentionSeconds && (await expireSession(services, job.sessionId, retentionSeconds));
      if (lookAt) await setMarker(services, job.sessionId, lookAt);
      return true;
    }
    case 'fail':
      return (await failStep(services, job.payload, ABORTED)).next === 'done';
  }
}
