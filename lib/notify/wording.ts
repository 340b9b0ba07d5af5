import { ASKED_AGAIN, budgetSentence, lacksEditorsVote } from '../core/approval/call-wording.js';
import type { CallAnnouncement, CallSummary } from '../core/wire/types.js';
import { inertLine } from './inert.js';

/* What mail and Slack both say about calls. */

export function timeOf(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
}

/** Such as `refund (3 calls), send_mail`. */
export function namesOf(calls: readonly Pick<CallSummary, 'name'>[]): string {
  const counts = new Map<string, number>();
  for (const { name } of calls) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Array.from(counts, ([name, count]) => (count > 1 ? `${name} (${count} calls)` : name)).join(', ');
}

/** Stands in for "Approval needed", so that a second asking is not taken for a copy of the first. */
export const NEEDED_AGAIN = 'Approval needed again';

/** Says where the rest of a masked call is, and how the call stands in each of its budgets. */
export function noticesOf({ masked, budgets = [] }: CallSummary): string[] {
  const maskNote =
    'Sensitive arguments are masked here, and facts, budgets, hints and previews are left out. The approval page has them.';
  return [...(masked ? [maskNote] : []), ...budgets.map(budgetSentence)];
}

export function whyAskedAgain({ asked_again }: CallSummary): string[] {
  return asked_again ? [`ASKED AGAIN: ${ASKED_AGAIN[asked_again]}`] : [];
}

/** Who must decide and by when, or else what was decided, and the votes so far. */
export function standingOf(call: CallSummary): string[] {
  const votes = call.votes
    .slice(0, 5)
    .map(({ approved, by }) => `${approved ? 'Approved' : 'Denied'} by ${inertLine(by, 100)}`);
  const unvoted = lacksEditorsVote(call) ? ' (the edit is not a vote)' : '';
  const history = [
    ...(call.edited_by ? [`Arguments edited by ${inertLine(call.edited_by, 100)}${unvoted}`] : []),
    ...votes,
    ...(call.votes.length > votes.length ? [`and ${call.votes.length - votes.length} more votes`] : []),
  ];
  if (call.status !== 'pending') return [`Outcome: ${call.status}`, ...history];

  const groups = [call.approvers, ...(call.escalated_to ? [call.escalated_to] : [])]
    .map((group) => (group === 'owner' ? 'the person who asked' : inertLine(group, 64)))
    .join(' or ');
  return [
    `Needs: ${call.quorum === 1 ? '1 approval' : `${call.quorum} approvals`} from ${groups}`,
    `Deadline: ${timeOf(call.expires_at)}`,
    ...history,
  ];
}

export const OUTCOME_TITLES: Record<CallAnnouncement['type'], string> = {
  'call.unknown': 'Outcome unknown',
  'call.failed': 'Approved, but not done',
  'call.resolved': 'Unknown outcome resolved',
};

/** What came of the call, and what its reader can do about it. */
export function outcomeLines({ type, data: { call } }: CallAnnouncement): string[] {
  const { resolution, status } = call;
  if (resolution)
    return [
      `${inertLine(resolution.by, 100)} found that it ${resolution.took_effect ? 'took effect' : 'had no effect'}.`,
    ];
  if (type === 'call.failed')
    return [
      status === 'error'
        ? 'The call was approved, and then failed.'
        : 'The call was approved, and then stopped before it ran.',
    ];
  return [
    'The call started and gave no result, so it may or may not have taken effect.',
    'Check in the system that it acts on. Then record what you found, with --took-effect or --no-effect:',
    `countersign resolve ${call.id} --note "How you found out"`,
  ];
}
