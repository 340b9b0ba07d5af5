import type { OpenAPIHono, RouteConfig } from '@hono/zod-openapi';
import type { Context } from 'hono';
import type * as z from 'zod';
import type { Caller } from '../core/agent/people.js';
import { apiViewer, type Viewer } from '../core/approval/access.js';
import { InvalidInputError } from '../core/base/errors.js';
import type { Infer } from '../core/wire/infer.js';
import type { Run } from '../core/wire/types.js';
import { retryAfterSeconds } from '../service/runs.js';
import type { ApiServices } from '../workflow/services.js';
import { readJson, validate } from './body.js';
import { notForCustomers } from './caller.js';
import { documentRoute, type JsonContent } from './openapi.js';

/** What a handler is given: who asks, and the query and body as the route's schemas passed them. */
export interface CheckedRequest<Query = unknown, Body = unknown> {
  readonly c: Context;
  readonly services: ApiServices;
  readonly caller: Caller;
  readonly viewer: Viewer;
  readonly query: Query;
  readonly body: Body;
  param(name: string): string;
}

type QueryOf<Route> = Route extends { request: { query: infer Schema } } ? z.output<Schema> : undefined;
type BodyOf<Route> = Route extends { request: { body: JsonContent<infer Schema> & { required: true } } }
  ? z.output<Schema>
  : undefined;
type ReplyOf<Route> = Route extends { responses: { 200: JsonContent<infer Schema> } } ? Infer<Schema> : never;

/** A route is closed to customers unless it says `forCustomers`. Its handler must then answer with their view. */
type DeclaredRoute = RouteConfig & { readonly forCustomers?: true };

/**
 * Serves a route that needs a caller, and puts it in the OpenAPI document. In the path, `{name+}` is the rest of the
 * path. The handler returns what the schema of the 200 response describes, or a whole `Response`.
 */
export type AddRoute = <Route extends DeclaredRoute>(
  route: Route,
  handle: (request: CheckedRequest<QueryOf<Route>, BodyOf<Route>>) => Promise<ReplyOf<Route> | Response>,
) => void;

export type MakeResponse = (text: string, init: ResponseInit) => Response;

/** Hono passes on what it cannot decode, which would store `caf%E9` for a Latin-1 `café`. */
function checkUrlEncoding(url: string): void {
  try {
    decodeURIComponent(url.replace(/%(?![\da-f]{2})/gi, ''));
  } catch {
    throw new InvalidInputError('The URL has percent-escapes that are not UTF-8; encode names and prompts as UTF-8');
  }
}

/**
 * The library's own `app.openapi()` is not used, since its validators would refuse requests that this API accepts:
 * JSON sent under another Content-Type (curl's default) or charset, and a repeated query parameter. They also read a
 * body with no limit on its size.
 */
export function routeAdder(
  app: OpenAPIHono,
  services: ApiServices,
  callerOf: (c: Context) => Promise<Caller>,
  makeResponse: MakeResponse = (text, init) => new Response(text, init),
): AddRoute {
  return ({ forCustomers, ...route }: DeclaredRoute, handle) => {
    documentRoute(app, route, forCustomers);
    const { query, body } = route.request ?? {};
    const jsonBody = body?.required ? (body.content as Partial<JsonContent<z.ZodType>['content']>) : {};
    const bodySchema = jsonBody['application/json']?.schema;
    const honoPath = route.path.replace(/\{(\w+)\+\}/, ':$1{[\\s\\S]+}').replace(/\{(\w+)\}/g, ':$1');

    app.on(route.method, honoPath, async (c) => {
      const caller = await callerOf(c);
      c.set('caller', caller);
      if (caller.customer && !forCustomers) throw notForCustomers(c);
      checkUrlEncoding(c.req.url);
      const reply = (await handle({
        c,
        services,
        caller,
        viewer: apiViewer(services.directory, caller),
        query: (query && validate(query, c.req.query(), 'query')) as never,
        body: (bodySchema && validate(bodySchema, await readJson(c.req.raw), 'body')) as never,
        param: (name) => c.req.param(name) ?? '',
      })) as object;
      if (reply instanceof Response) return reply;
      const seconds = 'run_id' in reply ? retryAfterSeconds(services, reply as Run) : undefined;
      return makeResponse(JSON.stringify(reply), {
        status: 'status' in reply && reply.status === 'running' ? 202 : 200,
        headers: { 'content-type': 'application/json', ...(seconds && { 'retry-after': String(seconds) }) },
      });
    });
  };
}
