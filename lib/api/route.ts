import type { Context } from 'hono';
import type * as z from 'zod';
import type { Caller } from '../core/agent/people.js';
import type { Viewer } from '../core/approval/access.js';
import type { ApiServices } from '../workflow/services.js';

export interface Call<Query, Body> {
  readonly c: Context;
  readonly services: ApiServices;
  readonly caller: Caller;
  readonly viewer: Viewer;
  readonly query: Query;
  readonly body: Body;
  param(name: string): string;
}

/** One authenticated route. The app and the OpenAPI document are both made from these. */
export interface Route<Query = unknown, Body = unknown> {
  readonly method: 'get' | 'post' | 'put' | 'delete';
  /** In OpenAPI's form. `{name+}` is the rest of the path. */
  readonly path: string;
  readonly operationId: string;
  readonly summary: string;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  /** The body is bytes, which the handler reads itself. */
  readonly takesBytes?: boolean;
  /** Lets the query stand in for fields of the body. */
  readonly bodyFromQuery?: boolean;
  readonly takesIdempotencyKey?: boolean;
  readonly reply?: z.ZodType;
  readonly givesBytes?: boolean;
  /** A JSON value, or a whole response. */
  handle(call: Call<Query, Body>): Promise<object>;
}

export function defineRoute<Query, Body>(route: Route<Query, Body>): Route {
  return route;
}
