import type { Context } from 'hono';
import * as z from 'zod';
import { isObject } from '../core/base/json.js';
import { checkLimit } from '../core/base/limits.js';
import * as inputs from '../core/wire/inputs.js';
import * as replies from '../core/wire/replies.js';
import type { RunInput } from '../core/wire/types.js';
import { claimRun, confirmReceipt, reportResult } from '../service/claims.js';
import { findUpload } from '../service/conversation.js';
import { decide } from '../service/decide.js';
import { findRequest } from '../service/find.js';
import { listInbox } from '../service/inbox.js';
import { showRequest } from '../service/requests.js';
import { cancelRun, getRun, type Hold, nextStop } from '../service/runs.js';
import { type StartOptions, startCall, startGate, startRun } from '../service/start.js';
import { readJson, validate } from './body.js';
import { download } from './download.js';
import { DOWNLOAD_RESPONSES, jsonBody, jsonReply } from './openapi.js';
import * as queries from './queries.js';
import type { AddRoute } from './route.js';

/** API Gateway cuts a request off at 30 s. */
const LONGEST_HOLD_SECONDS = 25;

const RUN_RESPONSES = { 200: jsonReply(replies.run), 202: jsonReply(replies.run, 'Still running.') };

const idempotencyHeader = z.object({ 'Idempotency-Key': z.string().optional() });

type WaitQuery = z.output<typeof queries.wait>;

/** `wait` counts from when the request came in, whatever was done since. */
export function holdOf(c: Context, { wait = LONGEST_HOLD_SECONDS, paced }: WaitQuery = {}): Hold {
  const spent = (performance.now() - c.get('receivedAt')) / 1000;
  return { seconds: Math.min(wait, LONGEST_HOLD_SECONDS) - spent, isPaced: paced, signal: c.req.raw.signal };
}

function startOptions(c: Context, query: WaitQuery): StartOptions {
  const idempotencyKey = c.req.header('idempotency-key') || undefined;
  checkLimit('Idempotency-Key', idempotencyKey?.length ?? 0, 255, 'characters', 'use a UUID');
  return { idempotencyKey, ...holdOf(c, query) };
}

/** The query may stand in for `prompt` and `session_id`, so the body is checked only once the two are merged. */
async function readRunInput(c: Context): Promise<RunInput> {
  const body = await readJson(c.req.raw);
  const { prompt, session_id } = c.req.query();
  const merged = body === undefined || isObject(body) ? { prompt, session_id, ...body } : body;
  return validate(inputs.runInput, merged, 'body');
}

export function addRunRoutes(addRoute: AddRoute): void {
  addRoute(
    {
      method: 'post',
      path: '/agent/run',
      operationId: 'startRun',
      forCustomers: true,
      summary: 'Send a prompt. Returns the run when it pauses for approval or ends.',
      request: {
        query: queries.startRun,
        headers: idempotencyHeader,
        body: { ...jsonBody(inputs.runInput), required: false },
      },
      responses: RUN_RESPONSES,
    },
    async ({ c, services, caller, query }) => startRun(services, caller, await readRunInput(c), startOptions(c, query)),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/calls',
      operationId: 'startCall',
      summary: 'Call an exposed tool. The output is { status, value?, reason? }.',
      request: { query: queries.wait, headers: idempotencyHeader, body: jsonBody(inputs.callInput) },
      responses: RUN_RESPONSES,
    },
    ({ c, services, caller, query, body }) => startCall(services, caller, body, startOptions(c, query)),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/gates',
      operationId: 'startGate',
      summary: 'Ask for an approval with no model. The output is { approved, args, reason?, decided_by }.',
      request: { query: queries.wait, headers: idempotencyHeader, body: jsonBody(inputs.gateInput) },
      responses: RUN_RESPONSES,
    },
    ({ c, services, caller, query, body }) => startGate(services, caller, body, startOptions(c, query)),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/approve/{request_id}',
      operationId: 'decide',
      forCustomers: true,
      summary: 'Approve, deny or edit calls, all or none. Returns the run when it is paused or has ended.',
      request: { query: queries.wait, body: jsonBody(inputs.decisions) },
      responses: RUN_RESPONSES,
    },
    async ({ c, services, viewer, param, query, body }) => {
      const found = await findRequest(services, viewer, param('request_id'));
      await decide(services, found, body);
      return nextStop(services, found, holdOf(c, query));
    },
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/runs/{run_id}',
      operationId: 'getRun',
      forCustomers: true,
      summary: 'Read a run, now or when it next pauses or ends.',
      request: { query: queries.getRun },
      responses: RUN_RESPONSES,
    },
    ({ c, services, viewer, param, query }) =>
      getRun(services, viewer, param('run_id'), {
        // Whoever waits for people asks in a loop, and that includes clients from before there was `paced`.
        ...holdOf(c, { wait: query.wait ?? 0, paced: query.paced || Boolean(query.until ?? query.after) }),
        untilEnd: query.until !== undefined,
        untilResult: query.until === 'result',
        afterRequest: query.after,
      }),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/runs/{run_id}/cancel',
      operationId: 'cancelRun',
      forCustomers: true,
      summary: 'End a run, close its open calls and free its session.',
      responses: RUN_RESPONSES,
    },
    ({ services, viewer, param }) => cancelRun(services, viewer, param('run_id')),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/runs/{run_id}/claim',
      operationId: 'claimRun',
      summary: 'Use up the approval of a claimable gate run. Act only after a 200 whose claim is running.',
      request: { body: jsonBody(inputs.claimInput) },
      responses: { 200: jsonReply(replies.run) },
    },
    ({ services, viewer, param, body }) => claimRun(services, viewer, param('run_id'), body),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/runs/{run_id}/result',
      operationId: 'reportResult',
      summary: 'Report what came of a claim.',
      request: { body: jsonBody(inputs.reportInput) },
      responses: { 200: jsonReply(replies.run) },
    },
    ({ services, viewer, param, body }) => reportResult(services, viewer, param('run_id'), body),
  );

  addRoute(
    {
      method: 'post',
      path: '/agent/runs/{run_id}/receipt',
      operationId: 'confirmReceipt',
      summary: 'Say that the result of a run started with join has arrived, so that the same call starts a new run.',
      responses: { 200: jsonReply(replies.run) },
    },
    ({ services, viewer, param }) => confirmReceipt(services, viewer, param('run_id')),
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/approvals',
      operationId: 'listApprovals',
      summary: 'List the open requests in which the caller may decide something.',
      request: { query: queries.page },
      responses: { 200: jsonReply(replies.inboxPage) },
    },
    ({ services, caller, query }) => listInbox(services, caller, query),
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/approvals/{request_id}',
      operationId: 'getRequest',
      forCustomers: true,
      summary: 'Read one request, open or settled.',
      responses: { 200: jsonReply(replies.requestView) },
    },
    async ({ services, viewer, param }) =>
      showRequest(services, await findRequest(services, viewer, param('request_id'))),
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/approvals/{request_id}/uploads/{index}',
      operationId: 'getRequestUpload',
      summary: "Download one of the uploads that a request's conversation lists.",
      responses: DOWNLOAD_RESPONSES,
    },
    ({ services, viewer, param }) =>
      download(services.blobs, async () =>
        findUpload(services, await findRequest(services, viewer, param('request_id')), param('index')),
      ),
  );

  addRoute(
    {
      method: 'get',
      path: '/agent/me',
      operationId: 'getCaller',
      forCustomers: true,
      summary: 'Who the API takes the caller for, and their groups.',
      responses: { 200: jsonReply(replies.identity) },
    },
    async ({ services: { directory }, caller, viewer }) => ({
      id: caller.id,
      person: viewer.person ?? null,
      groups: directory.groupsOf(viewer.person),
    }),
  );
}
