import { FACTS_TITLE } from '../core/approval/call-wording.js';
import type { NoticeKind } from '../core/journal/events.js';
import type { CallView } from '../core/wire/types.js';
import type { Notice, OutcomeNotice } from '../workflow/ports.js';
import { type Excerpt, inertLine, quote, quoteArguments, quoteFacts } from './inert.js';
import {
  NEEDED_AGAIN,
  namesOf,
  noticesOf,
  OUTCOME_TITLES,
  outcomeLines,
  standingOf,
  whyAskedAgain,
} from './wording.js';

export interface MailText {
  readonly subject: string;
  readonly text: string;
}

const OPENINGS: Record<NoticeKind, { readonly subject: string; readonly line: string }> = {
  approval_notified: { subject: 'Approval needed', line: 'Your approval is needed.' },
  approval_reminded: { subject: 'Reminder: approval needed', line: 'Reminder: a request is still waiting for you.' },
  approval_escalated: {
    subject: 'Escalated: approval needed',
    line: 'A request was escalated to you because it has not been decided yet.',
  },
};

/** No further call is described past this. One call takes under 32 KB, and SNS takes 256 KiB. */
const CALLS_BYTES = 32 * 1024;
const SUBJECT_CHARS = 99;

/** A plain-text mail whose only URL is the reader's own link, which comes before anything that others wrote. */
export function composeMail(notice: Notice | OutcomeNotice): MailText {
  return notice.kind === 'outcome' ? outcomeMail(notice) : requestMail(notice);
}

function outcomeMail({ link, announcement }: OutcomeNotice): MailText {
  const { call } = announcement.data;
  const paragraphs = [
    'A call that you approved needs a look. Its request is on this page:',
    link,
    outcomeLines(announcement).join('\n'),
    [
      `Call: ${inertLine(call.name)}`,
      `Asked by: ${inertLine(call.requester)}`,
      ...section('Arguments', quoteArguments(call.args, 2_400)),
      ...(call.reason ? section('Reason', quote(call.reason, 800, 10)) : []),
    ].join('\n'),
    'Lines that start with | quote the model or a tool. Replying to this mail does nothing.',
  ];
  return {
    subject: subjectOf(`${OUTCOME_TITLES[announcement.type]}: ${call.name}`),
    text: `${paragraphs.join('\n\n')}\n`,
  };
}

function requestMail({ kind, link, request }: Notice): MailText {
  const { tools } = request;
  const calls: string[] = [];
  let bytes = 0;
  for (const [index, call] of tools.entries()) {
    if (bytes > CALLS_BYTES) {
      calls.push(`Not shown: ${tools.length - index} more of the ${tools.length} calls. The page shows them all.`);
      break;
    }
    const text = describeCall(call, tools.length > 1 ? `Call ${index + 1} of ${tools.length}` : 'Call');
    calls.push(text);
    bytes += Buffer.byteLength(text);
  }

  const paragraphs = [
    `${OPENINGS[kind].line} Review it, then approve or deny, on this page:`,
    link,
    [
      `Asked by: ${inertLine(request.requester)}`,
      ...(request.agent ? [`Agent: ${inertLine(request.agent)}`] : []),
      ...(request.prompt ? section('Their prompt', quote(request.prompt, 1_000, 15)) : []),
    ].join('\n'),
    ...calls,
    [
      'A call that is not decided by its deadline is denied. Replying to this mail does nothing.',
      'The link at the top decides in your name, so do not forward this mail.',
      'Lines that start with | quote the requester, the model or a tool. Web addresses in them',
      'are broken up with [ ], and hidden characters are spelt out.',
    ].join('\n'),
    `Request: ${inertLine(request.request_id)}`,
  ];
  const isAgain = kind === 'approval_notified' && tools.some((call) => call.asked_again);
  const opening = isAgain ? NEEDED_AGAIN : OPENINGS[kind].subject;
  return { subject: subjectOf(`${opening}: ${namesOf(tools)}`), text: `${paragraphs.join('\n\n')}\n` };
}

function describeCall(call: CallView, label: string): string {
  const facts = quoteFacts(call, 2_000);
  return [
    `${label}: ${inertLine(call.name)}`,
    ...(call.warning ? [`WARNING: ${inertLine(call.warning, 500)}`] : []),
    ...whyAskedAgain(call),
    ...noticesOf(call),
    ...(facts ? section(FACTS_TITLE, facts) : []),
    ...section('Arguments', quoteArguments(call.args, 2_400)),
    ...(call.hint ? section('Hint', quote(call.hint, 800, 10)) : []),
    ...(call.preview ? section('Preview', quote(call.preview, 1_500)) : []),
    ...standingOf(call),
  ].join('\n');
}

function section(title: string, { text, isCut }: Excerpt): string[] {
  return [isCut ? `${title} (cut short here; read the rest on the page):` : `${title}:`, text];
}

/** SNS refuses a subject of 100 characters or with a control character, and has long asked for ASCII. */
function subjectOf(text: string): string {
  const ascii = inertLine(text.normalize('NFD').replace(/\p{M}/gu, '')).replace(/[^ -~]/gu, '?');
  return ascii.length > SUBJECT_CHARS ? `${ascii.slice(0, SUBJECT_CHARS - 3)}...` : ascii;
}
