import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';

/*
 * A POST is answered with a redirect, and what the next page must say travels in that page's address, so the server
 * keeps nothing. It is encrypted, since addresses end up in histories and logs, and nobody else can make one up.
 */

const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
/** A browser repeats the address as the referrer, and API Gateway takes 10,240 bytes of request line and headers. */
const MOST_CHARS = 3_000;

function keyFor(linkKey: string, subject: string): Buffer {
  return createHmac('sha256', linkKey).update(`countersign page state 1 ${subject}`).digest();
}

/** `text`, for an address. It opens only for the same `subject`. `undefined` if it is too long. */
export function sealState([linkKey]: readonly string[], subject: string, text: string): string | undefined {
  if (!linkKey) throw new Error('There is no link key');
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, keyFor(linkKey, subject), iv);
  const parts = [iv, cipher.update(deflateRawSync(text)), cipher.final(), cipher.getAuthTag()];
  const sealed = Buffer.concat(parts).toString('base64url');
  return sealed.length <= MOST_CHARS ? sealed : undefined;
}

/** `undefined` for anything that `sealState` did not make for `subject`. */
export function unsealState(linkKeys: readonly string[], subject: string, sealed: string): string | undefined {
  const bytes = Buffer.from(sealed, 'base64url');
  for (const linkKey of linkKeys) {
    try {
      const options = { authTagLength: TAG_BYTES };
      const decipher = createDecipheriv(CIPHER, keyFor(linkKey, subject), bytes.subarray(0, IV_BYTES), options);
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      const packed = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]);
      return inflateRawSync(packed).toString();
    } catch {
      // An older key may fit.
    }
  }
  return undefined;
}
