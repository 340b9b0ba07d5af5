import { Webhook } from 'standardwebhooks';
import { DefinitionError } from '../core/base/errors.js';

const SECRET = /^(?:whsec_)?(?=.{16})([A-Za-z0-9+/]+={0,2})$/;

export function signerOf(secret: string): Webhook {
  const base64 = typeof secret === 'string' ? SECRET.exec(secret.trim())?.[1] : undefined;
  if (base64 === undefined) {
    throw new DefinitionError(
      `the webhook secret is ${secret ? 'too short or not base64' : 'empty'}; expected at least 16 characters of ` +
        'A-Z a-z 0-9 + /, with or without whsec_ before them; make one with: openssl rand -base64 32',
    );
  }
  // The library's own decoder wants padding, which a generated password of letters and digits lacks.
  return new Webhook(Buffer.from(base64, 'base64'), { format: 'raw' });
}
