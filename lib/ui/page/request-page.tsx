/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { awaitsConfirmation, headingOf } from '../../core/approval/call-wording.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { visibleLine } from '../../core/base/visible.js';
import type { CallView, RequestView } from '../../core/wire/types.js';
import { CallCard, type CallCardProps } from '../components/call-card.js';
import { statusLabelOf } from '../components/call-status.js';
import { Conversation, Origin } from '../components/context.js';
import { renderHtml } from '../components/document.js';
import { HiddenFields, PageForm } from '../components/form-parts.js';
import { AllAtOnceForm } from '../components/forms.js';
import { Name, TextBlock } from '../components/text.js';
import { count } from '../components/wording.js';
import { draftOf, isAboutSeveral } from '../forms/drafts.js';
import { withLineFeeds } from '../forms/fields.js';
import { type FormState, type Review, reasonFor, reopened } from '../forms/form-state.js';
import { AcceptedNotice, ProblemNotice } from './notices.js';
import type { PageState } from './page-state.js';

/** A request as one person sees it at one moment. */
export interface Reading {
  readonly request: RequestView;
  readonly person: string;
  readonly now: number;
  /** Further fields of the page's form. */
  readonly hidden?: Readonly<Record<string, string>>;
  /** The headings of the calls that `request` leaves out, because this person has to sign in for them. */
  readonly behindSignIn: readonly string[];
}

/** What the cards, the conversation and the prompt may take of a Lambda reply. The rest is for the layout and for withheld calls. */
const ROOM_BYTES = LIMITS.directTransferBytes - 256 * 1024;
/** The edit forms must also fit the request that sends them back, with their line breaks doubled. */
const EDITOR_BYTES = LIMITS.bodyBytes * 0.75;
const PROMPT_EXCERPT_CHARS = 2_000;

/** The id of a card's heading, for an address that scrolls to it. */
export function cardIdOf(callId: string): string {
  return encodeURIComponent(callId);
}

function bytesOf(content: VNode): number {
  return Buffer.byteLength(renderHtml(content));
}

/** Gives each card, in turn, the fullest form that still fits. Returns the room that they leave. */
function fitCards(cards: readonly CallCardProps[], bytes: number): { fitted: CallCardProps[]; room: number } {
  let [room, editorRoom] = [bytes, EDITOR_BYTES];
  const fitted = cards.map((props): CallCardProps => {
    const isEditing = props.form?.editing !== undefined && !props.form.review;
    const full = bytesOf(<CallCard {...props} />);
    if (full <= (isEditing ? Math.min(room, editorRoom) : room)) {
      room -= full;
      if (isEditing) editorRoom -= full;
      return props;
    }
    const brief = bytesOf(<CallCard {...props} detail="brief" />);
    const detail = brief <= room ? 'brief' : 'withheld';
    room -= detail === 'brief' ? brief : bytesOf(<CallCard {...props} detail={detail} />);
    return { ...props, detail };
  });
  return { fitted, room };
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

function headline({ request, now, person, behindSignIn }: Reading, { review }: PageState): string {
  if (review) return 'Review your changes';
  if (request.tools.some((call) => awaitsConfirmation(call, person))) return 'Confirm your edit';
  if (request.tools.some((call) => call.can_decide)) return 'Your approval is needed';
  if (behindSignIn.length > 0) return 'Sign in to see this request';
  const [title, ...others] = new Set(request.tools.map((call) => statusLabelOf(request, call, now).title));
  return title && others.length === 0 ? title : 'Nothing is left for you to decide';
}

function SignInCard({ request, behindSignIn }: Reading): VNode {
  return (
    <section class="card" aria-labelledby="sign-in">
      <div class="row">
        <h2 id="sign-in">
          <Name name={behindSignIn[0] ?? ''} />
        </h2>{' '}
        <span class="badge open">Needs a sign-in</span>
      </div>
      {behindSignIn.length > 1 && <p class="note">And {count(behindSignIn.length - 1, 'more call')}.</p>}
      <p>A link can be forwarded, so it is not enough to see or decide this. Sign in with your own address.</p>
      <a class="button primary" href={`/inbox/requests/${request.request_id}`}>
        Sign in to continue
      </a>
    </section>
  );
}

/** The form of one card. The reason typed for several calls at once goes to the last of them that is still open. */
function formOf(call: CallView, { drafts, problem, review }: PageState, isLastOpen: boolean): FormState {
  const draft = draftOf(drafts, call.id);
  if (draft) return { ...reopened(draft), review, errors: problem?.call === call.id ? problem.errors : undefined };
  const forAll = isLastOpen && drafts.find(isAboutSeveral);
  return forAll ? reasonFor(call, forAll) : {};
}

/** Whether the review of an edit can be shown whole. It cannot be approved otherwise. */
export function reviewFits({ request, now, person }: Reading, review: Review): boolean {
  const call = request.tools.find(({ id }) => id === review.call.id);
  const card = call && <CallCard id="call" request={request} call={call} now={now} person={person} form={{ review }} />;
  return !card || bytesOf(card) <= ROOM_BYTES;
}

/** The title and the content of a request's page. During the review of an edit, it shows only the edited call. */
export function requestPage(reading: Reading, state: PageState): { title: string; main: VNode } {
  const { request, now, person, hidden, behindSignIn } = reading;
  const { drafts, review, problem, notice } = state;
  const calls = request.tools.filter(({ id }) => id === (review?.call.id ?? id));
  const open = calls.filter((call) => call.can_decide);
  const conversation = <>{!review && request.conversation && <Conversation request={request} />}</>;
  const { fitted: cards, room } = fitCards(
    calls.map((call, index) => {
      const id = cardIdOf(call.id);
      const form = formOf(call, state, open.length === 1);
      return { id, request, call, now, person, form, explained: index === 0, scope: open.length > 1 ? `${id}/` : '' };
    }),
    ROOM_BYTES - bytesOf(conversation),
  );
  const offersAll = open.length > 1 && cards.every(({ detail, form }) => detail !== 'withheld' && !form?.editing);
  // Drafts that have no fields on this page wait in hidden ones.
  const waiting = drafts.filter((draft) =>
    review ? draft !== review.typed : isAboutSeveral(draft) && open.length > 1 && !offersAll,
  );
  const mayChange = calls.some((call) => {
    const { tone, underWay } = statusLabelOf(request, call, now);
    return underWay || (tone === 'warn' && call.status === 'pending');
  });
  const content = (
    <>
      {cards.map((props) => (
        <CallCard {...props} />
      ))}
      {offersAll && <AllAtOnceForm calls={open} typed={drafts.find(isAboutSeveral)} />}
      {waiting.map((draft, index) => (
        <HiddenFields fields={draft} scope={`waiting-${index}/`} />
      ))}
    </>
  );
  const heading = headline(reading, state);
  const main = (
    <>
      {problem && <ProblemNotice request={request} problem={problem} />}
      {notice && <AcceptedNotice request={request} notice={notice} person={person} />}
      <h1>{heading}</h1>
      <Origin request={request} prompt={fitPrompt(request.prompt, room)}>
        {!review && request.conversation && <a href="#conversation">Read the conversation</a>}
      </Origin>
      {calls.length > 1 && open.length > 0 && (
        <p class="terms">
          Each call is decided on its own. One that is approved runs even if an earlier one is denied or fails.
        </p>
      )}
      {open.length > 0 ? <PageForm hidden={hidden}>{content}</PageForm> : content}
      {!review && behindSignIn.length > 0 && <SignInCard {...reading} />}
      {mayChange && open.length === 0 && (
        <p class="links">
          <a href="?">Check again</a>
        </p>
      )}
      {conversation}
      <p class="note">
        Request <code>{request.request_id}</code>
      </p>
    </>
  );
  const [only, ...others] = calls;
  const about = only && others.length === 0 ? `: ${visibleLine(headingOf(review?.call ?? only))}` : '';
  return { title: `${problem ? 'Not recorded: ' : ''}${heading}${about}`, main };
}
