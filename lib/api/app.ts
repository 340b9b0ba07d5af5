import { OpenAPIHono } from '@hono/zod-openapi';
import type { Context, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Caller } from '../core/agent/people.js';
import { type ApiError, describe, NotFoundError } from '../core/base/errors.js';
import type { SlackClicks } from '../slack/answer.js';
import type { ApiServices } from '../workflow/services.js';
import { type CallerOptions, callerOf, keepCustomersOffPages } from './caller.js';
import { addChatRoutes } from './chat/routes.js';
import { apiErrorOf, errorBody } from './errors.js';
import { inboxRoutes } from './inbox/routes.js';
import { addLogRoutes } from './log-routes.js';
import { addMcpRoutes } from './mcp/routes.js';
import { serveOpenApi } from './openapi.js';
import { linkRoutes } from './page/routes.js';
import { type MakeResponse, routeAdder } from './route.js';
import { addRunRoutes } from './run-routes.js';
import { addSessionRoutes } from './session-routes.js';
import { behindSignIn } from './sign-in/routes.js';
import { slackRoutes } from './slack/routes.js';
import { addStreamRoutes } from './stream-routes.js';

declare module 'hono' {
  interface ContextVariableMap {
    receivedAt: number;
    /** Set once the caller is known. */
    caller?: Caller;
  }
}

export interface ApiOptions extends CallerOptions {
  /** Present where there is a Slack app. */
  readonly slack?: SlackClicks;
  /** Makes the Response of a JSON route, for a platform that has a quicker way to send one. */
  readonly makeResponse?: MakeResponse;
}

function errorReply(c: Context, error: ApiError): Response {
  const { retry_after_seconds: seconds } = error.details;
  if (typeof seconds === 'number') c.header('retry-after', String(seconds));
  return c.json(errorBody(error), error.status as ContentfulStatusCode);
}

/** The whole HTTP API as one app, for Lambda, the local server and tests alike. */
export function createApi(services: ApiServices, options: ApiOptions): Hono {
  const { slack } = options;
  const app = new OpenAPIHono();

  app.use(async (c, next) => {
    c.set('receivedAt', performance.now());
    await next();
    c.res.headers.set('cache-control', 'no-store');
    c.res.headers.set('x-content-type-options', 'nosniff');
  });
  app.use(keepCustomersOffPages(options));
  const addRoute = routeAdder(app, services, (c) => callerOf(c, options), options.makeResponse);
  addRunRoutes(addRoute);
  addStreamRoutes(addRoute);
  addChatRoutes(addRoute);
  addSessionRoutes(addRoute);
  addLogRoutes(addRoute);
  addMcpRoutes(app as Hono, addRoute);
  serveOpenApi(app, () => services.links.baseUrl());
  app.route('/approvals', linkRoutes(services));
  if (slack) app.route('/slack', slackRoutes(services, slack));
  const { signIn } = services;
  if (signIn) app.route('/', behindSignIn({ ...services, signIn }, inboxRoutes(services)));
  app.notFound((c) => {
    const message = `There is no route ${c.req.method} ${describe(c.req.path)}; GET /agent/openapi.json lists them`;
    return errorReply(c, new NotFoundError(message, 'no_such_route'));
  });
  app.onError((error, c) => errorReply(c, apiErrorOf(services, c, error)));
  return app as Hono;
}
