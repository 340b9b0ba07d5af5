import { logPage, logRow, resolution } from '../core/wire/log.js';
import { listLog, resolveOutcome } from '../service/log.js';
import { jsonBody, jsonReply } from './openapi.js';
import * as queries from './queries.js';
import type { AddRoute } from './route.js';

export function addLogRoutes(addRoute: AddRoute): void {
  addRoute(
    {
      method: 'get',
      path: '/agent/log',
      operationId: 'listLog',
      summary: 'For auditors: the calls of all sessions that had a gate or a budget, oldest first.',
      request: { query: queries.log },
      responses: { 200: jsonReply(logPage) },
    },
    ({ services, caller, query }) => listLog(services, caller, query),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/log/{id}/resolve',
      operationId: 'resolveOutcome',
      summary:
        'Record whether a call with an unknown outcome took effect. If it had none, its budgets get its amounts back.',
      request: { body: jsonBody(resolution) },
      responses: { 200: jsonReply(logRow) },
    },
    ({ services, caller, param, body }) => resolveOutcome(services, caller, param('id'), body),
  );
}
