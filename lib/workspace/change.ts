import type { Preview } from '../core/agent/tool.js';

const CONTEXT_LINES = 3;
/** The search for a shortest diff is quadratic and blocks the process, so it gets this much time and this much text. */
const DIFF_MS = 500;
const DIFF_CHARS = 2_000_000;

/** `before.slice(start, end)` becomes `after.slice(newStart, newEnd)`. */
export interface Region {
  readonly start: number;
  readonly end: number;
  readonly newStart: number;
  readonly newEnd: number;
}

/** Two texts that are the same outside `regions`, which are in order. Work on it costs what the regions hold. */
export interface Change {
  readonly before: string;
  readonly after: string;
  readonly regions: readonly Region[];
}

/** The change from one text to another, as the one region between their common start and their common end. */
export function changeBetween(before: string, after: string): Change {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const region = { start: head, end: before.length - tail, newStart: head, newEnd: after.length - tail };
  return { before, after, regions: before === after ? [] : [region] };
}

function startOfLine(text: string, offset: number): number {
  return offset <= 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

function endOfLine(text: string, offset: number): number {
  return text.indexOf('\n', offset) + 1 || text.length;
}

/** The regions, grown to whole lines and `context` more on each side, and joined where they then meet. */
function wholeLines({ before, after, regions }: Change, context: number): Region[] {
  const grown: Region[] = [];
  let [lineEnd, end] = [-1, 0];
  for (const region of regions) {
    // Each line is searched once, however many regions it holds.
    if (region.end >= lineEnd) {
      const endsLines = (before[region.end - 1] ?? '\n') === '\n' && (after[region.newEnd - 1] ?? '\n') === '\n';
      lineEnd = endsLines ? region.end : endOfLine(before, region.end);
      end = lineEnd;
      for (let line = 0; line < context; line++) end = endOfLine(before, end);
    }
    const last = grown.at(-1);
    let { start } = region;
    if (!last || start > last.end) {
      start = startOfLine(before, start);
      for (let line = 0; line < context; line++) start = startOfLine(before, start - 1);
    }
    const from = last && start <= last.end ? grown.pop() : undefined;
    grown.push({
      start: from?.start ?? start,
      end,
      newStart: from?.newStart ?? region.newStart - (region.start - start),
      newEnd: region.newEnd + (end - region.end),
    });
  }
  return grown;
}

/** The lines that the change touches, as they are and as they would be. It says nothing of where they stand. */
export function changedLines(change: Change): { before: string; after: string } {
  const regions = wholeLines(change, 0);
  return {
    before: regions.map(({ start, end }) => change.before.slice(start, end)).join(''),
    after: regions.map(({ newStart, newEnd }) => change.after.slice(newStart, newEnd)).join(''),
  };
}

/** The lines that the change's diff shows, as they are now: those that it touches, and their context. */
export function shownLines(change: Change): string {
  return wholeLines(change, CONTEXT_LINES)
    .map(({ start, end }) => change.before.slice(start, end))
    .join('');
}

/** Gives the number of lines before an offset. Each offset must be past the one before. */
function lineCounter(text: string): (offset: number) => number {
  let [lines, next] = [0, text.indexOf('\n')];
  return (offset) => {
    for (; next >= 0 && next < offset; next = text.indexOf('\n', next + 1)) lines++;
    return lines;
  };
}

export async function diffOf(path: string, change: Change, isNew: boolean): Promise<Preview> {
  const { before, after } = change;
  if (before === after && !isNew) return `${path} stays as it is.`;
  const { structuredPatch, formatPatch, OMIT_HEADERS } = await import('diff');
  const tooLarge = `Rewrites ${path}: too many lines change to show a diff, or they are too long. Read the arguments.`;
  const regions = wholeLines(change, CONTEXT_LINES);
  const chars = regions.reduce((sum, { start, end, newStart, newEnd }) => sum + end - start + newEnd - newStart, 0);
  if (chars > DIFF_CHARS) return tooLarge;

  const patch = structuredPatch('', '', '', '');
  const [oldLines, newLines] = [lineCounter(before), lineCounter(after)];
  // With nothing to compare, the diff is linear and needs no deadline, however long the file.
  const deadline = before ? Date.now() + DIFF_MS : Infinity;
  for (const { start, end, newStart, newEnd } of regions) {
    const options = { context: CONTEXT_LINES, timeout: deadline - Date.now() };
    const part = structuredPatch('', '', before.slice(start, end), after.slice(newStart, newEnd), '', '', options);
    if (!part) return tooLarge;
    for (const hunk of part.hunks) {
      patch.hunks.push({
        ...hunk,
        oldStart: hunk.oldStart + oldLines(start),
        newStart: hunk.newStart + newLines(newStart),
      });
    }
  }
  // The library's own header would write a name that is not ASCII in octal escapes.
  const name = /[\n\r]/.test(path) ? JSON.stringify(path) : path;
  const hunks = patch.hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS) : '';
  return { diff: `--- ${isNew ? '/dev/null' : name}\n+++ ${name}\n${hunks}` };
}
