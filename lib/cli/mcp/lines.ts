import type { Readable, Writable } from 'node:stream';

const NEWLINE = 0x0a;

/** The longest message that a client may send. */
export const MESSAGE_BYTES = 64 * 1024 * 1024;

/**
 * The lines of a stream, as bytes. `readline` would also split at a carriage return, and has no limit. Of a line that
 * passes `limit`, only enough is kept to show that it did.
 */
export async function* linesOf(stream: Readable, limit = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let size = 0;
  const keep = (part: Buffer): void => {
    if (size <= limit) parts.push(part);
    size += part.length;
  };
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      keep(chunk.subarray(start, end));
      yield Buffer.concat(parts);
      [parts, size, start] = [[], 0, end + 1];
    }
    keep(chunk.subarray(start));
  }
  if (size > 0) yield Buffer.concat(parts);
}

/** Resolves once the stream has taken the line, to false if its reader has gone. */
export function writeLine(stream: Writable, line: string | Buffer): Promise<boolean> {
  const bytes = Buffer.concat([Buffer.from(line), Buffer.of(NEWLINE)]);
  return new Promise((resolve) => stream.write(bytes, (error) => resolve(!error)));
}
