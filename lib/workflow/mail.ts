import { Access, groupsOf, linkViewer } from '../core/access.js';
import { messageOf } from '../core/errors.js';
import type { ApprovalMailed, NoticeKind } from '../core/events.js';
import { isoTime } from '../core/ids.js';
import { clip } from '../core/limits.js';
import {
  type ApprovalRequest,
  awaitsFirstMail,
  isOverdue,
  mailRetryTime,
  mailTime,
  pendingTickets,
  type Ticket,
} from '../core/request.js';
import type { RunState } from '../core/run.js';
import { requestView } from '../core/views.js';
import { addToInboxes } from './inbox-rows.js';
import type { RunCursor } from './ledger.js';
import { editCount, linkFor } from './link.js';
import type { ControlServices } from './services.js';

const KINDS: readonly NoticeKind[] = ['approval_notified', 'approval_reminded', 'approval_escalated'];

function isDue(ticket: Ticket, kind: NoticeKind, now: number): boolean {
  if (kind === 'approval_notified') return awaitsFirstMail(ticket);
  return now >= mailTime(ticket, kind) && !isOverdue(ticket, now);
}

function groupsToMail(ticket: Ticket, kind: NoticeKind, now: number): string[] {
  const { approvers, escalate } = ticket.asked;
  if (kind === 'approval_escalated') return escalate ? [escalate.to] : [];
  const hasEscalated = kind === 'approval_reminded' && ticket.mailed.has('approval_escalated');
  return hasEscalated ? groupsOf(ticket, ticket.asked, now) : [approvers];
}

/** The mail, if any, that a person should get about a call. */
type MailRule = (ticket: Ticket, person: string) => NoticeKind | undefined;

/** One mail to each person who has yet to vote, about all their calls. One failure does not stop the others. */
async function mailPeople(
  { directory, links, mailer, clock }: ControlServices,
  run: RunState,
  request: ApprovalRequest,
  tickets: readonly Ticket[],
  kindFor: MailRule,
): Promise<Pick<ApprovalMailed, 'sent' | 'failed'>> {
  const now = clock.now();
  const edits = editCount(request);
  const letters = directory.people.flatMap((to) => {
    const access = new Access(directory, run, linkViewer(to), now);
    const theirs = tickets.filter(
      (ticket) => kindFor(ticket, to) && access.isEligible(ticket) && !access.ownVote(ticket),
    );
    const kind = theirs[0] && kindFor(theirs[0], to);
    return kind ? [{ kind, to, request: requestView(access, request, theirs) }] : [];
  });
  const results = await Promise.all(
    letters.map(async (letter): Promise<{ to: string; error?: string; calls: string[] }> => {
      const { to } = letter;
      const calls = letter.request.tools.map(({ id }) => id);
      try {
        await mailer.send({ ...letter, link: await linkFor(links, request, to, edits) });
        return { to, calls };
      } catch (error) {
        return { to, calls, error: clip(messageOf(error), 500) };
      }
    }),
  );
  const failed = results.flatMap(({ to, error, calls }) => (error === undefined ? [] : [{ to, error, calls }]));
  const sent = results.filter(({ error }) => error === undefined).map(({ to }) => to);
  return { sent, failed: failed.length > 0 ? failed : undefined };
}

/** Tries once more to reach those whose mail failed, if it is time. */
async function retryMail(
  services: ControlServices,
  cursor: RunCursor,
  run: RunState,
  request: ApprovalRequest,
): Promise<void> {
  const now = services.clock.now();
  const tickets = pendingTickets(request).filter((ticket) => now >= mailRetryTime(ticket) && !isOverdue(ticket, now));
  if (tickets.length === 0) return;
  const calls = tickets.map((ticket) => ticket.asked.id);
  const outcome = await mailPeople(services, run, request, tickets, (ticket, to) => ticket.unreached.get(to));
  await cursor.commit((slot): ApprovalMailed | undefined => {
    if (!slot.run || run.end || tickets.every((ticket) => now < mailRetryTime(ticket))) return undefined;
    // Always as `approval_notified`: a second `approval_reminded` would be announced to the shared channels again.
    return { type: 'approval_notified', run: run.seq, request: request.event.seq, calls, ...outcome, retry: true };
  });
}

/** Sends first mails, reminders, escalations and retries that are due, and then records it: a crash repeats, never skips. */
export async function sendDueMail(
  services: ControlServices,
  cursor: RunCursor,
  run: RunState,
  request: ApprovalRequest,
): Promise<void> {
  for (const kind of KINDS) {
    const now = services.clock.now();
    const tickets = pendingTickets(request).filter((ticket) => isDue(ticket, kind, now));
    if (tickets.length === 0) continue;
    const calls = tickets.map((ticket) => ticket.asked.id);
    if (kind === 'approval_escalated') {
      const groups = tickets.flatMap((ticket) => groupsToMail(ticket, kind, now));
      await addToInboxes(services.records, run, request.id, groups, isoTime(now));
    }
    const outcome = await mailPeople(services, run, request, tickets, (ticket, to) =>
      groupsToMail(ticket, kind, now).some((group) => services.directory.includes(group, to)) ? kind : undefined,
    );
    await cursor.commit((slot): ApprovalMailed | undefined => {
      if (!slot.run || run.end || tickets.every((ticket) => ticket.mailed.has(kind))) return undefined;
      return { type: kind, run: run.seq, request: request.event.seq, calls, ...outcome };
    });
  }
  await retryMail(services, cursor, run, request);
}
