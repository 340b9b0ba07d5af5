import type { Hono } from 'hono';
import { InvalidInputError } from '../../core/base/errors.js';
import { exportLog, readLogPage } from '../../service/auditor/log-range.js';
import { readLoggedCall } from '../../service/auditor/logged-call.js';
import { readStatistics } from '../../service/auditor/statistics.js';
import { renderChartsPage } from '../../ui/inbox/auditor/charts-page.js';
import { firstOfLast } from '../../ui/inbox/auditor/log-filters.js';
import { renderExportPartsPage, renderLogPage } from '../../ui/inbox/auditor/log-page.js';
import { renderStoryPage } from '../../ui/inbox/auditor/story-page.js';
import type { ApiServices } from '../../workflow/services.js';
import type { SignedIn } from '../sign-in/routes.js';
import { logFilterOf, logQuery, placeQuery } from './queries.js';
import { type InboxContext, reply, visitOf } from './replies.js';

/* Each service that these routes call refuses anyone who is not an auditor. */

const ROWS_PER_PAGE = 50;
const LOG_DAYS = 7;
const CHART_DAYS = 30;

/** An address with no query at all shows the last few days. One with any query is taken as it is. */
export async function showLog(services: ApiServices, c: InboxContext): Promise<Response> {
  const query = new URL(c.req.url).search ? logQuery(c) : { from: firstOfLast(LOG_DAYS, services.clock.now()) };
  const { cursor } = placeQuery(c);
  const page = await readLogPage(services, c.var.viewer, logFilterOf(query), cursor, ROWS_PER_PAGE);
  return reply(renderLogPage(await visitOf(services, c), { query, cursor, ...page }));
}

export function addAuditorRoutes(app: Hono<SignedIn>, services: ApiServices): void {
  app.get('/log', (c) => showLog(services, c));

  app.get('/log.csv', async (c) => {
    const query = logQuery(c);
    const { after, through, part } = placeQuery(c);
    const {
      csv,
      rows,
      through: cutAt,
    } = await exportLog(services, c.var.viewer, logFilterOf(query), { after, through });
    if (cutAt) {
      return reply(
        renderExportPartsPage(await visitOf(services, c), { query, part, rows, after, through: cutAt }),
        413,
      );
    }
    const name = `countersign-log${through ? `-part-${part}` : after ? `-part-${part}-last` : ''}.csv`;
    return c.body(csv, 200, {
      'content-type': 'text/csv; charset=utf-8',
      'content-disposition': `attachment; filename="${name}"`,
    });
  });

  app.get('/log/:id', async (c) => {
    const call = await readLoggedCall(services, c.var.viewer, c.req.param('id'));
    return reply(renderStoryPage(await visitOf(services, c), call));
  });

  app.get('/charts', async (c) => {
    const now = services.clock.now();
    const { from, to, tool } = logQuery(c);
    const query = { from: from ?? firstOfLast(CHART_DAYS, to ? Date.parse(to) : now), to, tool };
    const since = Date.parse(query.from);
    if (since > now)
      throw new InvalidInputError(`The range starts on ${query.from}, which is still to come; choose an earlier day`);
    const until = Math.min(logFilterOf(query).until ?? Number.POSITIVE_INFINITY, now + 1);
    const statistics = await readStatistics(services, c.var.viewer, { since, until, tool });
    return reply(renderChartsPage(await visitOf(services, c), query, statistics));
  });
}
