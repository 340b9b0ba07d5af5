import { CountersignError, InvalidInputError, messageOf } from '../core/base/errors.js';
import type { Authorizer, ClientOptions } from './types.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const SIGNING_PACKAGES = '@aws-sdk/credential-provider-node @smithy/core @smithy/signature-v4';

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

function cannotSign(base: URL, reason: string, remedy: string, options?: ErrorOptions): CountersignError {
  const message = `Could not sign the request for ${base.origin} (${reason}); ${remedy}`;
  return new CountersignError('cannot_sign', message, options);
}

/** The signer is loaded on first use, because the AWS packages that it imports are large and may not be installed. */
async function loadIamAuthorizer(base: URL, options: ClientOptions): Promise<Authorizer> {
  const { createSigner } = await import('./sigv4.js').catch((cause) => {
    if (!String(cause?.code).endsWith('MODULE_NOT_FOUND')) throw cause;
    const remedy = `run "npm install ${SIGNING_PACKAGES}", or give a token if the API uses JWT`;
    throw cannotSign(base, 'the packages for IAM signing are not installed', remedy, { cause });
  });
  // The "browser" field of package.json has bundlers replace the signer's module with an empty one.
  if (!createSigner) {
    const remedy = 'expected a token (or a user, in local mode); give one, or call the API from your server';
    throw cannotSign(base, 'IAM signing is not available in a browser', remedy);
  }
  const sign = createSigner(base, options);
  return (request) =>
    sign(request).catch((cause) => {
      const remedy =
        'expected AWS credentials and a region; set AWS_PROFILE and AWS_REGION, or give a token if the API uses JWT';
      throw cannotSign(base, messageOf(cause), remedy, { cause });
    });
}

export function authorizerFor(base: URL, options: ClientOptions): Authorizer {
  const { token, user, credentials } = options;
  if (token !== undefined || user !== undefined || (isLoopback(base) && !credentials)) {
    return async ({ headers }) =>
      Object.assign(
        {},
        headers,
        token !== undefined && { authorization: await bearer(token) },
        user !== undefined && { 'x-countersign-user': headerValue(user) },
      );
  }
  let loading: Promise<Authorizer> | undefined;
  return async (request) => {
    loading ??= loadIamAuthorizer(base, options);
    return (await loading)(request);
  };
}
