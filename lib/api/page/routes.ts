import { type Context, Hono } from 'hono';
import { callView } from '../../core/approval/views.js';
import type { ReviewedDecision } from '../../core/approval/votes.js';
import { ApiError, describe, InvalidInputError, LimitError, NotFoundError } from '../../core/base/errors.js';
import { checkParsed, type JsonObject } from '../../core/base/json.js';
import { versionsOf } from '../../core/journal/request.js';
import type { Decision } from '../../core/wire/types.js';
import { decide, reviewEdit } from '../../service/decide.js';
import type { FoundRequest } from '../../service/find.js';
import { type FoundByLink, findByLink, showRequest } from '../../service/requests.js';
import { nextStop } from '../../service/runs.js';
import { statusOf } from '../../ui/components/call-status.js';
import { STYLE } from '../../ui/components/style.js';
import { decisionsOf, single } from '../../ui/forms/decisions.js';
import { editableArgs } from '../../ui/forms/fields.js';
import { editingOf, reasonFor, reopened } from '../../ui/forms/form-state.js';
import { renderMessagePage } from '../../ui/page/layout.js';
import { type PageState, renderRequestPage, reviewFits } from '../../ui/page/request-page.js';
import type { ApiServices } from '../../workflow/services.js';
import { pageHeaders } from './headers.js';
import { readForm } from './read-form.js';

const HEADERS = pageHeaders(STYLE);

/** Long enough for most tools to finish, so that the reply can say how it went. */
const OUTCOME_SECONDS = 3;

const DEAD_LINKS: Record<string, [title: string, explanation: string]> = {
  invalid_link: [
    'This link is not valid',
    'It may have been cut short or changed on its way here. Open the whole link from the latest mail.',
  ],
  not_an_approver: ['You can no longer decide this', 'The person this link was sent to is no longer an approver.'],
  request_deleted: ['This request no longer exists', 'It has been deleted, so there is nothing to decide.'],
};

/** The API's messages for these speak of ids and fields, which mean nothing to the reader of a page. */
const REFUSALS: Record<string, string> = {
  call_edited: 'The arguments were edited since this was first shown. Read them again below.',
  expired: 'The time to decide ran out, which counts as a denial.',
  cancelled: 'The request was cancelled before this arrived.',
  already_decided: 'It was already decided otherwise, and that decision stands. It is shown below.',
};

function reply(page: string, status: number): Response {
  return new Response(page, { status, headers: HEADERS });
}

/**
 * The calls that a form with no ids is about. A link that is older than an edit means the calls as first asked.
 * When no call is open, the form is about the calls that this person could once decide. A repeated decision then
 * passes, and any other decision gets the refusal that fits it.
 */
function unnamedCalls({ request, access, isCurrent }: FoundByLink): string[] {
  const rights = access();
  const seen = request.approvals.filter((approval) => rights.maySee(approval));
  const eligible = seen.filter((approval) => rights.isEligible(approval));
  const open = eligible.filter((approval) => rights.canDecide(approval));
  const voted = eligible.filter((approval) => rights.ownVote(approval));
  return ([open, voted, eligible].find((approvals) => approvals.length > 0) ?? seen).map(
    ({ asked, original }) => (isCurrent ? asked : original).id,
  );
}

/** What to tell someone whose decisions were accepted. An edit may have been stored with no vote. */
function stateAfter(
  { request, access }: FoundRequest,
  decisions: readonly Decision[],
  form: URLSearchParams,
): Partial<PageState> {
  const rights = access();
  const approvals = request.approvals.filter((approval) =>
    versionsOf(approval).some(({ id }) => decisions.some((decision) => decision.id === id)),
  );
  if (approvals.some((approval) => rights.ownVote(approval))) return { accepted: 'recorded' };
  const isEdit = decisions.some(({ args }) => args);
  const edited = isEdit && approvals.find((approval) => approval.edits.some(({ by }) => by === rights.viewer.name));
  if (!edited) return { accepted: 'already settled' };
  return rights.canDecide(edited) ? reasonFor(callView(rights, edited), form) : { accepted: 'passed on' };
}

function reviewedOf(form: URLSearchParams): string {
  const reviewed = single(form, 'reviewed');
  if (reviewed) return reviewed;
  throw new InvalidInputError('The edit has no "reviewed" field; expected the one from its review; review it first');
}

function startOfEdit({ request, access }: FoundRequest, id: string): JsonObject {
  const seen = request.approvals.filter((approval) => access().maySee(approval));
  const asked = seen.flatMap(versionsOf).find((version) => version.id === id);
  if (!asked) throw new NotFoundError(`The request has no call ${describe(id)}; open the link again`);
  return editableArgs(asked);
}

/** The page behind a mailed link. Only its POST decides: mail scanners follow links. */
export function linkRoutes(services: ApiServices): Hono {
  const app = new Hono();
  const find = (c: Context): Promise<FoundByLink> => findByLink(services, c.req.param('token') ?? '');

  async function show(found: FoundRequest, state: Partial<PageState>, status?: number): Promise<Response> {
    const view = await showRequest(services, found);
    const { viewer, now } = found.access();
    const isGone = view.tools.every((call) => ['expired', 'cancelled'].includes(statusOf(call, now)));
    return reply(renderRequestPage(view, { ...state, person: viewer.name, now }), status ?? (isGone ? 410 : 200));
  }

  /** Shows what an edit would run, and stores nothing. */
  async function review(found: FoundRequest, id: string, args: JsonObject, typed: URLSearchParams): Promise<Response> {
    const checked = await reviewEdit(services, found, id, args);
    if (!checked) return show(found, { typed, accepted: 'unchanged' }, 200);
    const view = await showRequest(services, found);
    const { viewer, now } = found.access();
    const state = { review: { ...checked, typed }, person: viewer.name, now };
    if (reviewFits(view, state)) return reply(renderRequestPage(view, state), 200);
    throw new LimitError('These changes are too large to review here; send them with countersign approve --args');
  }

  app.get('/:token', async (c) => show(await find(c), { editing: editingOf(new URL(c.req.url).searchParams) }));

  app.post('/:token', async (c) => {
    const found = await find(c);
    let form = new URLSearchParams();
    let decisions: ReviewedDecision[];
    try {
      form = await readForm(c.req.raw);
      if (form.get('decision') === 'revise') return await show(found, reopened(form));
      const read = decisionsOf(form, unnamedCalls(found), (id) => startOfEdit(found, id));
      const edit = read.find(({ args }) => args);
      checkParsed(edit?.args, 'The arguments');
      if (edit?.args && form.get('decision') === 'edit') return await review(found, edit.id, edit.args, form);
      decisions = edit ? [{ ...edit, reviewed: reviewedOf(form) }] : read;
      await decide(services, found, decisions);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return show(await find(c), { ...reopened(form), problem: REFUSALS[error.code] ?? error.message }, error.status);
    }
    await nextStop(services, found, { seconds: OUTCOME_SECONDS, signal: c.req.raw.signal });
    return show(found, stateAfter(found, decisions, form), 200);
  });

  app.onError((error, c) => {
    if (error instanceof ApiError) {
      const [title, explanation] = DEAD_LINKS[error.code] ?? ['This link cannot be used', error.message];
      return reply(renderMessagePage(title, explanation), error.status);
    }
    // The path is left out of the log, since it holds the token.
    services.telemetry.problem('An approval page failed', error, { method: c.req.method });
    const advice = 'Open the link again to see where the request stands. Sending a decision twice does no harm.';
    return reply(renderMessagePage('Something went wrong on our side', advice), 500);
  });
  return app;
}
