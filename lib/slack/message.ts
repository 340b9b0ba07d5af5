import { requesterName } from '../core/approval/views.js';
import type { JsonObject } from '../core/base/json.js';
import type { OutcomeResolved, ResultStatus } from '../core/journal/events.js';
import { type CallApproval, type CallStatus, type RequestState, versionsOf } from '../core/journal/request.js';
import type { PartialRun } from '../core/journal/run.js';
import type { CallSummary } from '../core/wire/types.js';
import { inertLine, quote } from '../notify/inert.js';
import { escaped, plain } from '../notify/slack-text.js';
import { NEEDED_AGAIN, OUTCOME_TITLES, standingOf } from '../notify/wording.js';
import { linkNonce } from '../workflow/approvals/link.js';
import type { ControlServices } from '../workflow/services.js';
import { detailsOf } from './call-details.js';

/* What the app shows: a call's message, and the form that asks why it is denied. */

export type MessageServices = Pick<ControlServices, 'directory' | 'links' | 'clock'>;

/** What one message is about. */
export interface Subject {
  readonly run: PartialRun;
  readonly request: RequestState;
  readonly approval: CallApproval;
  /** The call as it was when the message was posted. An edit gives it a new id, and a new message. */
  readonly callId: string;
  readonly resolution?: OutcomeResolved;
}

/** The nonce tells the request from one that took its id after a restore from backup, or in another data folder. */
export function buttonValue(request: RequestState, callId: string): string {
  return `${request.id} ${linkNonce(request)} ${callId}`;
}

export const WITHHELD = {
  masked: 'This call has masked arguments, so it can be approved only in the inbox.',
  too_long: 'This call is too long to show whole, so it can be approved only in the inbox.',
} as const;

const SETTLED: Record<Exclude<CallStatus, 'pending'>, string> = {
  approved: 'Approved',
  denied: 'Denied',
  expired: 'Expired, so denied',
  cancelled: 'Cancelled',
};

type Standing = readonly [heading: string, note?: string];

const STOPPED: Standing = [OUTCOME_TITLES['call.failed'], 'The call was stopped before it ran.'];

const RESULTS: Record<ResultStatus | 'running', Standing> = {
  running: [SETTLED.approved],
  unreported: [SETTLED.approved],
  ok: [SETTLED.approved, 'The call ran.'],
  error: [OUTCOME_TITLES['call.failed'], 'The call failed.'],
  denied: STOPPED,
  expired: STOPPED,
  skipped: STOPPED,
  unknown: [
    OUTCOME_TITLES['call.unknown'],
    'The call started and gave no result, so it may or may not have taken effect. Check, and resolve it in the inbox.',
  ],
};

function standing({ approval, resolution }: Subject, call: CallSummary): Standing {
  const { status, result, askedAgainIn } = approval;
  if (status === 'pending') {
    return [call.escalated_to ? 'Escalated: approval needed' : call.asked_again ? NEEDED_AGAIN : 'Approval needed'];
  }
  if (status !== 'approved') return [SETTLED[status]];
  if (resolution) {
    const found = resolution.took_effect ? 'took effect' : 'had no effect';
    return [OUTCOME_TITLES['call.resolved'], `${inertLine(resolution.by, 100)} found that it ${found}.`];
  }
  if (askedAgainIn) return ['Asked again', 'Something changed before the call could run, so it needs a new approval.'];
  return result ? RESULTS[result] : [SETTLED.approved];
}

/** Without `expand`, Slack folds a long section behind "Show more", and the buttons would approve unread text. */
function section(text: string): JsonObject {
  return { type: 'section', text: plain(text), expand: true };
}

function buttons(value: string, canApprove: boolean): JsonObject {
  const approve = { type: 'button', action_id: 'approve', style: 'primary', text: plain('Approve'), value };
  const deny = { type: 'button', action_id: 'deny', style: 'danger', text: plain('Deny'), value };
  return { type: 'actions', elements: canApprove ? [approve, deny] : [deny] };
}

/** The arguments of `chat.postMessage` or `chat.update`. `text` is what a notification shows. */
function compose(heading: string, blocks: readonly JsonObject[]): JsonObject {
  return {
    text: escaped(heading, 300),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    blocks: [{ type: 'header', text: plain(escaped(heading, 150)) }, ...blocks],
  };
}

export const DELETED_MESSAGE = compose('Request deleted', [
  section('The session of this request has been deleted, so there is nothing to decide.'),
]);

function inboxUrl({ links }: MessageServices, request: RequestState): string {
  return `${links.baseUrl()}/inbox/requests/${request.id}`;
}

export function callMessage(services: MessageServices, subject: Subject): JsonObject {
  const { run, request, approval, callId } = subject;
  const { call, sections, withheld } = detailsOf(approval, services.clock.now());
  const isPending = approval.status === 'pending';
  // The only text that Slack formats. A request's id holds nothing that could end the link.
  const link = { type: 'mrkdwn', verbatim: true, text: `<${inboxUrl(services, request)}|Open in the inbox>` };
  const footer = { type: 'context', elements: [link] };
  const [heading, note] = standing(subject, call);
  const editedMessage = (opening: string, sequel: string): JsonObject => {
    const text = `${inertLine(call.edited_by ?? '', 100)} edited this call, ${sequel}.`;
    return compose(`${opening}: ${inertLine(call.name)}`, [section(escaped(text)), footer]);
  };
  // New arguments never take the place of old ones above a live button, where someone may be about to click.
  if (isPending && callId !== call.id) return editedMessage('Edited', 'so it has to be decided anew');
  // The group that it went to may keep its calls out of this channel, or out of Slack.
  if (versionsOf(approval).find(({ id }) => id === callId)?.approvers !== call.approvers) {
    return editedMessage(heading, 'and it went to another group');
  }

  const reason = call.votes.findLast((vote) => vote.reason)?.reason;
  const about = [
    `Call: ${inertLine(call.name)}`,
    `Asked by: ${inertLine(requesterName(services.directory, run))}`,
    ...(run.kind === 'agent' ? [`Agent: ${inertLine(request.event.agent)}`] : []),
  ];
  const votes = [...standingOf(call), ...(reason ? ['Reason:', quote(reason, 300, 5).text] : [])];
  return compose(`${heading}: ${inertLine(call.title ?? call.name)}`, [
    ...(note ? [section(escaped(note, 300))] : []),
    section(escaped(about.join('\n'), 600)),
    ...sections.map(section),
    { type: 'divider' },
    section(escaped(votes.join('\n'), 1_200)),
    ...(isPending && withheld ? [section(WITHHELD[withheld])] : []),
    ...(isPending ? [buttons(buttonValue(request, callId), !withheld)] : []),
    footer,
  ]);
}

/** The id of the form's one block, and of the field in it. */
export const REASON_FIELD = 'reason';

/** `metadata` comes back with the reason. */
export function denyForm(call: CallSummary, metadata: string): JsonObject {
  const readers = call.masked ? 'The agent is told' : 'The agent and this channel are told';
  return {
    type: 'modal',
    callback_id: 'deny',
    private_metadata: metadata,
    title: plain('Deny this call'),
    submit: plain('Deny'),
    close: plain('Cancel'),
    blocks: [
      section(escaped(inertLine(call.title ?? call.name))),
      {
        type: 'input',
        block_id: REASON_FIELD,
        label: plain('Reason'),
        hint: plain(`${readers} your reason.`),
        element: { type: 'plain_text_input', action_id: REASON_FIELD, multiline: true, focus_on_load: true },
      },
    ],
  };
}
