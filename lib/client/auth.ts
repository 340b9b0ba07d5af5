import { InvalidInputError } from '../core/base/errors.js';
import type { Authorizer, ClientOptions } from './types.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function isLoopback(url: URL): boolean {
  return LOOPBACK.test(url.hostname);
}

/** Percent-encodes what a header cannot carry, and the percent sign itself. */
export function headerValue(text: string): string {
  return text.toWellFormed().replace(/[^!-$&-~]/gu, encodeURIComponent);
}

async function bearer(token: NonNullable<ClientOptions['token']>): Promise<string> {
  const value: unknown = typeof token === 'function' ? await token() : token;
  // Checked here because the error that Headers throws would quote the token.
  if (typeof value === 'string' && /^[!-~]+$/.test(value.trim())) return `Bearer ${value.trim()}`;
  throw new InvalidInputError('The token is empty or holds spaces or other characters; expected a JWT; pass it alone');
}

export function authorizerFor(base: URL, options: ClientOptions): Authorizer {
  const { token, user, credentials } = options;
  if (token !== undefined || user !== undefined || (isLoopback(base) && !credentials)) {
    return async ({ headers }) => ({
      ...headers,
      ...(token !== undefined && { authorization: await bearer(token) }),
      ...(user !== undefined && { 'x-countersign-user': headerValue(user) }),
    });
  }
  let loading: Promise<Authorizer> | undefined;
  return async (request) => {
    loading ??= import('./sigv4.js').then(({ signer }) => signer(base, options));
    return (await loading)(request);
  };
}
