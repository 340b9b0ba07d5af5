import { html, raw } from 'hono/html';
import { awaitsConfirmation } from '../../core/approval/call-wording.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { CallView, RequestView } from '../../core/wire/types.js';
import { type CardOptions, callCard } from './call.js';
import { withLineFeeds } from './fields.js';
import { allAtOnceForm, type FormState } from './forms.js';
import { documentOf, problemNotice } from './shell.js';
import { isGate, standingOf } from './standing.js';
import { block, count, type Html, moment, named } from './text.js';

const ACCEPTED = {
  recorded: 'Your decision is recorded.',
  'already settled': 'Someone else had already decided the same way.',
  'passed on': 'Your edit is recorded. It is not a vote, because others must now decide the call.',
  unchanged: 'These are the arguments that the call already has, so nothing was recorded.',
};

export interface PageState extends FormState {
  readonly person: string;
  readonly now: number;
  /** Why the form that was just sent was refused. */
  readonly problem?: string;
  /** What came of the form that was just sent, if it was not refused. */
  readonly accepted?: keyof typeof ACCEPTED;
}

/** What the calls and the prompt may take of a Lambda reply. The rest is for the frame and for withheld calls. */
const ROOM_BYTES = LIMITS.directTransferBytes - 256 * 1024;
/** An edit form must also fit the request that sends it back, with its line breaks doubled. */
const EDITOR_BYTES = LIMITS.bodyBytes * 0.75;
const PROMPT_EXCERPT_CHARS = 2_000;

function bytesOf(markup: Html): number {
  return Buffer.byteLength(String(markup));
}

/** The fullest form of a call's card that fits. */
function fitCard(request: RequestView, call: CallView, options: CardOptions, room: number): [Html, shown: boolean] {
  const full = callCard(request, call, options);
  if (bytesOf(full) <= (options.editing?.call === call.id ? Math.min(room, EDITOR_BYTES) : room)) return [full, true];
  const brief = callCard(request, call, { ...options, detail: 'brief' });
  if (bytesOf(brief) <= room) return [brief, true];
  return [callCard(request, call, { ...options, detail: 'withheld' }), false];
}

function showPrompt(prompt: string, room: number): Html {
  const whole = block(withLineFeeds(prompt), 'The prompt', 'prompt');
  if (prompt.length <= PROMPT_EXCERPT_CHARS || bytesOf(whole) <= room) return whole;
  return html`${block(clip(prompt, PROMPT_EXCERPT_CHARS), 'The start of the prompt', 'prompt')}
    <p class="note">This is only the start. At ${count(prompt.length, 'character')}, all of it does not fit here.</p>`;
}

function headline(request: RequestView, { now, person, review }: PageState): string {
  if (review) return 'Review your changes';
  if (request.tools.some((call) => awaitsConfirmation(call, person))) return 'Confirm your edit';
  if (request.tools.some((call) => call.can_decide)) return 'Your approval is needed';
  const [title, ...others] = new Set(request.tools.map((call) => standingOf(request, call, now).title));
  return title && others.length === 0 ? title : 'Nothing is left for you to decide';
}

function origin(request: RequestView, room: number): Html {
  const who = html`<b>${named(request.requester)}</b>`;
  const when = html`<p class="note">Requested ${moment(request.requested_at)}</p>`;
  if (isGate(request)) return html`<p>${who} asked for approval before going ahead.</p>${when}`;
  return html`<p>${who} asked the agent <b>${named(request.agent)}</b>:</p>${showPrompt(request.prompt, room)}${when}`;
}

function acceptedNotice(accepted: keyof typeof ACCEPTED, open: number): Html {
  if (accepted === 'unchanged') return html`<p class="callout warn" role="status"><b>${ACCEPTED[accepted]}</b></p>`;
  const left = open > 0 && ` ${count(open, 'more call')} below ${open > 1 ? 'need' : 'needs'} one.`;
  return html`<p class="callout good" role="status"><b>${ACCEPTED[accepted]}</b>${left}</p>`;
}

/** Whether the review of an edit can be shown whole. It cannot be approved otherwise. */
export function reviewFits(request: RequestView, state: PageState): boolean {
  const call = request.tools.find(({ id }) => id === state.review?.call.id);
  return !call || bytesOf(callCard(request, call, { ...state, id: 'call-1' })) <= ROOM_BYTES;
}

/** The whole page for one person's link. A review has its one call alone. */
export function requestPage(request: RequestView, state: PageState): Html {
  const tools = request.tools.filter(({ id }) => id === (state.review?.call.id ?? id));
  let room = ROOM_BYTES;
  let allShown = true;
  const cards = tools.map((call, index) => {
    const [card, shown] = fitCard(request, call, { ...state, id: `call-${index + 1}` }, room);
    room -= bytesOf(card);
    allShown &&= shown;
    return card;
  });
  const open = tools.filter((call) => call.can_decide);
  const isEditing = open.some((call) => call.id === state.editing?.call);
  const mayChange = tools.some((call) => {
    const { tone, underWay } = standingOf(request, call, state.now);
    return underWay || (tone === 'warn' && call.status === 'pending');
  });
  const title = headline(request, state);
  return documentOf(
    state.problem ? `Not recorded: ${title}` : title,
    html`${state.problem && problemNotice(state.problem)}
      ${state.accepted && acceptedNotice(state.accepted, open.length)}
      <h1>${title}</h1>
      <div class="origin">${origin(request, room)}</div>
      ${raw(cards.join(''))}
      ${open.length > 1 && allShown && !isEditing && allAtOnceForm(open, state)}
      ${mayChange && html`<p class="links"><a href="?">Check again</a></p>`}`,
    html`<p>This link decides as <b>${named(state.person)}</b>. Do not forward it.</p>
      <p>Request <code>${request.request_id}</code></p>`,
  );
}
