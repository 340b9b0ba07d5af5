import { TextDecoder } from '@exodus/bytes/encoding.js';
import { InvalidInputError } from '../../core/base/errors.js';
import { charsetOf } from '../../core/base/text.js';
import { readBodyText } from '../body.js';

/** `URLSearchParams` would put U+FFFD for bytes that it cannot read, and knows no charset but UTF-8. */
function parseUrlEncoded(text: string, charset: string): URLSearchParams {
  const decoder = new TextDecoder(charset, { fatal: true, ignoreBOM: true });
  const asUtf8 = (escapes: string): string =>
    escapes === '%' ? '%25' : encodeURIComponent(decoder.decode(Buffer.from(escapes.replaceAll('%', ''), 'hex')));
  try {
    // A form saved in a file ends with a line break, and a real one in a value would be escaped.
    return new URLSearchParams(text.replace(/\r?\n$/, '').replace(/(?:%[\da-f]{2})+|%/gi, asUtf8));
  } catch {
    throw new InvalidInputError(`The form has percent-escapes that are not valid ${charset}; encode it as UTF-8`);
  }
}

async function parseMultipart(text: string, contentType: string): Promise<URLSearchParams> {
  const parts = await new Response(text, { headers: { 'content-type': contentType } }).formData().catch(() => {
    throw new InvalidInputError('The form is not valid multipart/form-data; check its boundary and send it again');
  });
  const form = new URLSearchParams();
  for (const [name, value] of parts) form.append(name, typeof value === 'string' ? value : await value.text());
  return form;
}

/** A posted form, urlencoded or multipart. */
export async function readForm(request: Request): Promise<URLSearchParams> {
  const contentType = request.headers.get('content-type') ?? '';
  const text = await readBodyText(request);
  return /^multipart\/form-data/i.test(contentType)
    ? parseMultipart(text, contentType)
    : parseUrlEncoded(text, charsetOf(contentType));
}
