import { setTimeout as sleep } from 'node:timers/promises';
import { groupsOf } from '../core/approval/access.js';
import { sha256 } from '../core/base/hash.js';
import type { JsonObject } from '../core/base/json.js';
import type { JournalEvent } from '../core/journal/events.js';
import { isOverdue, pendingApprovals, versionsOf } from '../core/journal/request.js';
import { LAST_START_MS, RETRY_DELAYS_MS } from '../notify/deliver.js';
import type { BaseServices } from '../workflow/services.js';
import type { OpenedRequest } from '../workflow/store/journal-cache.js';
import { NO_ANSWER, type SlackApp, SlackError } from './app.js';
import { callMessage, DELETED_MESSAGE, type MessageServices, type Subject } from './message.js';
import { keyOf, type Posted, PostedMessages } from './posted.js';

/*
 * An event only prompts a look. What a message shows comes from the journal as it is now, read under the session's
 * lock, so events may come twice or out of order. Only an open call is ever posted. That is why a message's record can
 * go once the message is final: no late event will take the missing record for a message that is still to be posted.
 */

type SyncServices = BaseServices & MessageServices;

interface Sync {
  readonly services: SyncServices;
  readonly app: SlackApp;
  readonly sessionId: string;
  readonly event: JournalEvent;
  readonly messages: PostedMessages;
  readonly giveUpAt: number;
}

/** The messages that the open calls of the event's request should have. */
async function wantedMessages({ services, app, sessionId, event }: Sync): Promise<Posted[]> {
  const seq = event.type === 'approval_requested' ? event.seq : 'request' in event ? event.request : undefined;
  const opened = seq === undefined ? undefined : await services.journals.request({ sessionId, seq });
  const now = services.clock.now();
  return (opened ? pendingApprovals(opened.request) : [])
    .filter((approval) => !isOverdue(approval, now))
    .flatMap((approval) =>
      [...new Set(groupsOf(approval, approval.asked, now))].flatMap((group) => {
        const channel = app.channelOf(group);
        return channel ? [{ request: approval.request, callId: approval.asked.id, group, channel }] : [];
      }),
    );
}

function subjectOf(opened: OpenedRequest | undefined, { callId }: Posted, event: JournalEvent): Subject | undefined {
  const approval = opened?.request.approvals.find((each) => versionsOf(each).some(({ id }) => id === callId));
  if (!opened || !approval) return undefined;
  // A request's fold ends with its run, and an outcome can be resolved later than that.
  const isResolved = event.type === 'outcome_resolved' && event.call === approval.original.id;
  return { run: opened.run, request: opened.request, approval, callId, resolution: isResolved ? event : undefined };
}

function isFinal({ run, approval, resolution }: Subject): boolean {
  const { status, result, askedAgainIn } = approval;
  if (status !== 'approved') return status !== 'pending';
  if (result === 'unknown') return resolution !== undefined;
  return Boolean(askedAgainIn ?? run.end ?? (result && result !== 'running'));
}

async function send({ app, messages, giveUpAt }: Sync, method: string, args: JsonObject): Promise<JsonObject> {
  if (Date.now() > giveUpAt) throw new SlackError(method, 'no time was left for it', {});
  await messages.renewLock();
  return app.call(method, args);
}

async function post(sync: Sync, wanted: Posted, message: JsonObject): Promise<void> {
  try {
    const { channel, ts } = await send(sync, 'chat.postMessage', { ...message, channel: wanted.channel });
    const digest = sha256(JSON.stringify(message));
    await sync.messages.put({ ...wanted, channel: String(channel ?? wanted.channel), ts: String(ts), digest });
  } catch (error) {
    if (!(error instanceof SlackError) || error.reason !== NO_ANSWER) throw error;
    // Slack cannot tell a repeat from a new message, so a slow Slack would get one copy for each attempt.
    await sync.messages.put(wanted);
    throw new SlackError('chat.postMessage', `${NO_ANSWER}; it may have been posted, so it is not sent again`);
  }
}

async function update(sync: Sync, posted: Posted, message: JsonObject, isLast: boolean): Promise<void> {
  const { channel, ts } = posted;
  const digest = sha256(JSON.stringify(message));
  const isStale = ts !== undefined && digest !== posted.digest;
  try {
    if (isStale) await send(sync, 'chat.update', { ...message, channel, ts });
  } catch (error) {
    // Slack will never take this update, as when someone has deleted the message.
    if (isLast && error instanceof SlackError && !error.retry) await sync.messages.remove(posted);
    throw error;
  }
  if (isLast) await sync.messages.remove(posted);
  else if (isStale) await sync.messages.put({ ...posted, digest });
}

/** Goes over the session's messages once. One that fails does not stop the others. */
async function syncOnce(sync: Sync): Promise<SlackError[]> {
  const { services, sessionId, event, messages } = sync;
  const posted = await messages.list();
  const known = new Set(posted.map(keyOf));
  const missing = (await wantedMessages(sync)).filter((wanted) => !known.has(keyOf(wanted)));
  const requests = new Map<number, OpenedRequest | undefined>();
  const failingChannels = new Set<string>();
  const errors: SlackError[] = [];
  for (const each of [...posted, ...missing]) {
    if (failingChannels.has(each.channel)) continue;
    const seq = each.request;
    if (!requests.has(seq)) requests.set(seq, await services.journals.request({ sessionId, seq }));
    const subject = subjectOf(requests.get(seq), each, event);
    const message = subject ? callMessage(services, subject) : DELETED_MESSAGE;
    const isLast = !subject || isFinal(subject) || (event.type === 'session_deleted' && seq < event.seq);
    try {
      if (known.has(keyOf(each))) await update(sync, each, message, isLast);
      else if (!isLast) await post(sync, each, message);
    } catch (error) {
      if (!(error instanceof SlackError)) throw error;
      errors.push(error);
      if (error.retry) failingChannels.add(each.channel);
    }
  }
  return errors;
}

/** Brings a session's messages up to date after `event`. It retries by itself, and throws when it gives up. */
export async function syncMessages(
  services: SyncServices,
  app: SlackApp,
  sessionId: string,
  event: JournalEvent,
): Promise<void> {
  const messages = new PostedMessages(services, sessionId);
  const giveUpAt = Date.now() + LAST_START_MS;
  const sync = { services, app, sessionId, event, messages, giveUpAt };
  if ((await messages.isEmpty()) && (await wantedMessages(sync)).length === 0) return;
  let refusal: SlackError | undefined;
  for (let failures = 0; ; ) {
    const errors = await messages.withLock(giveUpAt, app.stopped, () => syncOnce(sync));
    refusal ??= errors.find(({ retry }) => !retry);
    const passing = errors.find(({ retry }) => retry);
    if (!passing) break;
    // A rate limit uses up no attempt: a request of many calls meets one after every few messages.
    const askedMs = Math.max(...errors.map(({ retry }) => retry?.afterMs ?? 0));
    const waitMs = askedMs || (RETRY_DELAYS_MS[failures++] ?? Number.POSITIVE_INFINITY);
    if (Date.now() + waitMs > giveUpAt) throw passing;
    await sleep(waitMs, undefined, { signal: app.stopped });
  }
  if (refusal) throw refusal;
}
