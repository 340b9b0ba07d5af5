import type { Hono } from 'hono';
import type { CallRef } from '../../core/approval/inbox-views.js';
import { ApiError, describe, InvalidInputError } from '../../core/base/errors.js';
import { checkLimit, LIMITS } from '../../core/base/limits.js';
import { decideEach, type ReasonedRef, standingsOf } from '../../service/approver/decide-each.js';
import { Waiting } from '../../service/approver/waiting.js';
import { joinedReason, single } from '../../ui/forms/decisions.js';
import { withLineFeeds } from '../../ui/forms/fields.js';
import { keyOf, PATHS, reasonFieldOf } from '../../ui/inbox/paths.js';
import { renderReceiptsPage, type Sent } from '../../ui/inbox/receipts.js';
import { fitsList } from '../../ui/inbox/waiting-call.js';
import { renderWaitingPage, type WaitingPage, waitingPath } from '../../ui/inbox/waiting-page.js';
import type { ApiServices } from '../../workflow/services.js';
import type { SignedIn } from '../sign-in/routes.js';
import { refsIn, waitingQuery } from './queries.js';
import { bareVisit, type InboxContext, reply, visitOf } from './replies.js';

function sentOf(text: string | null | undefined): Sent | undefined {
  return text === 'approve' || text === 'deny' ? text : undefined;
}

function readDecision(form: URLSearchParams): { refs: ReasonedRef[]; sent: Sent } {
  const choice = single(form, 'decision');
  const sent = sentOf(choice);
  if (!sent) {
    throw new InvalidInputError(
      `The decision is ${describe(choice)}; expected approve or deny; use one of the buttons`,
    );
  }
  const refs = refsIn(form);
  if (refs.length === 0) throw new InvalidInputError('No call is selected; tick the ones that you want to decide');
  const forAll = withLineFeeds(single(form, 'reason') ?? '');
  const withReason = (ref: CallRef): ReasonedRef => {
    const reason = joinedReason(single(form, reasonFieldOf(keyOf(ref))), forAll);
    checkLimit('The reason', reason?.length ?? 0, LIMITS.reasonChars, 'characters', 'shorten it');
    return { ...ref, reason };
  };
  return { refs: refs.map(withReason), sent };
}

/** The list. A script that names the version it has gets 304 if that is current, and then no call is read or rendered. */
export async function showWaiting(
  services: ApiServices,
  c: InboxContext,
  refused?: WaitingPage['refused'],
  status = 200,
): Promise<Response> {
  const { viewer } = c.var;
  const { filter, page } = waitingQuery(c);
  const address = new URL(c.req.url).searchParams;
  const refs = refsIn(address);
  const [visit, waiting] = await Promise.all([visitOf(services, c), Waiting.read(services, viewer)]);
  const versionOf = (): string => `${waiting.version}-${visit.unknown}`;
  if (c.req.header('if-none-match') === `"${versionOf()}"`) return c.body(null, 304);
  const [list, standings] = await Promise.all([waiting.page(filter, page), standingsOf(services, viewer, refs)]);
  const sent = sentOf(address.get('sent'));
  return reply(renderWaitingPage(visit, { list, filter, version: versionOf(), sent, standings, refused }), status);
}

export function addDecidingRoutes(app: Hono<SignedIn>, services: ApiServices): void {
  app.post('/decide', async (c) => {
    const { form, viewer } = c.var;
    const { filter, page } = waitingQuery(c);
    let decision: ReturnType<typeof readDecision>;
    try {
      decision = readDecision(form);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const reason = form.get('reason')?.slice(0, 2 * LIMITS.reasonChars) ?? '';
      return showWaiting(services, c, { message: error.message, reason, selected: form.getAll('call') }, error.status);
    }
    const { refs, sent } = decision;
    await decideEach(services, viewer, refs, sent === 'approve', fitsList);
    const list = waitingPath(PATHS.waiting, filter, page);
    const receipt = new URLSearchParams([['sent', sent], ...refs.map((ref) => ['call', keyOf(ref)])]);
    return c.redirect(`${list}${list.includes('?') ? '&' : '?'}${receipt}`, 303);
  });

  // For the script, about the calls that have left its page of the list.
  app.get('/receipts', async (c) => {
    const standings = await standingsOf(services, c.var.viewer, refsIn(new URL(c.req.url).searchParams));
    return reply(renderReceiptsPage(bareVisit(services, c), standings));
  });
}
