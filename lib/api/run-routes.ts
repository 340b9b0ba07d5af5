import type { Context } from 'hono';
import { checkLimit } from '../core/base/limits.js';
import { decide } from '../service/decide.js';
import { findRequest } from '../service/find.js';
import { listInbox } from '../service/inbox.js';
import { showRequest } from '../service/requests.js';
import { cancelRun, getRun, type Hold, nextStop } from '../service/runs.js';
import { type StartOptions, startGate, startRun } from '../service/start.js';
import * as replies from './replies.js';
import { defineRoute, type Route } from './route.js';
import * as schemas from './schemas.js';

/** API Gateway cuts a request off at 30 s. */
const LONGEST_HOLD_SECONDS = 25;

const waitQuery = schemas.holdQuery.pick({ wait: true });

/** `seconds` counts from when the request came in, whatever was done since. */
function holdOf(c: Context, seconds = LONGEST_HOLD_SECONDS): Hold {
  const spent = (performance.now() - c.get('receivedAt')) / 1000;
  return { seconds: Math.min(seconds, LONGEST_HOLD_SECONDS) - spent, signal: c.req.raw.signal };
}

function startOptions(c: Context, seconds: number | undefined): StartOptions {
  const idempotencyKey = c.req.header('idempotency-key') || undefined;
  checkLimit('Idempotency-Key', idempotencyKey?.length ?? 0, 255, 'characters', 'use a UUID');
  return { ...holdOf(c, seconds), idempotencyKey };
}

export const runRoutes: readonly Route[] = [
  defineRoute({
    method: 'post',
    path: '/agent/run',
    operationId: 'startRun',
    summary: 'Send a prompt. Answers the run at its first stop.',
    query: schemas.runQuery.extend(waitQuery.shape),
    body: schemas.runInput,
    bodyFromQuery: true,
    takesIdempotencyKey: true,
    reply: replies.run,
    handle: ({ c, services, caller, query, body }) => startRun(services, caller, body, startOptions(c, query.wait)),
  }),
  defineRoute({
    method: 'post',
    path: '/agent/gates',
    operationId: 'startGate',
    summary: 'Ask for an approval with no model. The output is { approved, args, reason?, decided_by }.',
    query: waitQuery,
    body: schemas.gateInput,
    takesIdempotencyKey: true,
    reply: replies.run,
    handle: ({ c, services, caller, query, body }) => startGate(services, caller, body, startOptions(c, query.wait)),
  }),
  defineRoute({
    method: 'post',
    path: '/agent/approve/{request_id}',
    operationId: 'decide',
    summary: 'Approve, deny or edit calls, all or none. Answers the run at its next stop.',
    query: waitQuery,
    body: schemas.decisions,
    reply: replies.run,
    async handle({ c, services, viewer, param, query, body }): Promise<object> {
      const found = await findRequest(services, viewer, param('request_id'));
      await decide(services, found, body);
      return nextStop(services, found, holdOf(c, query.wait));
    },
  }),
  defineRoute({
    method: 'get',
    path: '/agent/runs/{run_id}',
    operationId: 'getRun',
    summary: 'Read a run, now or at its next stop.',
    query: schemas.holdQuery,
    reply: replies.run,
    handle: ({ c, services, viewer, param, query }) =>
      getRun(services, viewer, param('run_id'), {
        ...holdOf(c, query.wait ?? 0),
        untilEnd: query.until === 'end',
        afterRequest: query.after,
      }),
  }),
  defineRoute({
    method: 'post',
    path: '/agent/runs/{run_id}/cancel',
    operationId: 'cancelRun',
    summary: 'End a run, close its open calls and free its session.',
    reply: replies.run,
    handle: ({ services, viewer, param }) => cancelRun(services, viewer, param('run_id')),
  }),
  defineRoute({
    method: 'get',
    path: '/agent/approvals',
    operationId: 'listApprovals',
    summary: 'List the open requests in which the caller may decide something.',
    query: schemas.pageQuery,
    reply: replies.inbox,
    handle: ({ services, caller, query }) => listInbox(services, caller, query),
  }),
  defineRoute({
    method: 'get',
    path: '/agent/approvals/{request_id}',
    operationId: 'getRequest',
    summary: 'Read one request, open or settled.',
    reply: replies.request,
    handle: async ({ services, viewer, param }) =>
      showRequest(services, await findRequest(services, viewer, param('request_id'))),
  }),
  defineRoute({
    method: 'get',
    path: '/agent/me',
    operationId: 'getCaller',
    summary: 'Who the API takes the caller for, and their groups.',
    reply: replies.me,
    handle: async ({ services: { directory }, caller, viewer }) => ({
      id: caller.id,
      person: viewer.person ?? null,
      groups: directory.groupsOf(viewer.person),
    }),
  }),
];
