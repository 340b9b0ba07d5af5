import type { Context, Hono } from 'hono';
import { type ApiOptions, createApi } from '../api/app.js';
import { type ConsoleSources, consoleRoutes } from '../api/console/routes.js';
import type { Caller } from '../core/agent/people.js';
import { describe, InvalidInputError } from '../core/base/errors.js';
import { decodeText } from '../core/base/text.js';
import type { ApiServices } from '../workflow/services.js';

/** The client percent-encodes a name that is not ASCII, and curl sends its UTF-8 bytes as they are. */
function readUser(header: string): string | undefined {
  try {
    return decodeURIComponent(decodeText(Buffer.from(header, 'latin1'), 'utf-8', true)).normalize();
  } catch {
    return undefined;
  }
}

/** Any name counts as a known person. Addresses compare without case, so that one person owns one set of sessions. */
function identify(c: Context): Caller {
  const header = c.req.header('x-countersign-user') || 'local';
  const name = readUser(header);
  if (name === undefined || name.length > 254 || /\p{C}/u.test(name)) {
    throw new InvalidInputError(
      `X-Countersign-User is ${describe(header)}; expected a name of up to 254 characters; percent-encode it as UTF-8`,
    );
  }
  return { id: name.includes('@') ? name.toLowerCase() : name, email: name.toLowerCase() };
}

export interface LocalAppOptions extends ConsoleSources, Pick<ApiOptions, 'slack' | 'makeResponse'> {
  /** Present where `customers` is set. It throws a 401 for a bad token, which must not pass for the default user. */
  readToken?(authorization: string): Promise<Caller>;
}

export function createLocalApp(services: ApiServices, options: LocalAppOptions): Hono {
  const { slack, readToken, makeResponse, ...sources } = options;
  const hasCustomerToken = (c: Context): boolean => Boolean(readToken) && c.req.header('authorization') !== undefined;
  const api = createApi(services, {
    identify: (c) => (readToken && hasCustomerToken(c) ? readToken(c.req.header('authorization') ?? '') : identify(c)),
    isCustomerBackend: () => true,
    hasCustomerToken,
    slack,
    makeResponse,
  });
  return api.route('/', consoleRoutes(services, sources, identify));
}
