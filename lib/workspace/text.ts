import { isUtf8 } from 'node:buffer';

/** A file's text with its byte order mark and line ends as stored, or `undefined` if it is not UTF-8 text. */
export function exactText(bytes: Uint8Array): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes) : undefined;
}

/** A file's lines as a person sees them, or `undefined` if it is binary. Bytes that are not UTF-8 read as U+FFFD. */
export function linesOf(bytes: Uint8Array): string[] | undefined {
  if (bytes.includes(0)) return undefined;
  const lines = new TextDecoder().decode(bytes).split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}
