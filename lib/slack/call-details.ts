import { FACTS_TITLE } from '../core/approval/call-wording.js';
import { maskedSummary } from '../core/approval/masking.js';
import { callSummary } from '../core/approval/views.js';
import type { CallApproval } from '../core/journal/request.js';
import type { CallSummary } from '../core/wire/types.js';
import { type Excerpt, quote, quoteArguments, quoteFacts } from '../notify/inert.js';
import { escaped, SECTION_CHARS } from '../notify/slack-text.js';
import { noticesOf, whyAskedAgain } from '../notify/wording.js';

/** Slack refuses a message from about 13,000 characters of blocks. The rest is kept for the heading and the votes. */
const WHOLE_CHARS = 8_000;
const WHOLE_LINES = 60;
/** For each of the six parts of a call that does not fit, once it is escaped. */
const EXCERPT_CHARS = 900;
const EXCERPT_LINES = 10;

export interface CallDetails {
  readonly call: CallSummary;
  /** Escaped, and each short enough for one section. */
  readonly sections: readonly string[];
  /** Why the sections are not all that an approver has to see. Such a call cannot be approved in Slack. */
  readonly withheld?: 'masked' | 'too_long';
}

function partsOf(call: CallSummary, preview: string | undefined, chars: number, lines: number): Excerpt[] {
  const titled = (title: string, part: Excerpt | undefined): Excerpt[] =>
    part ? [{ ...part, text: `${title}:\n${part.text}` }] : [];
  const quoted = (text: string | undefined): Excerpt | undefined => (text ? quote(text, chars, lines) : undefined);
  const notices = [...whyAskedAgain(call), ...noticesOf(call)].join('\n');
  return [
    ...titled('WARNING', quoted(call.warning)),
    ...(notices ? [{ text: notices, isCut: false }] : []),
    ...titled(FACTS_TITLE, quoteFacts(call, chars)),
    ...titled('Arguments', quoteArguments(call.args, chars)),
    ...titled('Hint', quoted(call.hint)),
    ...titled('Preview', quoted(preview)),
  ];
}

/** Escaping can make text five times as long. Shorter values are then better than losing the last of them. */
function excerptsOf(call: CallSummary, preview: string | undefined): string[] {
  const terse = partsOf(call, preview, 150, EXCERPT_LINES);
  return partsOf(call, preview, 600, EXCERPT_LINES).map((part, index) => {
    const fits = escaped(part.text).length <= EXCERPT_CHARS;
    return escaped((fits ? part : (terse[index] ?? part)).text, EXCERPT_CHARS);
  });
}

/** What a channel is shown of a call. Both the message and the check of a click go by this, so they always agree. */
export function detailsOf(approval: CallApproval, now: number): CallDetails {
  const call = maskedSummary(callSummary(approval, now), approval);
  const preview = call.masked ? undefined : approval.asked.preview;
  // Values share their room equally. With this much, only a value that could never fit a section is cut.
  const parts = partsOf(call, preview, 20 * SECTION_CHARS, WHOLE_LINES);
  const whole = parts.map(({ text }) => escaped(text, Number.POSITIVE_INFINITY));
  const fits =
    parts.every(({ isCut }) => !isCut) &&
    whole.every((text) => text.length <= SECTION_CHARS) &&
    JSON.stringify(whole).length <= WHOLE_CHARS;
  const sections = fits ? whole : excerptsOf(call, preview);
  return { call, sections, withheld: call.masked ? 'masked' : fits ? undefined : 'too_long' };
}
