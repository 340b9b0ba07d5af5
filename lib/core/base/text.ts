import { MIMEType } from 'node:util';
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { describe, InvalidInputError } from './errors.js';
import { isText } from './media-types.js';

/** The encoding that a `Content-Type` names, or UTF-8. */
export function charsetOf(contentType = ''): string {
  // Only the parameters matter, so a malformed type in front of them is no reason to refuse a body.
  const label = new MIMEType(contentType.replace(/^[^;]*/, 'text/plain')).params.get('charset') ?? 'utf-8';
  const encoding = normalizeEncoding(label);
  if (encoding && encoding !== 'replacement') return encoding;
  throw new InvalidInputError(`The charset is ${describe(label)}; expected one such as utf-8 or windows-1252`);
}

/** Only text has a charset: `file --mime` labels everything else `charset=binary`. */
export function artifactCharset(mimeType: string): string {
  return isText(mimeType) ? charsetOf(mimeType) : 'utf-8';
}

/** Decodes as browsers do: a byte order mark wins over the charset. Node's own decoder misreads windows-1252. */
export function decodeText(bytes: Uint8Array, charset: string, fatal = false): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? charset, { fatal }).decode(bytes);
}
