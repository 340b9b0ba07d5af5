import { clip } from '../base/limits.js';
import { type CallRecord, mustBeRemembered, recordNote } from './call-record.js';
import type { Trim } from './events.js';
import type { HistoryEntry } from './history.js';

/* What the model is sent of a session that has outgrown its context. */

/** The record of calls gets half as much room as the messages that stay, within these bounds. */
const RECORD_CHARS = { least: 8_000, most: 64_000 };
/** Tried last, so that the record itself never keeps a session from fitting a small context. */
const SMALL_RECORD_CHARS = [2_000, 500];
/** A message up to this long is never shortened, and a longer result keeps this much. */
const SHORT_MESSAGE_CHARS = 1_000;

function isLong({ message, note }: HistoryEntry): boolean {
  return !note && message.role !== 'assistant' && message.text.length > SHORT_MESSAGE_CHARS;
}

/** Nothing is kept of a prompt, since a model might act on half a request. */
function shorten(entry: HistoryEntry): HistoryEntry {
  const { role, text } = entry.message;
  const start = role === 'tool' ? `${clip(text, SHORT_MESSAGE_CHARS)}\n` : '';
  const note = `[This message of ${text.length} characters was too long for the context.]`;
  return { ...entry, message: { ...entry.message, text: start + note } };
}

/** What stands in for the `dropped` entries: the last list of files, the prompt of `run`, and the record of calls. */
function standIns(
  dropped: HistoryEntry[],
  run: number,
  trim: Trim,
  isReadOnly: (record: CallRecord) => boolean,
): HistoryEntry[] {
  const files = dropped.findLast((entry) => entry.note === 'files');
  const prompt = dropped.findLast((entry) => entry.seq === run && !entry.note);
  const kept = [files, prompt].filter((entry) => entry !== undefined);
  const records = dropped.flatMap(({ call }) => (call && mustBeRemembered(call, isReadOnly) ? [call] : []));
  if (records.length === 0) return kept;
  const message = recordNote(records, trim.record_chars ?? RECORD_CHARS.least, run);
  return [...kept, { seq: trim.from, run, note: 'calls', message }];
}

/** The entries that the model is sent under `trim`. */
export function promptEntries(
  entries: readonly HistoryEntry[],
  trim: Trim,
  isReadOnly: (record: CallRecord) => boolean,
): readonly HistoryEntry[] {
  if (trim.from === 0 && !trim.shortened) return entries;
  const shortened = new Set(trim.shortened);
  const dropped = entries.filter((entry) => entry.seq < trim.from);
  const kept = entries
    .slice(dropped.length)
    .map((entry) => (shortened.has(entry.seq) && isLong(entry) ? shorten(entry) : entry));
  return [...standIns(dropped, kept[0]?.run ?? 0, trim, isReadOnly), ...kept];
}

/** The events that ended an earlier run with a long prompt or result. No reply shows that these ever fitted. */
function longAndUnanswered(entries: readonly HistoryEntry[], run: number): number[] {
  const lastSeqOfRun = new Map(entries.map((entry) => [entry.run, entry.seq]));
  const found = entries.filter((entry) => entry.run !== run && entry.seq === lastSeqOfRun.get(entry.run));
  return [...new Set(found.filter(isLong).map((entry) => entry.seq))];
}

/**
 * The `seq` that leaves out the older half of the earlier runs or, once they are gone, of this run's replies.
 * `undefined` when only the prompt and the latest reply are left.
 */
function halfway(entries: readonly HistoryEntry[], run: number): number | undefined {
  const runs = [...new Set(entries.map((entry) => entry.run))];
  const points = runs.length > 1 ? runs : [...new Set(entries.map((entry) => entry.seq))].filter((seq) => seq > run);
  return points.length > 1 ? points[Math.floor(points.length / 2)] : undefined;
}

function recordCharsBeside(kept: readonly HistoryEntry[]): number {
  const chars = kept.reduce((sum, { message }) => sum + message.text.length, 0);
  return Math.min(Math.max(Math.floor(chars / 2), RECORD_CHARS.least), RECORD_CHARS.most);
}

/** The trims to try when the prompt under `current` does not fit, from the one that loses least to the shortest. */
export function shorterTrims(entries: readonly HistoryEntry[], current: Trim, run: number): Trim[] {
  const trims: Trim[] = [];
  let kept = entries.filter((entry) => entry.seq >= current.from);
  const unanswered = longAndUnanswered(kept, run);
  if (unanswered.some((seq) => !current.shortened?.includes(seq))) trims.push({ ...current, shortened: unanswered });

  for (let point = halfway(kept, run); point !== undefined; point = halfway(kept, run)) {
    const from = point;
    kept = kept.filter((entry) => entry.seq >= from);
    const shortened = unanswered.filter((seq) => seq >= from);
    trims.push({ from, record_chars: recordCharsBeside(kept), ...(shortened.length > 0 && { shortened }) });
  }

  const last = trims.at(-1) ?? current;
  if (!entries.some((entry) => entry.call && entry.seq < last.from)) return trims;
  const smaller = [RECORD_CHARS.least, ...SMALL_RECORD_CHARS].filter(
    (chars) => chars < (last.record_chars ?? RECORD_CHARS.least),
  );
  return [...trims, ...smaller.map((chars) => ({ ...last, record_chars: chars }))];
}
