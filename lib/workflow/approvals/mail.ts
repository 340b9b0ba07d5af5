import { Access, groupsOf, personViewer } from '../../core/approval/access.js';
import { mailedView } from '../../core/approval/masking.js';
import { messageOf } from '../../core/base/errors.js';
import { isoTime } from '../../core/base/ids.js';
import { clip } from '../../core/base/limits.js';
import type { ApprovalMailed, NoticeKind } from '../../core/journal/events.js';
import {
  awaitsFirstMail,
  type CallApproval,
  isOverdue,
  mailRetryTime,
  mailTime,
  pendingApprovals,
  type RequestState,
} from '../../core/journal/request.js';
import type { PartialRun } from '../../core/journal/run.js';
import type { ControlServices } from '../services.js';
import type { OpenedRequest } from '../store/journal-cache.js';
import { addToInboxes } from './inbox-rows.js';
import { editCount, linkFor } from './link.js';

const KINDS: readonly NoticeKind[] = ['approval_notified', 'approval_reminded', 'approval_escalated'];

function isDue(approval: CallApproval, kind: NoticeKind, now: number): boolean {
  if (kind === 'approval_notified') return awaitsFirstMail(approval);
  return now >= mailTime(approval, kind) && !isOverdue(approval, now);
}

function groupsToMail(approval: CallApproval, kind: NoticeKind, now: number): string[] {
  const { approvers, escalate } = approval.asked;
  if (kind === 'approval_escalated') return escalate ? [escalate.to] : [];
  const hasEscalated = kind === 'approval_reminded' && approval.mailed.has('approval_escalated');
  return hasEscalated ? groupsOf(approval, approval.asked, now) : [approvers];
}

/** The mail, if any, that a person should get about a call. */
type MailRule = (approval: CallApproval, person: string) => NoticeKind | undefined;

/** One mail to each person who has yet to vote, about all their calls. One failure does not stop the others. */
async function mailPeople(
  { directory, links, mailer, clock }: ControlServices,
  run: PartialRun,
  request: RequestState,
  approvals: readonly CallApproval[],
  kindFor: MailRule,
): Promise<Pick<ApprovalMailed, 'sent' | 'failed'>> {
  const now = clock.now();
  const edits = editCount(request);
  const letters = directory.people.flatMap((to) => {
    // Not as a link's holder: a person is also mailed about the calls for which they have to sign in.
    const access = new Access(directory, run, personViewer(to, 'inbox'), now);
    const theirs = approvals.filter(
      (approval) => kindFor(approval, to) && access.isEligible(approval) && !access.ownVote(approval),
    );
    const kind = theirs[0] && kindFor(theirs[0], to);
    return kind ? [{ kind, to, request: mailedView(access, request, theirs) }] : [];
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
async function retryMail(services: ControlServices, opened: OpenedRequest): Promise<void> {
  const { journal, run, request } = opened;
  const now = services.clock.now();
  const approvals = pendingApprovals(request).filter(
    (approval) => now >= mailRetryTime(approval) && !isOverdue(approval, now),
  );
  if (approvals.length === 0) return;
  const calls = approvals.map((approval) => approval.asked.id);
  const outcome = await mailPeople(services, run, request, approvals, (approval, to) => approval.unreached.get(to));
  await journal.commit((slot): ApprovalMailed | undefined => {
    if (!slot.run || run.end || approvals.every((approval) => now < mailRetryTime(approval))) return undefined;
    // Always as `approval_notified`: a second `approval_reminded` would be announced to the shared channels again.
    return { type: 'approval_notified', run: run.seq, request: request.event.seq, calls, ...outcome, retry: true };
  });
}

/** Sends first mails, reminders, escalations and retries that are due, and then records it: a crash repeats, never skips. */
export async function sendDueMail(services: ControlServices, opened: OpenedRequest): Promise<void> {
  const { journal, run, request } = opened;
  for (const kind of KINDS) {
    const now = services.clock.now();
    const approvals = pendingApprovals(request).filter((approval) => isDue(approval, kind, now));
    if (approvals.length === 0) continue;
    const calls = approvals.map((approval) => approval.asked.id);
    if (kind === 'approval_escalated') {
      const groups = approvals.flatMap((approval) => groupsToMail(approval, kind, now));
      await addToInboxes(services.records, run, request.id, groups, isoTime(now));
    }
    const outcome = await mailPeople(services, run, request, approvals, (approval, to) =>
      groupsToMail(approval, kind, now).some((group) => services.directory.includes(group, to)) ? kind : undefined,
    );
    await journal.commit((slot): ApprovalMailed | undefined => {
      if (!slot.run || run.end || approvals.every((approval) => approval.mailed.has(kind))) return undefined;
      return { type: kind, run: run.seq, request: request.event.seq, calls, ...outcome };
    });
  }
  await retryMail(services, opened);
}
