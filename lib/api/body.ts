import type * as z from 'zod';
import { describe, InvalidInputError, LimitError, messageOf } from '../core/base/errors.js';
import { checkNumbers, checkParsed } from '../core/base/json.js';
import { LIMITS } from '../core/base/limits.js';
import { charsetOf, decodeText } from '../core/base/text.js';

/** The body's bytes. It stops reading at `limit`, and reads nothing if the declared length is past it. */
export async function readBytes(request: Request, limit: number, remedy: string): Promise<Uint8Array> {
  const declared = request.headers.get('content-length');
  const tooLarge = (size: string): LimitError =>
    new LimitError(`The body is ${size} bytes; the limit is ${limit}; ${remedy}`);
  if (Number(declared) > limit) throw tooLarge(String(declared));
  const encoding = request.headers.get('content-encoding') ?? 'identity';
  if (encoding !== 'identity') {
    throw new InvalidInputError(`Content-Encoding is ${describe(encoding)}; expected none; send the body uncompressed`);
  }
  // Reading a small body whole spares making a stream of it.
  const isSmall = declared !== null && Number(declared) <= LIMITS.bodyBytes;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of isSmall ? [new Uint8Array(await request.arrayBuffer())] : (request.body ?? [])) {
    size += chunk.length;
    if (size > limit) throw tooLarge(`more than ${limit}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** A JSON or form body as text. Bytes that its charset does not allow are refused, never replaced. */
export async function readBodyText(
  request: Request,
  limit = LIMITS.bodyBytes,
  remedy = 'upload large content as an artifact',
): Promise<string> {
  const charset = charsetOf(request.headers.get('content-type') ?? undefined);
  const bytes = await readBytes(request, limit, remedy);
  try {
    return decodeText(bytes, charset, true);
  } catch {
    throw new InvalidInputError(
      `The body is not valid ${charset}; save it as UTF-8, or name its charset in Content-Type`,
    );
  }
}

/** `undefined` for an empty body. Only for JSON whose numbers and depth do not matter, since little of it is read. */
export function parseUncheckedJson(text: string, what = 'The body'): unknown {
  if (text.trim() === '') return undefined;
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidInputError(
      `${what} is not valid JSON (${messageOf(error)}); correct it and send it again`,
      'invalid_json',
    );
  }
}

/** `undefined` for an empty body. */
export function parseJson(text: string, what = 'The body'): unknown {
  const value = parseUncheckedJson(text, what);
  checkParsed(value, what);
  checkNumbers(text, what);
  return value;
}

/** A body as JSON, whatever Content-Type it was sent under. */
export async function readJson(request: Request): Promise<unknown> {
  return parseJson(await readBodyText(request));
}

export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  // Any option slows zod down, so only a refusal pays for this one.
  const { issues } = schema.safeParse(value, { reportInput: true }).error ?? error;
  const problems = issues.slice(0, 5).map((issue) => {
    const field = issue.path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
    if (issue.code === 'unrecognized_keys') return `${what}${field} has the unknown field ${describe(issue.keys[0])}`;
    const expected = issue.code === 'invalid_type' ? `expected ${issue.expected}` : issue.message;
    return `${what}${field} is ${issue.input === undefined ? 'missing' : describe(issue.input)}; ${expected}`;
  });
  throw new InvalidInputError(`${problems.join('. ')}. Correct it and send it again`);
}
