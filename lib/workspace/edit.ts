import { InvalidInputError, LimitError } from '../core/base/errors.js';
import { checkLimit, LIMITS } from '../core/base/limits.js';
import type { Change, Region } from './change.js';

/** Each replacement takes time in the process that also serves other sessions. */
const MOST_OCCURRENCES = 500_000;

export interface Edit {
  readonly path: string;
  readonly old_string: string;
  readonly new_string: string;
  readonly replace_all?: boolean | null;
}

/** What `edit` does to a file's text, with one region for each occurrence. Throws if it cannot be done. */
export function applyEdit(before: string, edit: Edit): Change {
  const { path } = edit;
  const spans = occurrences(before, edit.old_string);
  if (spans.length === 0) {
    throw new InvalidInputError(`old_string is not in ${path}; read the file and copy the text exactly`);
  }
  if (spans.length > 1 && !edit.replace_all) {
    throw new InvalidInputError(
      `old_string occurs ${spans.length} times in ${path}; expected once; add the lines around it or set replace_all`,
    );
  }
  const withCrlf = edit.new_string.replace(/\r?\n/g, '\r\n');
  const lastFeed = before.lastIndexOf('\n');
  const parts: string[] = [];
  const regions: Region[] = [];
  let [done, growth, feed] = [0, 0, -1];
  for (const [start, end] of spans) {
    // New lines end as the line does in which they are put, since a file can have both kinds.
    if (feed < start) feed = start > lastFeed ? lastFeed : before.indexOf('\n', start);
    const replacement = before[feed - 1] === '\r' ? withCrlf : edit.new_string;
    parts.push(before.slice(done, start), replacement);
    regions.push({ start, end, newStart: start + growth, newEnd: start + growth + replacement.length });
    growth += replacement.length - (end - start);
    done = end;
  }
  checkLimit(`The edited ${path}`, before.length + growth, LIMITS.workspaceFileBytes, 'characters', 'replace less');
  return { before, after: parts.join('') + before.slice(done), regions };
}

/** Where `wanted` stands in `text`. LF matches CRLF too, since read_file shows both alike. */
function occurrences(text: string, wanted: string): [start: number, end: number][] {
  const needle = wanted.replaceAll('\r\n', '\n');
  // Text within one line is found without a copy of the whole file.
  const spansLines = /[\r\n]/.test(needle);
  const plain = spansLines ? text.replaceAll('\r\n', '\n') : text;
  let [passed, nextCrlf] = [0, spansLines ? text.indexOf('\r\n') : -1];
  const offsetInText = (offset: number): number => {
    for (; nextCrlf >= 0 && nextCrlf < offset + passed; nextCrlf = text.indexOf('\r\n', nextCrlf + 2)) passed++;
    return offset + passed;
  };
  const spans: [number, number][] = [];
  for (let at = plain.indexOf(needle); at >= 0; at = plain.indexOf(needle, at + needle.length)) {
    if (spans.length === MOST_OCCURRENCES) {
      throw new LimitError(`old_string occurs over ${MOST_OCCURRENCES} times, which is the limit; use execute`);
    }
    spans.push([offsetInText(at), offsetInText(at + needle.length)]);
  }
  return spans;
}
