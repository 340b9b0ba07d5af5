import { needsSignIn } from '../../core/approval/views.js';
import { ApiError, describe, ForbiddenError, InvalidInputError, NotFoundError } from '../../core/base/errors.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import type { AskedCall } from '../../core/journal/events.js';
import { type CallApproval, versionsOf } from '../../core/journal/request.js';
import type { Decision } from '../../core/wire/types.js';
import { decide, reviewEdit } from '../../service/decide.js';
import type { FoundRequest } from '../../service/find.js';
import { nextStop } from '../../service/runs.js';
import { joinedReason, readDecisions, single } from '../../ui/forms/decisions.js';
import { draftOf, draftsIn, isAboutSeveral } from '../../ui/forms/drafts.js';
import { reasonFor, reopened } from '../../ui/forms/form-state.js';
import { changedFields, fieldErrorsOf, readEdit } from '../../ui/forms/read-edit.js';
import type { Notice, PageState } from '../../ui/page/page-state.js';
import type { ApiServices } from '../../workflow/services.js';

/* Does what the form of a request's page asks, and says what the next page should show. */

/** Long enough for most tools to finish, so that the next page can say how it went. */
const OUTCOME_SECONDS = 3;

/** The API's messages for these speak of ids and fields, which mean nothing to the reader of a page. */
export const REFUSALS: Record<string, string> = {
  call_edited: 'The arguments were edited since this was first shown. Read them again below.',
  expired: 'The time to decide ran out, which counts as a denial.',
  cancelled: 'The request was cancelled before this arrived.',
  already_decided: 'It was already decided otherwise, and that decision stands. It is shown below.',
  sign_in_required: 'A link alone cannot decide this. Sign in, and decide it there.',
};

/** The buttons that only change which form a card shows, and the `editor` that each opens. */
const EDITORS = new Map([
  ['edit-fields', 'fields'],
  ['edit-json', 'json'],
  ['discard', undefined],
]);

export interface Submitted {
  readonly state: PageState;
  readonly status: number;
  /** The form's decisions were accepted. */
  readonly isStored: boolean;
}

/** `isCurrent` is false for a link that is older than an edit. */
type Found = FoundRequest & { readonly isCurrent?: boolean };

function approvalOf({ request, access }: FoundRequest, id?: string | null): CallApproval | undefined {
  return request.approvals.find((each) => versionsOf(each).some((asked) => asked.id === id) && access().maySee(each));
}

/**
 * The calls that a form with no ids is about. A link that is older than an edit means the calls as first asked.
 * When no call is open, the form is about the calls that this person could once decide. A repeated decision then
 * passes, and any other decision gets the refusal that fits it.
 */
function unnamedCalls({ request, access, isCurrent }: Found): string[] {
  const rights = access();
  const seen = request.approvals.filter((approval) => rights.maySee(approval));
  const eligible = seen.filter((approval) => rights.isEligible(approval));
  const open = eligible.filter((approval) => rights.canDecide(approval));
  const voted = eligible.filter((approval) => rights.ownVote(approval));
  return ([open, voted, eligible].find((approvals) => approvals.length > 0) ?? seen).map(
    ({ asked, original }) => (isCurrent ? asked : original).id,
  );
}

/** The call that an edit form was filled from. */
function startOfEdit(found: FoundRequest, id: string): AskedCall {
  const approval = approvalOf(found, id);
  const asked = approval && versionsOf(approval).find((version) => version.id === id);
  if (!asked) throw new NotFoundError(`The request has no call ${describe(id)}; open the link again`);
  if (found.access().mustSignIn(asked)) throw new ForbiddenError('Sign in to edit this call', 'sign_in_required');
  return asked;
}

/** What is worth keeping of a draft: its reason, and the fields of its edit that were changed. */
function kept(found: FoundRequest, draft: URLSearchParams): URLSearchParams[] {
  const reason = draft.get('reason')?.slice(0, 2 * LIMITS.reasonChars);
  if (isAboutSeveral(draft)) {
    const calls = draft.getAll('call').slice(0, LIMITS.callsPerReply);
    return reason ? [new URLSearchParams([...calls.map((id) => ['call', id]), ['reason', reason]])] : [];
  }
  const approval = approvalOf(found, draft.get('call'));
  if (!approval || !found.access().canDecide(approval)) return [];
  const { asked } = approval;
  const next = new URLSearchParams({ call: asked.id, reason: reason ?? '' });
  const { editing } = reopened(draft);
  // Once the call has been edited, the fields of an older form no longer fit it.
  if (editing?.call !== asked.id) return reason ? [next] : [];
  next.set('editor', editing.asJson ? 'json' : 'fields');
  for (const [{ name }, text] of changedFields(asked, draft)) next.set(name, text);
  return [next];
}

function reviewedOf(form: URLSearchParams): string {
  const reviewed = single(form, 'reviewed');
  if (reviewed) return reviewed;
  throw new InvalidInputError('The edit has no "reviewed" field; expected the one from its review; review it first');
}

/** What to tell someone whose decisions were accepted. An edit that was stored with no vote says so on its card. */
function noticeAfter(found: FoundRequest, decisions: readonly Decision[]): Notice | undefined {
  const rights = found.access();
  const approvals = decisions.flatMap(({ id }) => approvalOf(found, id) ?? []);
  const about = (kind: Notice['kind'], some: CallApproval[]): Notice => ({
    kind,
    calls: some.map(({ asked }) => asked.id),
  });
  const voted = approvals.filter((approval) => rights.ownVote(approval));
  if (voted.length > 0) return about('recorded', voted);
  const isEdit = decisions.some(({ args }) => args);
  const edited = isEdit && approvals.find((approval) => approval.edits.some(({ by }) => by === rights.viewer.name));
  if (!edited) return about('already settled', approvals);
  if (rights.canDecide(edited)) return undefined;
  return about(needsSignIn(rights, edited) ? 'needs sign-in' : 'passed on', [edited]);
}

/** The page that says why `draft` was refused. Anything but a refusal is thrown on. */
export function refusal(found: FoundRequest, state: PageState, draft: URLSearchParams, error: unknown): Submitted {
  if (!(error instanceof ApiError)) throw error;
  const asked = isAboutSeveral(draft) ? undefined : approvalOf(found, draft.get('call'))?.asked;
  const problem = {
    call: asked?.id,
    message: REFUSALS[error.code] ?? clip(error.message, LIMITS.reasonChars),
    errors: asked && fieldErrorsOf(asked, draft, error),
  };
  return { state: { drafts: state.drafts, problem }, status: error.status, isStored: false };
}

/** Adds the review that `state` asks for, which shows what an edit would run and stores nothing. */
export async function withReview(services: ApiServices, found: FoundRequest, state: PageState): Promise<Submitted> {
  const { drafts, reviewing } = state;
  const draft = reviewing === undefined ? undefined : draftOf(drafts, reviewing);
  if (!draft || !reviewing) return { state, status: 200, isStored: false };
  try {
    const checked = await reviewEdit(services, found, reviewing, readEdit(startOfEdit(found, reviewing), draft));
    const next: PageState = checked
      ? { drafts, review: { ...checked, typed: draft } }
      : { drafts, notice: { kind: 'unchanged', calls: [reviewing] } };
    return { state: next, status: 200, isStored: false };
  } catch (error) {
    return refusal(found, state, draft, error);
  }
}

export async function submitForm(
  services: ApiServices,
  found: Found,
  form: URLSearchParams,
  signal?: AbortSignal,
): Promise<Submitted> {
  const all = draftsIn(form).slice(0, LIMITS.callsPerReply + 1);
  const pressed = all.find((draft) => draft.has('decision')) ?? new URLSearchParams();
  const others = all.filter((draft) => draft !== pressed);
  const keep = (own: URLSearchParams): PageState => ({ drafts: [own, ...others].flatMap((each) => kept(found, each)) });
  const id = pressed.get('call') ?? '';
  try {
    const choice = single(pressed, 'decision') ?? '';
    if (others.some((draft) => draft.has('decision'))) {
      throw new InvalidInputError('The form has several decisions; expected one; use one of the buttons');
    }
    if (choice === 'revise' || EDITORS.has(choice)) {
      const own = choice === 'revise' ? pressed : reasonFor({ id }, pressed).typed;
      const editor = EDITORS.get(choice);
      if (editor) own.set('editor', editor);
      return { state: { ...keep(own), focus: id }, status: 200, isStored: false };
    }
    const read = readDecisions(pressed, unnamedCalls(found), (call) => startOfEdit(found, call));
    const [first] = read;
    if (choice === 'edit') {
      const state = keep(pressed);
      // With no draft left the call is no longer theirs to edit, and the review says why at once.
      const isOpen = draftOf(state.drafts, id)?.has('editor');
      if (!isOpen) await reviewEdit(services, found, id, first?.args ?? {});
      return { state: { ...state, reviewing: isOpen ? id : undefined }, status: 200, isStored: false };
    }
    const decisions = first?.args
      ? [{ ...first, reviewed: reviewedOf(pressed) }]
      : read.map((each) => ({ ...each, reason: joinedReason(draftOf(others, each.id)?.get('reason'), each.reason) }));
    await decide(services, found, decisions);
    await nextStop(services, found, { seconds: OUTCOME_SECONDS, signal });
    const own = isAboutSeveral(pressed) ? new URLSearchParams() : pressed;
    return { state: { ...keep(own), notice: noticeAfter(found, decisions) }, status: 200, isStored: true };
  } catch (error) {
    if (error instanceof ApiError) await found.journal.refresh();
    return refusal(found, keep(pressed), pressed, error);
  }
}
