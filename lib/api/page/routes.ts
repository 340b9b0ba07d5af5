import { type Context, Hono } from 'hono';
import { ApiError } from '../../core/base/errors.js';
import { type FoundByLink, findByLink } from '../../service/requests.js';
import { STYLE } from '../../ui/components/style.js';
import { renderLinkPage, renderMessagePage } from '../../ui/page/layout.js';
import type { ApiServices } from '../../workflow/services.js';
import { pageHeaders } from './headers.js';
import { getRequestPage, postRequestPage, type RequestPlace } from './request-flow.js';

const HEADERS = pageHeaders(STYLE);

const DEAD_LINKS: Record<string, [title: string, explanation: string]> = {
  invalid_link: [
    'This link is not valid',
    'It may have been cut short or changed on its way here. Open the whole link from the latest mail.',
  ],
  not_an_approver: ['You can no longer decide this', 'The person this link was sent to is no longer an approver.'],
  request_deleted: ['This request no longer exists', 'It has been deleted, so there is nothing to decide.'],
  no_such_upload: ['There is no such file', 'Go back to the request, and open one of the files that it lists.'],
};

function reply(page: string, status: number): Response {
  return new Response(page, { status, headers: HEADERS });
}

function placeOf(services: ApiServices, c: Context): RequestPlace {
  const token = c.req.param('token') ?? '';
  let holder = '';
  return {
    async find(): Promise<FoundByLink> {
      const found = await findByLink(services, token);
      holder = found.access().viewer.name;
      return found;
    },
    render: (title, main) => renderLinkPage(title, main, holder),
    headers: HEADERS,
  };
}

/** The page behind a mailed link. Any other path under it gets the page for a link that is not valid. */
export function linkRoutes(services: ApiServices): Hono {
  const app = new Hono();
  const paths = ['/:token', '/:token/', '/*'];
  app.on('GET', paths, (c) => getRequestPage(services, c.req.raw, placeOf(services, c)));
  app.on('POST', paths, (c) => postRequestPage(services, c.req.raw, placeOf(services, c)));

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
