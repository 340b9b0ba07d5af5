import { EXPLANATION_TITLE, FACTS_TITLE } from '../core/approval/call-wording.js';
import { type NoticeKind, runKindOf } from '../core/journal/events.js';
import type { CallView, RequestView } from '../core/wire/types.js';
import type { Notice, OutcomeNotice } from '../workflow/ports.js';
import { type Excerpt, inertLine, quote, quoteArguments, quoteFacts } from './inert.js';
import { subjectOf } from './subject.js';
import { NEEDED_AGAIN, noticesOf, OUTCOME_TITLES, outcomeLines, standingOf, whyAskedAgain } from './wording.js';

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

const VOID_VOTE = 'Your earlier approval no longer counts, because the arguments were edited after it.';

/** No further call is described past this. One call takes under 32 KB, and SNS takes 256 KiB. */
const CALLS_BYTES = 32 * 1024;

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
      ...headingLines(call, 'Call'),
      `Asked by: ${inertLine(call.requester)}`,
      ...section('Arguments', quoteArguments(call.args, 2_400)),
      ...(call.reason ? section('Reason', quote(call.reason, 800, 10)) : []),
    ].join('\n'),
    'Lines that start with | quote the model or a tool. Replying to this mail does nothing.',
  ];
  return {
    subject: subjectOf(OUTCOME_TITLES[announcement.type], [call]),
    text: `${paragraphs.join('\n\n')}\n`,
  };
}

function headingLines({ title, name }: Pick<CallView, 'title' | 'name'>, label: string): string[] {
  if (title === undefined) return [`${label}: ${inertLine(name)}`];
  return [`${label}: ${inertLine(title, 400)}`, `Name: ${inertLine(name)}`];
}

function originLines(request: RequestView): string[] {
  const askedBy = `Asked by: ${inertLine(request.requester)}`;
  switch (runKindOf(request)) {
    case 'gate':
      return [askedBy, 'They wait for your approval, and then go ahead themselves.'];
    case 'call':
      return [askedBy, 'They asked to use a tool, which runs once it is approved.'];
    case 'agent':
      return [
        askedBy,
        `Agent: ${inertLine(request.agent)}`,
        ...(request.prompt ? section('Their prompt', quote(request.prompt, 1_000, 15)) : []),
      ];
  }
}

function requestMail({ kind, to, link, request }: Notice): MailText {
  const { tools } = request;
  const calls: string[] = [];
  let bytes = 0;
  for (const [index, call] of tools.entries()) {
    if (bytes > CALLS_BYTES) {
      calls.push(`Not shown: ${tools.length - index} more of the ${tools.length} calls. The page shows them all.`);
      break;
    }
    const text = describeCall(call, to, tools.length > 1 ? `Call ${index + 1} of ${tools.length}` : 'Call');
    calls.push(text);
    bytes += Buffer.byteLength(text);
  }

  const needsSignIn = tools.every((call) => call.require_sign_in);
  const paragraphs = [
    `${OPENINGS[kind].line} ${needsSignIn ? 'You need to sign in to decide it. Start' : 'Review it, then approve or deny,'} on this page:`,
    link,
    originLines(request).join('\n'),
    ...calls,
    ...(request.explanation ? [section(EXPLANATION_TITLE, quote(request.explanation, 1_000, 15)).join('\n')] : []),
    [
      'A call that is not decided by its deadline is denied. Replying to this mail does nothing.',
      needsSignIn
        ? 'The link at the top cannot decide by itself.'
        : 'The link at the top decides in your name, so do not forward this mail.',
      'Lines that start with | quote the requester, the model or a tool. Web addresses in them',
      'are broken up with [ ], and hidden characters are spelt out.',
    ].join('\n'),
    `Request: ${inertLine(request.request_id)}`,
  ];
  const isAgain = kind === 'approval_notified' && tools.some((call) => call.asked_again);
  const opening = isAgain ? NEEDED_AGAIN : OPENINGS[kind].subject;
  return { subject: subjectOf(opening, tools), text: `${paragraphs.join('\n\n')}\n` };
}

function describeCall(call: CallView, reader: string, label: string): string {
  const facts = quoteFacts(call, 2_000);
  return [
    ...headingLines(call, label),
    ...(call.warning ? [`WARNING: ${inertLine(call.warning, 500)}`] : []),
    ...whyAskedAgain(call),
    ...(call.void_votes?.some(({ by }) => by === reader) ? [VOID_VOTE] : []),
    ...noticesOf(call),
    ...(facts ? section(FACTS_TITLE, facts) : []),
    ...section('Arguments', quoteArguments(call.args, 2_400)),
    ...(call.hint ? section('Hint', quote(call.hint, 800, 10)) : []),
    ...(call.preview ? section('Preview', quote(call.preview, 1_500)) : []),
    ...standingOf(call),
    ...(call.edit_reason ? section("The editor's reason", quote(call.edit_reason, 800, 10)) : []),
    ...(call.require_sign_in ? ['Sign-in: needed to decide this call'] : []),
  ].join('\n');
}

function section(title: string, { text, isCut }: Excerpt): string[] {
  return [isCut ? `${title} (cut short here; read the rest on the page):` : `${title}:`, text];
}
