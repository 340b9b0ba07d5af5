/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { awaitsConfirmation } from '../../core/approval/call-wording.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { RequestView } from '../../core/wire/types.js';
import { CallCard, type CallCardProps } from '../components/call-card.js';
import { hasPrompt, statusLabelOf } from '../components/call-status.js';
import { renderHtml } from '../components/document.js';
import { AllAtOnceForm } from '../components/forms.js';
import { BoldName, TextBlock, Time, VisibleText } from '../components/text.js';
import { count } from '../components/wording.js';
import { withLineFeeds } from '../forms/fields.js';
import type { FormState } from '../forms/form-state.js';
import { renderPage } from './layout.js';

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

/** What the calls and the prompt may take of a Lambda reply. The rest is for the layout and for withheld calls. */
const ROOM_BYTES = LIMITS.directTransferBytes - 256 * 1024;
/** An edit form must also fit the request that sends it back, with its line breaks doubled. */
const EDITOR_BYTES = LIMITS.bodyBytes * 0.75;
const PROMPT_EXCERPT_CHARS = 2_000;

function bytesOf(content: VNode): number {
  return Buffer.byteLength(renderHtml(content));
}

/** The fullest form of a call's card that fits in `room` bytes. */
function fitCard(props: CallCardProps, room: number): { detail: CallCardProps['detail']; bytes: number } {
  const full = bytesOf(<CallCard {...props} />);
  const isEditing = props.form?.editing?.call === props.call.id;
  if (full <= (isEditing ? Math.min(room, EDITOR_BYTES) : room)) return { detail: undefined, bytes: full };
  const brief = bytesOf(<CallCard {...props} detail="brief" />);
  if (brief <= room) return { detail: 'brief', bytes: brief };
  return { detail: 'withheld', bytes: bytesOf(<CallCard {...props} detail="withheld" />) };
}

/** The whole prompt if it fits in `room` bytes, or else its start. */
function fitPrompt(prompt: string, room: number): VNode {
  const whole = <TextBlock text={withLineFeeds(prompt)} label="The prompt" variant="prompt" />;
  if (prompt.length <= PROMPT_EXCERPT_CHARS || bytesOf(whole) <= room) return whole;
  return (
    <>
      <TextBlock text={clip(prompt, PROMPT_EXCERPT_CHARS)} label="The start of the prompt" variant="prompt" />
      <p class="note">This is only the start. At {count(prompt.length, 'character')}, all of it does not fit here.</p>
    </>
  );
}

function headline(request: RequestView, { now, person, review }: PageState): string {
  if (review) return 'Review your changes';
  if (request.tools.some((call) => awaitsConfirmation(call, person))) return 'Confirm your edit';
  if (request.tools.some((call) => call.can_decide)) return 'Your approval is needed';
  const [title, ...others] = new Set(request.tools.map((call) => statusLabelOf(request, call, now).title));
  return title && others.length === 0 ? title : 'Nothing is left for you to decide';
}

function Origin({ request, prompt }: { readonly request: RequestView; readonly prompt: VNode }): VNode {
  const who = <BoldName name={request.requester} />;
  return (
    <div class="origin">
      {!hasPrompt(request) ? (
        <p>{who} asked for approval before going ahead.</p>
      ) : (
        <>
          <p>
            {who} asked the agent <BoldName name={request.agent} />:
          </p>
          {prompt}
        </>
      )}
      <p class="note">
        Requested <Time iso={request.requested_at} />
      </p>
    </div>
  );
}

function ProblemNotice({ message }: { readonly message: string }): VNode {
  return (
    <div class="callout bad" role="alert">
      <b>That was not recorded.</b>{' '}
      <p class="hint">
        <VisibleText text={clip(message, 4_000)} />
      </p>
    </div>
  );
}

function AcceptedNotice({
  accepted,
  open,
}: {
  readonly accepted: keyof typeof ACCEPTED;
  readonly open: number;
}): VNode {
  if (accepted === 'unchanged')
    return (
      <p class="callout warn" role="status">
        <b>{ACCEPTED[accepted]}</b>
      </p>
    );
  const left = open > 0 && ` ${count(open, 'more call')} below ${open > 1 ? 'need' : 'needs'} one.`;
  return (
    <p class="callout good" role="status">
      <b>{ACCEPTED[accepted]}</b>
      {left}
    </p>
  );
}

/** Whether the review of an edit can be shown whole. It cannot be approved otherwise. */
export function reviewFits(request: RequestView, state: PageState): boolean {
  const call = request.tools.find(({ id }) => id === state.review?.call.id);
  const { now, person } = state;
  return (
    !call ||
    bytesOf(<CallCard id="call-1" request={request} call={call} now={now} person={person} form={state} />) <= ROOM_BYTES
  );
}

/** The whole page for one person's link. During the review of an edit, it shows only the edited call. */
export function renderRequestPage(request: RequestView, state: PageState): string {
  const { now, person } = state;
  const calls = request.tools.filter(({ id }) => id === (state.review?.call.id ?? id));
  let room = ROOM_BYTES;
  const cards = calls.map((call, index): CallCardProps => {
    const props = { id: `call-${index + 1}`, request, call, now, person, form: state };
    const { detail, bytes } = fitCard(props, room);
    room -= bytes;
    return { ...props, detail };
  });
  const allShown = cards.every(({ detail }) => detail !== 'withheld');
  const open = calls.filter((call) => call.can_decide);
  const isEditing = open.some((call) => call.id === state.editing?.call);
  const mayChange = calls.some((call) => {
    const { tone, underWay } = statusLabelOf(request, call, now);
    return underWay || (tone === 'warn' && call.status === 'pending');
  });
  const title = headline(request, state);
  return renderPage(
    state.problem ? `Not recorded: ${title}` : title,
    <>
      {state.problem && <ProblemNotice message={state.problem} />}
      {state.accepted && <AcceptedNotice accepted={state.accepted} open={open.length} />}
      <h1>{title}</h1>
      <Origin request={request} prompt={fitPrompt(request.prompt, room)} />
      {cards.map((props) => (
        <CallCard {...props} />
      ))}
      {open.length > 1 && allShown && !isEditing && <AllAtOnceForm calls={open} typed={state.typed} />}
      {mayChange && (
        <p class="links">
          <a href="?">Check again</a>
        </p>
      )}
    </>,
    <>
      <p>
        This link decides as <BoldName name={person} />. Do not forward it.
      </p>
      <p>
        Request <code>{request.request_id}</code>
      </p>
    </>,
  );
}
