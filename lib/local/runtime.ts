import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import type { ApproverDirectory } from '../core/agent/people.js';
import { type Clock, systemClock } from '../core/base/clock.js';
import type { SlackClicks } from '../slack/answer.js';
import { syncMessages } from '../slack/sync.js';
import { checkEdit } from '../workflow/calls/edit.js';
import { claimGate } from '../workflow/calls/gate-run.js';
import { listExposedTools } from '../workflow/calls/toolsets.js';
import type { Telemetry } from '../workflow/ports.js';
import type { LogServices } from '../workflow/relay/log.js';
import { firstStep } from '../workflow/relay/relay.js';
import type { AnnounceServices, ApiServices, AuditLog } from '../workflow/services.js';
import { JournalCache } from '../workflow/store/journal-cache.js';
import { localChannels } from './channels.js';
import type { LoadedTree } from './deployment.js';
import { LocalDrafts } from './drafts.js';
import { Driver, type StepServices } from './driver.js';
import { listEarlierSessions } from './earlier-sessions.js';
import { FollowUps } from './follow-ups.js';
import { LogFeed } from './log-feed.js';
import type { LocalOptions } from './options.js';
import { Outbox } from './outbox.js';
import { keptSecret } from './secrets.js';
import { localSignIn } from './sign-in.js';
import { localSlack } from './slack.js';
import { LocalBlobs } from './stores/blobs.js';
import type { Database } from './stores/database.js';
import { SqliteJournal } from './stores/journal.js';
import { SqliteLog } from './stores/log-store.js';
import { SqliteRecords } from './stores/records.js';
import { localTelemetry } from './telemetry.js';
import { Timetable } from './timetable.js';

/** How long closing waits for steps and deliveries under way. What it cuts short is taken up at the next start. */
const CLOSING_GRACE_MS = 2_000;

/** A stream outlasts the longest reply, and waits a minute for people. */
const STREAM_BOUNDS = { seconds: 15 * 60, pauseSeconds: 60 };

/** One process serves every session here, so it keeps many more than a Lambda function does. */
const CACHE_SIZE = {
  journals: 1_024,
  bytes: Math.min(256 * 2 ** 20, Math.floor(getHeapStatistics().heap_size_limit / 8)),
};

export type LocalServices = StepServices & ApiServices & AnnounceServices;

export interface Runtime {
  readonly outbox: Outbox;
  readonly slack?: SlackClicks;
  services(): LocalServices;
  redeploy(deployment: LoadedTree): void;
  /** Takes up unfinished runs and deliveries. */
  recover(): void;
  close(): Promise<void>;
}

export interface Site {
  readonly data: string;
  readonly database: Database;
  readonly directory: ApproverDirectory;
  baseUrl(): string;
}

/** A clock whose timers end with `signal`, so that a hung tool's timeout does not keep the process alive. */
function stoppable(clock: Clock, signal: AbortSignal): Clock {
  const pending = new Set<() => void>();
  signal.addEventListener('abort', () => {
    for (const cancelTimer of pending) cancelTimer();
  });
  return {
    now: () => clock.now(),
    at(time, action): () => void {
      const cancelTimer = (): void => {
        pending.delete(cancelTimer);
        cancel();
      };
      const cancel = clock.at(time, () => {
        pending.delete(cancelTimer);
        action();
      });
      pending.add(cancelTimer);
      return cancelTimer;
    },
  };
}

/** Wires the workflow to SQLite, the outbox and the driver. */
export async function createRuntime(site: Site, first: LoadedTree, options: LocalOptions): Promise<Runtime> {
  const { data, database, directory, baseUrl } = site;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const clock = stoppable(options.clock ?? systemClock, closing.signal);
  const logFeed: LogFeed | undefined = directory.hasAuditors
    ? new LogFeed(
        database,
        new SqliteLog(database, clock, options.logKeepDays),
        () => services as LogServices & LocalServices,
      )
    : undefined;
  const logOf = ({ guardedTools }: LoadedTree): AuditLog | undefined =>
    logFeed && { store: logFeed.store, guardedTools };
  const flushed = (): Promise<void> => database.flushed();
  const drafts = new LocalDrafts();
  const lines = localTelemetry(options.log);
  const telemetry: Telemetry = {
    ...lines,
    recorded(sessionId, event): void {
      logFeed?.follow(sessionId, event);
      drafts.recorded(sessionId);
      // A line holds the event's hash, which an audit later looks for in the journal.
      if (options.log) database.afterFlush(() => lines.recorded(sessionId, event));
    },
  };
  const journal = new SqliteJournal(database);
  const timetable = new Timetable(database);
  const driver: Driver = new Driver(timetable, () => services);
  database.isBusy = () => driver.hasSeveralRuns;
  database.isCrowded = () => driver.hasQueue;
  const followUps: FollowUps = new FollowUps(database, () => services);
  const outbox = new Outbox(data, flushed, options.onMail);
  const linkKeys = [await keptSecret(join(data, 'link-key'), () => randomBytes(32).toString('base64url'))];
  const slack: SlackClicks | undefined =
    options.slackApp && localSlack(options.slackApp, directory, () => services, closing.signal, flushed);
  let services: LocalServices = {
    ...first,
    log: logOf(first),
    journals: new JournalCache(journal, clock, telemetry, CACHE_SIZE),
    clock,
    telemetry,
    records: new SqliteRecords(database),
    blobs: new LocalBlobs(database, join(data, 'blobs')),
    drafts,
    streaming: { drafts, ...STREAM_BOUNDS },
    customerRuns: options.customerRuns,
    exclusive: true,
    stopped: closing.signal,
    directory,
    scheduler: driver,
    mailer: outbox,
    links: { baseUrl, keys: async () => linkKeys },
    signIn: localSignIn(database, clock, outbox, options.signIn),
    channels: await localChannels(options, data, closing.signal),
    syncSlack: slack && ((sessionId, event) => syncMessages(services, slack.app, sessionId, event)),
    checkEdit: (edit) => checkEdit(services, edit),
    claimGate: (claim) => claimGate(services, claim),
    listExposedTools: () => listExposedTools(services),
  };
  await listEarlierSessions(database, services);
  journal.onAppend((sessionId, event) => {
    const runId = timetable.follow(sessionId, event);
    const needsModel = event.type === 'run_started' && firstStep(sessionId, event).next === 'model';
    if (runId) void driver.nudge(runId, { first: needsModel ? 'model' : 'tools' });
    followUps.follow(sessionId, event);
  });
  return {
    outbox,
    slack,
    services: () => services,
    redeploy(deployment): void {
      services = { ...services, ...deployment, log: logOf(deployment) };
    },
    recover(): void {
      driver.recover();
      followUps.recover();
      logFeed?.recover();
    },
    async close(): Promise<void> {
      const grace = setTimeout(CLOSING_GRACE_MS, undefined, { signal: closing.signal }).catch(() => undefined);
      await Promise.race([driver.stop().then(() => Promise.all([followUps.drain(), logFeed?.drain()])), grace]);
      // Lets the last log lines out. Closing the database reports a flush that failed.
      await flushed().catch(() => undefined);
      followUps.stop();
      logFeed?.stop();
      closing.abort();
      try {
        database.close();
      } catch (error) {
        telemetry.problem(
          "The database's log could not be emptied; the next start reads it, and nothing is lost",
          error,
        );
      }
      journal.releaseAll();
      drafts.close();
    },
  };
}
