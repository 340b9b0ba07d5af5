import { Access, groupsOf, linkViewer } from '../core/access.js';
import { messageOf } from '../core/errors.js';
import type { ApprovalMailed, NoticeKind } from '../core/events.js';
import { isoTime } from '../core/ids.js';
import { clip } from '../core/limits.js';
import {
  type ApprovalRequest,
  awaitsFirstMail,
  isOverdue,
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

/** One mail to each person who has yet to vote, about all their calls. One failure does not stop the others. */
async function mailPeople(
  { directory, links, mailer, clock }: ControlServices,
  run: RunState,
  request: ApprovalRequest,
  kind: NoticeKind,
  tickets: readonly Ticket[],
): Promise<Pick<ApprovalMailed, 'sent' | 'failed'>> {
  const now = clock.now();
  const edits = editCount(request);
  const letters = directory.people.flatMap((to) => {
    const access = new Access(directory, run, linkViewer(to), now);
    const theirs = tickets.filter(
      (ticket) =>
        groupsToMail(ticket, kind, now).some((group) => directory.includes(group, to)) &&
        access.isEligible(ticket) &&
        !access.ownVote(ticket),
    );
    return theirs.length > 0 ? [{ to, view: requestView(access, request, theirs) }] : [];
  });
  const results = await Promise.all(
    letters.map(async ({ to, view }): Promise<{ to: string; error?: string }> => {
      try {
        await mailer.send({ kind, to, link: await linkFor(links, request, to, edits), request: view });
        return { to };
      } catch (error) {
        return { to, error: clip(messageOf(error), 500) };
      }
    }),
  );
  const failed = results.flatMap(({ to, error }) => (error === undefined ? [] : [{ to, error }]));
  const sent = results.filter(({ error }) => error === undefined).map(({ to }) => to);
  return { sent, failed: failed.length > 0 ? failed : undefined };
}

/** Sends first mails, reminders and escalations that are due, and then records it: a crash repeats, never skips. */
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
    const outcome = await mailPeople(services, run, request, kind, tickets);
    await cursor.commit((slot): ApprovalMailed | undefined => {
      if (!slot.run || run.end || tickets.every((ticket) => ticket.mailed.has(kind))) return undefined;
      return { type: kind, run: run.seq, request: request.event.seq, calls, ...outcome };
    });
  }
}
