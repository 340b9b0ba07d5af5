import { FACTS_TITLE } from '../core/approval/call-wording.js';
import type { JsonObject } from '../core/base/json.js';
import type { Announcement, ApprovalAnnouncement, CallAnnouncement, CallSummary } from '../core/wire/types.js';
import type { SharedChannel } from '../workflow/ports.js';
import { type DeliveryOptions, destination } from './deliver.js';
import { type Excerpt, inertLine, quote, quoteArguments, quoteFacts } from './inert.js';
import { escaped, plain, SECTION_CHARS } from './slack-text.js';
import {
  NEEDED_AGAIN,
  namesOf,
  noticesOf,
  OUTCOME_TITLES,
  outcomeLines,
  standingOf,
  whyAskedAgain,
} from './wording.js';

const TITLES: Record<ApprovalAnnouncement['type'], string> = {
  'approval.requested': 'Approval needed',
  'approval.reminded': 'Reminder: approval needed',
  'approval.escalated': 'Escalated: approval needed',
  'approval.decided': 'Decided',
  'approval.expired': 'Expired, so denied',
};

/** Slack takes 50 blocks a message, and refuses long messages of any shape. */
const CALLS_CHARS = 9_000;
const MOST_CALLS = 10;

/** Posts to a Slack incoming webhook. Everyone in the channel reads it, so it holds no link at all. */
export function slackChannel(options: DeliveryOptions): SharedChannel {
  // Slack's 4xx means a revoked URL or an archived channel.
  const { name, deliver } = destination('slack', options, (status) => status < 500 && status !== 429 && status !== 408);
  return {
    name,
    async send(_id, announcement): Promise<void> {
      const message = slackMessageOf(announcement);
      if (message) await deliver(JSON.stringify(message));
    },
  };
}

function slackMessageOf(announcement: Announcement): JsonObject | undefined {
  if (announcement.type === 'run.finished') {
    const { status, agent, run_id, error_code = 'unknown' } = announcement.data;
    // A message for every answer would bury the requests.
    if (status !== 'failed') return undefined;
    return compose(
      `Run failed: ${inertLine(error_code)}`,
      [escaped(`Agent: ${inertLine(agent)}`)],
      `Run: ${inertLine(run_id)}`,
    );
  }

  if (isAboutOutcome(announcement)) return outcomeMessage(announcement);

  const { tools, requester, agent, request_id } = announcement.data;
  const sections = [escaped(`Asked by: ${inertLine(requester)}${agent && `\nAgent: ${inertLine(agent)}`}`)];
  let chars = 0;
  for (const [index, call] of tools.entries()) {
    const texts = describeCall(call);
    chars += texts.join('').length;
    if ((index > 0 && chars > CALLS_CHARS) || index === MOST_CALLS) {
      sections.push(`Not shown: ${tools.length - index} more of the ${tools.length} calls.`);
      break;
    }
    sections.push(...texts);
  }
  const isOpen = tools.some((call) => call.status === 'pending');
  const footer = isOpen ? 'Approvers decide through the link in their mail, where nothing is cut. ' : '';
  const isAgain = announcement.type === 'approval.requested' && tools.some((call) => call.asked_again);
  const title = `${isAgain ? NEEDED_AGAIN : TITLES[announcement.type]}: ${inertLine(namesOf(tools), 100)}`;
  return compose(title, sections, `${footer}Request: ${inertLine(request_id)}`);
}

function isAboutOutcome(announcement: Announcement): announcement is CallAnnouncement {
  return announcement.type in OUTCOME_TITLES;
}

function outcomeMessage(announcement: CallAnnouncement): JsonObject {
  const { call } = announcement.data;
  const said = call.resolution ? call.resolution.note : call.reason;
  const about = [
    `Asked by: ${inertLine(call.requester)}`,
    ...outcomeLines(announcement),
    ...(said ? [call.resolution ? 'Note:' : 'Reason:', quote(said, 300, 5).text] : []),
  ];
  const args = valuesSection('Arguments', (chars) => quoteArguments(call.args, chars));
  const title = `${OUTCOME_TITLES[announcement.type]}: ${inertLine(call.name, 100)}`;
  return compose(title, [escaped(about.join('\n')), ...(args ? [args] : [])], `Run: ${inertLine(call.run_id)}`);
}

/** Escaping can make text five times as long. Shorter values are then better than losing the last of them. */
function valuesSection(title: string, quoteWithin: (chars: number) => Excerpt | undefined): string | undefined {
  return [1_200, 500]
    .flatMap((chars) => quoteWithin(chars) ?? [])
    .map(({ text }, attempt) => escaped(`${title}:\n${text}`, attempt === 0 ? Infinity : SECTION_CHARS))
    .find((text) => text.length <= SECTION_CHARS);
}

function describeCall(call: CallSummary): string[] {
  const reason = call.votes.findLast((vote) => vote.reason)?.reason;
  const heading = [
    ...(call.title ? [`Title: ${inertLine(call.title)}`] : []),
    `Call: ${inertLine(call.name)}`,
    ...(call.warning ? [`WARNING: ${inertLine(call.warning, 300)}`] : []),
    ...whyAskedAgain(call),
    ...noticesOf(call),
  ].join('\n');
  const standing = [
    ...standingOf(call),
    ...(reason ? ['Reason:', quote(reason, 300, 5).text] : []),
    ...(call.hint ? ['Hint:', quote(call.hint, 300, 5).text] : []),
  ].join('\n');
  const facts = valuesSection(FACTS_TITLE, (chars) => quoteFacts(call, chars));
  const args = valuesSection('Arguments', (chars) => quoteArguments(call.args, chars));
  const about = facts ? [escaped(heading), facts, escaped(standing)] : [escaped(`${heading}\n${standing}`)];
  return args ? [...about, args] : about;
}

/** `sections` are already escaped. */
function compose(title: string, sections: readonly string[], footer: string): JsonObject {
  return {
    text: escaped(title),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(escaped(title, 150)) },
      ...sections.map((text) => ({ type: 'section', text: plain(text) })),
      { type: 'context', elements: [plain(escaped(footer))] },
    ],
  };
}
