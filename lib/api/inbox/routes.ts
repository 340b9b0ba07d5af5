import { Hono } from 'hono';
import { ApiError, describe, InvalidInputError, NotFoundError } from '../../core/base/errors.js';
import { LIMITS } from '../../core/base/limits.js';
import { listHistory } from '../../service/approver/history.js';
import { listUnknownOutcomes } from '../../service/approver/unknown-outcomes.js';
import { findRequest } from '../../service/find.js';
import { resolveAs } from '../../service/log.js';
import { single } from '../../ui/forms/decisions.js';
import { withLineFeeds } from '../../ui/forms/fields.js';
import { renderHistoryPage } from '../../ui/inbox/history-page.js';
import { renderInboxPage, renderRefusalPage } from '../../ui/inbox/layout.js';
import { PATHS, withQuery } from '../../ui/inbox/paths.js';
import { renderUnknownPage, type UnknownPage } from '../../ui/inbox/unknown-page.js';
import { CSRF_FIELD } from '../../ui/sign-in/paths.js';
import type { ApiServices } from '../../workflow/services.js';
import { getRequestPage, postRequestPage, type RequestPlace } from '../page/request-flow.js';
import type { SignedIn } from '../sign-in/routes.js';
import { addAuditorRoutes, showLog } from './auditor-routes.js';
import { placeQuery } from './queries.js';
import { bareVisit, HEADERS, type InboxContext, reply, visitOf } from './replies.js';
import { addDecidingRoutes, showWaiting } from './waiting-routes.js';

function tookEffectOf(form: URLSearchParams): boolean {
  const found = single(form, 'took_effect');
  if (found === 'true' || found === 'false') return found === 'true';
  throw new InvalidInputError(`took_effect is ${describe(found)}; expected true or false; use one of the buttons`);
}

/** The approval page, inside the inbox. */
async function placeOf(services: ApiServices, c: InboxContext): Promise<RequestPlace> {
  const visit = await visitOf(services, c);
  return {
    find: () => findRequest(services, c.var.viewer, c.req.param('id') ?? ''),
    hidden: { [CSRF_FIELD]: visit.csrf },
    render: (title, main) => renderInboxPage(visit, { title, isNarrow: true }, main),
    headers: HEADERS,
  };
}

/** The inbox's pages, with paths relative to `/inbox`. Only someone who is signed in reaches them. */
export function inboxRoutes(services: ApiServices): Hono<SignedIn> {
  const app = new Hono<SignedIn>();

  async function showUnknown(c: InboxContext, state: Partial<UnknownPage>, status?: number): Promise<Response> {
    const { cursor } = placeQuery(c);
    const page = await listUnknownOutcomes(services, c.var.viewer, cursor);
    return reply(renderUnknownPage(await visitOf(services, c), { ...page, cursor, ...state }), status);
  }

  app.get('/', (c) => (bareVisit(services, c).groups.length > 0 ? showWaiting(services, c) : showLog(services, c)));
  addDecidingRoutes(app, services);
  addAuditorRoutes(app, services);

  app.get('/requests/:id', async (c) => getRequestPage(services, c.req.raw, await placeOf(services, c)));
  app.post('/requests/:id', async (c) => postRequestPage(services, c.req.raw, await placeOf(services, c), c.var.form));

  app.get('/history', async (c) => {
    const { cursor } = placeQuery(c);
    const [visit, page] = await Promise.all([visitOf(services, c), listHistory(services, c.var.viewer, cursor)]);
    return reply(renderHistoryPage(visit, { ...page, cursor }));
  });

  app.get('/unknown', (c) => showUnknown(c, { isResolved: c.req.query('resolved') !== undefined }));

  app.post('/unknown', async (c) => {
    const { form, viewer } = c.var;
    const { cursor } = placeQuery(c);
    const [id, note] = [form.get('id') ?? '', withLineFeeds(form.get('note') ?? '')];
    try {
      await resolveAs(services, viewer, id, { took_effect: tookEffectOf(form), note });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const refused = { id, message: error.message, note: note.slice(0, 2 * LIMITS.reasonChars) };
      return showUnknown(c, { refused }, error.status);
    }
    return c.redirect(withQuery(PATHS.unknown, { cursor, resolved: 1 }), 303);
  });

  app.all('*', () => {
    throw new NotFoundError('There is no such page in the inbox');
  });

  app.onError((error, c) => {
    if (!(error instanceof ApiError)) throw error;
    return reply(renderRefusalPage(bareVisit(services, c), error.message), error.status);
  });
  return app;
}
