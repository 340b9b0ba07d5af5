import type { Context, Hono } from 'hono';
import { beginOidc, finishOidc, type OidcChecks, whyOidcFailed } from '../../service/sign-in/oidc.js';
import { memberOf } from '../../service/sign-in/sessions.js';
import { readToken, signToken } from '../../service/sign-in/tokens.js';
import { type ProviderPage, renderProviderPage } from '../../ui/sign-in/pages.js';
import { INBOX_PATH, OIDC_CALLBACK_PATH, OIDC_START_PATH } from '../../ui/sign-in/paths.js';
import type { OidcSignIn } from '../../workflow/ports.js';
import type { SignInServices } from '../../workflow/services.js';
import { returnPath, siteUrl } from './addresses.js';
import { Cookie } from './cookies.js';
import { admit, reply, type SignInPage } from './replies.js';

/** How long a person may take at the provider. */
const ATTEMPT_MS = 15 * 60_000;

interface Attempt extends OidcChecks {
  readonly next: string;
}

/** Signing in at an OpenID Connect provider, by the authorization code flow. */
export function addOidcRoutes(app: Hono, services: SignInServices, provider: OidcSignIn): SignInPage {
  const cookie = new Cookie(services.links, 'oidc');
  const callbackUrl = (c: Context): string => siteUrl(c, services.links) + OIDC_CALLBACK_PATH;

  function page(c: Context, details: Omit<ProviderPage, 'site' | 'issuer'>): string {
    return renderProviderPage({ ...details, site: siteUrl(c, services.links), issuer: provider.issuer });
  }

  function failure(c: Context, next: string, error: unknown): Response {
    services.telemetry.problem('Signing in at the provider failed', new Error(whyOidcFailed(error)));
    return reply(c, page(c, { next, notice: 'provider-failed' }), 502);
  }

  app.get(OIDC_START_PATH, async (c) => {
    const next = returnPath(c.req.query('next'));
    try {
      const { url, checks } = await beginOidc(provider, callbackUrl(c), c.req.query('again') !== undefined);
      const attempt: Attempt = { ...checks, next };
      cookie.write(c, await signToken(services, 'oidc', attempt, ATTEMPT_MS), ATTEMPT_MS);
      return c.redirect(url, 303);
    } catch (error) {
      return failure(c, next, error);
    }
  });

  app.get(OIDC_CALLBACK_PATH, async (c) => {
    const attempt = await readToken<Attempt>(services, 'oidc', cookie.read(c));
    if (!attempt || attempt.state !== c.req.query('state')) {
      return reply(c, page(c, { next: attempt?.next ?? INBOX_PATH, notice: 'stale-attempt' }), 400);
    }
    const { next } = attempt;
    cookie.clear(c);
    if (c.req.query('error') === 'access_denied') return reply(c, page(c, { next, notice: 'declined' }), 403);
    try {
      const identity = await finishOidc(provider, new URL(callbackUrl(c) + new URL(c.req.url).search), attempt);
      if (memberOf(services.directory, identity)) return await admit(c, services, identity, next);
      return reply(
        c,
        page(c, { next, notice: identity.email ? 'not-a-member' : 'unverified', account: identity }),
        403,
      );
    } catch (error) {
      return failure(c, next, error);
    }
  });
  return (c, next, notice) => page(c, { next, notice });
}
