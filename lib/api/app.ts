import { type Context, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Caller } from '../core/agent/people.js';
import { apiViewer } from '../core/approval/access.js';
import { ApiError, CountersignError, describe, InvalidInputError, NotFoundError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { ApiServices } from '../workflow/services.js';
import { parseJson, readText, validate } from './body.js';
import { openApiDocument } from './openapi.js';
import { linkRoutes } from './page/routes.js';
import type { Route } from './route.js';
import { routes } from './routes.js';

declare module 'hono' {
  interface ContextVariableMap {
    receivedAt: number;
  }
}

export interface ApiOptions {
  /** The caller, as whatever stands in front of the app proved them. */
  identify(c: Context): Caller | undefined;
}

function errorReply(c: Context, error: ApiError): Response {
  const { code, message, details } = error;
  return c.json({ error: { code, message, ...details } }, error.status as ContentfulStatusCode);
}

async function bodyOf(c: Context, route: Route): Promise<unknown> {
  if (!route.body) return undefined;
  const body = parseJson(await readText(c.req.raw));
  if (!route.bodyFromQuery || !(body === undefined || isObject(body))) return validate(route.body, body, 'body');
  const { prompt, session_id } = c.req.query();
  return validate(route.body, { prompt, session_id, ...body }, 'body');
}

/** Hono passes on what it cannot decode, which would store `caf%E9` for a Latin-1 `café`. */
function checkUrlEncoding(url: string): void {
  try {
    decodeURIComponent(url.replace(/%(?![\da-f]{2})/gi, ''));
  } catch {
    throw new InvalidInputError('The URL has percent-escapes that are not UTF-8; encode names and prompts as UTF-8');
  }
}

async function serve(c: Context, services: ApiServices, caller: Caller, route: Route): Promise<Response> {
  checkUrlEncoding(c.req.url);
  const reply = await route.handle({
    c,
    services,
    caller,
    viewer: apiViewer(services.directory, caller),
    query: route.query && validate(route.query, c.req.query(), 'query'),
    body: await bodyOf(c, route),
    param: (name) => c.req.param(name) ?? '',
  });
  if (reply instanceof Response) return reply;
  return c.json(reply, 'status' in reply && reply.status === 'running' ? 202 : 200);
}

/** The whole HTTP API as one app, for Lambda, the local server and tests alike. */
export function createApi(services: ApiServices, { identify }: ApiOptions): Hono {
  const app = new Hono();

  function callerOf(c: Context): Caller {
    const caller = identify(c);
    if (caller) return caller;
    throw new ApiError(401, 'unauthenticated', 'The request names no caller; sign it, or send a bearer token');
  }

  app.use(async (c, next) => {
    c.set('receivedAt', performance.now());
    await next();
    c.res.headers.set('cache-control', 'no-store');
    c.res.headers.set('x-content-type-options', 'nosniff');
  });
  for (const route of routes) {
    const path = route.path.replace(/\{(\w+)\+\}/, ':$1{[\\s\\S]+}').replace(/\{(\w+)\}/g, ':$1');
    app.on(route.method, path, (c) => serve(c, services, callerOf(c), route));
  }
  app.get('/agent/openapi.json', (c) => c.json(openApiDocument(routes, services.links.baseUrl())));
  app.route('/approvals', linkRoutes(services));
  app.notFound((c) => {
    const message = `There is no route ${c.req.method} ${describe(c.req.path)}; GET /agent/openapi.json lists them`;
    return errorReply(c, new NotFoundError(message, 'no_such_route'));
  });
  app.onError((error, c) => {
    if (error instanceof ApiError) return errorReply(c, error);
    services.telemetry.problem('A request failed', error, { method: c.req.method, route: c.req.routePath });
    if (error instanceof CountersignError) return errorReply(c, new ApiError(500, error.code, error.message));
    return errorReply(c, new ApiError(500, 'internal', "The request failed on the server; the server's log says why"));
  });
  return app;
}
