import { followRun } from '../service/follow.js';
import { numericCursor } from '../service/pagination.js';
import { apiErrorOf, errorBody } from './errors.js';
import { EVENT_STREAM_RESPONSES, eventStream } from './event-stream.js';
import * as queries from './queries.js';
import type { AddRoute } from './route.js';

export function addStreamRoutes(addRoute: AddRoute): void {
  addRoute(
    {
      method: 'get',
      path: '/agent/runs/{run_id}/stream',
      operationId: 'streamRun',
      forCustomers: true,
      summary: "Follow a run's text and calls. The last event is the run as it stands, with a cursor to go on from.",
      request: { query: queries.streamRun },
      responses: EVENT_STREAM_RESPONSES,
    },
    ({ c, services, viewer, param, query }) => {
      const options = {
        after: numericCursor(query.cursor),
        throughPauses: query.until === 'end',
        isPaced: query.paced,
      };
      return eventStream(c.req.raw, (signal) => followRun(services, viewer, param('run_id'), { ...options, signal }), {
        errorUpdate(thrown): object {
          const error = apiErrorOf(services, c, thrown);
          return { type: 'error', status: error.status, ...errorBody(error) };
        },
      });
    },
  );
}
