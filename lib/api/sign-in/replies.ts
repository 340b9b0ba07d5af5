import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { endSession, type Identity, SESSION_MS, startSession } from '../../service/sign-in/sessions.js';
import type { Notice } from '../../ui/sign-in/pages.js';
import { SIGN_IN_STYLE } from '../../ui/sign-in/style.js';
import type { SignInServices } from '../../workflow/services.js';
import { pageHeaders } from '../page/headers.js';
import { Cookie } from './cookies.js';

const HEADERS = pageHeaders(SIGN_IN_STYLE);

/** Renders the first page of one way to sign in. `next` is the inbox address to go on to. */
export type SignInPage = (c: Context, next: string, notice?: Notice) => string;

export function reply(c: Context, page: string, status: ContentfulStatusCode = 200): Response {
  return c.body(page, status, HEADERS);
}

/** Gives the browser a new session in place of any that it had, and sends it on. */
export async function admit(c: Context, services: SignInServices, identity: Identity, next: string): Promise<Response> {
  const cookie = new Cookie(services.links, 'session');
  await endSession(services, cookie.read(c));
  cookie.write(c, await startSession(services, identity), SESSION_MS);
  return c.redirect(next, 303);
}
