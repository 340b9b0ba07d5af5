import * as z from 'zod/mini';
import { isSafeForSecrets, parseHttpUrl } from '../base/http.js';
import { expected } from '../base/options.js';

/** An OpenID Connect provider at which approvers and auditors sign in to the inbox. */
export interface SignInOptions<Secret = string> {
  /** The provider's URL, as in its tokens' `iss`. */
  readonly issuer: string;
  readonly clientId: string;
  readonly clientSecret: Secret;
}

export const SIGN_IN_LINK_MINUTES = 15;
export const SESSION_HOURS = 12;

/** The client secret travels to the issuer, so plain HTTP is for a provider on this machine only. */
export function isIssuer(text: string): boolean {
  const url = parseHttpUrl(text);
  // Given the discovery document's own URL, the OIDC library would not compare the issuer that the document names.
  if (!url || url.search || url.hash || url.pathname.includes('/.well-known/')) return false;
  return isSafeForSecrets(url);
}

const ISSUER_ERROR = expected("the provider's https:// URL, as in its tokens' iss", 'copy it, with no /.well-known/');
const CLIENT_ERROR = expected('the id that the provider gave the client', 'copy it from there');

/** The schema of `signIn`. A construct and local mode take the secret in different forms. */
export function signInSchema<Secret>(
  clientSecret: z.ZodMiniType<Secret, Secret>,
  acceptsIssuer: (issuer: string) => boolean = isIssuer,
): z.ZodMiniType<SignInOptions<Secret>, SignInOptions<Secret>> {
  const schema = z.strictObject(
    {
      issuer: z.string(ISSUER_ERROR).check(z.refine(acceptsIssuer, ISSUER_ERROR)),
      clientId: z.string(CLIENT_ERROR).check(z.minLength(1, CLIENT_ERROR)),
      clientSecret,
    },
    expected('{ issuer, clientId, clientSecret }'),
  );
  return schema as z.ZodMiniType as z.ZodMiniType<SignInOptions<Secret>, SignInOptions<Secret>>;
}
