import type { ArtifactRef, ArtifactSaved, ResultStatus } from './events.js';
import type { Message } from './model.js';

/** One message of a session, with what is needed to trim the prompt and to show the session. */
export interface Entry {
  /** The event that brought it. A reply's results share the reply's, so they stay or leave together. */
  readonly seq: number;
  readonly run: number;
  readonly message: Message;
  readonly agent?: string;
  readonly status?: ResultStatus;
  /** Written by us for the model, and no part of what the user said. */
  readonly note?: 'files' | 'image';
  /** Attached while this entry's run lasts. */
  readonly images?: readonly ArtifactRef[];
}

const LISTED_FILES = 100;

/** A message of its own, since a list inside the instruction would change the prompt's prefix with each file. */
export function filesNote(latest: readonly ArtifactSaved[]): Message {
  const lines = latest
    .slice(0, LISTED_FILES)
    .map(
      (file) => `- ${JSON.stringify(file.name)} (${file.mime_type}, ${file.blob.size} bytes, version ${file.version})`,
    );
  if (latest.length > LISTED_FILES) lines.push(`- and ${latest.length - LISTED_FILES} more`);
  return { role: 'user', text: `[Files in this session, which tools can load by name:\n${lines.join('\n')}]` };
}

export function imageNote({ name, version }: ArtifactRef): Message {
  return {
    role: 'user',
    text: `[The image ${JSON.stringify(name)}, version ${version}, attached for this turn only.]`,
  };
}

/** The entries from `from` on, led by the last list of files and by the prompt that the first of them answers. */
export function promptEntries(entries: readonly Entry[], from: number): readonly Entry[] {
  const start = entries.findIndex((entry) => entry.seq >= from);
  if (start <= 0) return entries;
  const dropped = entries.slice(0, start);
  const files = dropped.findLast((entry) => entry.note === 'files');
  const prompt = dropped.findLast((entry) => entry.seq === entries[start]?.run && !entry.note);
  return [...(files ? [files] : []), ...(prompt ? [prompt] : []), ...entries.slice(start)];
}

/**
 * Where the prompt should start after an overflow: without the older half of the earlier runs or, once they are
 * gone, of this run's replies. `undefined` when only the prompt and the latest reply are left.
 */
export function trimPoint(entries: readonly Entry[], from: number, run: number): number | undefined {
  const kept = entries.filter((entry) => entry.seq >= from);
  const runs = [...new Set(kept.map((entry) => entry.run))];
  const points = runs.length > 1 ? runs : [...new Set(kept.map((entry) => entry.seq))].filter((seq) => seq > run);
  return points.length > 1 ? points[Math.floor(points.length / 2)] : undefined;
}
