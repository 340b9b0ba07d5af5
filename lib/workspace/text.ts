import { isUtf8 } from 'node:buffer';

const BYTE_ORDER_MARK = '\uFEFF';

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

/**
 * `content` with what read_file hid of the text that it replaces: the byte order mark, and CRLF. An unchanged line keeps
 * its own end, and a new one gets the commoner kind. Content that has a CRLF of its own keeps its line ends.
 */
export function inStyleOf(old: string, content: string): string {
  const mark = old.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const body = mark && content.startsWith(mark) ? content.slice(1) : content;
  if (!old.includes('\r\n') || body.includes('\r\n')) return mark + body;

  const lines = body.split('\n');
  const unended = lines.pop();
  const oldEnds = new Map(lines.map((line): [string, string[]] => [line, []]));
  let crlfLead = 0;
  for (const line of old.slice(mark.length).split('\n').slice(0, -1).reverse()) {
    const isCrlf = line.endsWith('\r');
    crlfLead += isCrlf ? 1 : -1;
    oldEnds.get(isCrlf ? line.slice(0, -1) : line)?.push(isCrlf ? '\r\n' : '\n');
  }
  const usual = crlfLead >= 0 ? '\r\n' : '\n';
  return mark + lines.map((line) => line + (oldEnds.get(line)?.pop() ?? usual)).join('') + unended;
}
