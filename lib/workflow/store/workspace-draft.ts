import type { Workspace, WorkspaceEntry } from '../../core/agent/context.js';
import { describe, InvalidInputError } from '../../core/base/errors.js';
import { sha256 } from '../../core/base/hash.js';
import { checkLimit, LIMITS } from '../../core/base/limits.js';
import type { BlobRef, Effects, StoredFile } from '../../core/journal/events.js';
import { blobFolder, type SessionState } from '../../core/journal/session.js';
import type { Blobs } from '../ports.js';

const PARALLEL_WRITES = 16;

/** Files are stored by content, so a rename or an unchanged copy costs no bytes. */
export function fileBlob(session: SessionState, file: StoredFile): BlobRef {
  return { key: `${blobFolder(session.id, session.epoch)}/f-${file.sha256}`, size: file.size };
}

export async function readFile(blobs: Blobs, session: SessionState, file: StoredFile): Promise<Uint8Array> {
  return file.size === 0 ? new Uint8Array() : blobs.get(fileBlob(session, file));
}

function checkPath(path: string): void {
  if (
    typeof path !== 'string' ||
    path.includes('\0') ||
    path.split('/').some((part) => ['', '.', '..'].includes(part))
  ) {
    throw new InvalidInputError(`The path is ${describe(path)}; expected a relative one such as src/main.py`);
  }
  checkLimit('The path', path.length, LIMITS.workspacePathChars, 'characters', 'shorten it');
}

/** The workspace as one call sees it. Its changes stay in memory until the call returns. */
export class WorkspaceDraft implements Workspace {
  private readonly changed = new Map<string, { file: StoredFile; content: Uint8Array } | undefined>();
  private totals?: { bytes: number; entries: number };
  private readonly blobs: Blobs;
  private readonly session: SessionState;

  constructor(blobs: Blobs, session: SessionState) {
    this.blobs = blobs;
    this.session = session;
  }

  /** A draft that starts with this one's changes, and goes its own way from there. */
  copy(): WorkspaceDraft {
    const copy = new WorkspaceDraft(this.blobs, this.session);
    for (const [path, change] of this.changed) copy.changed.set(path, change);
    copy.totals = this.totals;
    return copy;
  }

  list(): WorkspaceEntry[] {
    const paths = new Set([...this.session.files.keys(), ...this.changed.keys()]);
    return [...paths].sort().flatMap((path) => this.stat(path) ?? []);
  }

  stat(path: string): WorkspaceEntry | undefined {
    const file = this.changed.has(path) ? this.changed.get(path)?.file : this.session.files.get(path);
    return file && { path, ...file };
  }

  async read(path: string): Promise<Uint8Array | undefined> {
    if (this.changed.has(path)) return this.changed.get(path)?.content.slice();
    const file = this.session.files.get(path);
    return file && readFile(this.blobs, this.session, file);
  }

  write(path: string, content: Uint8Array, options: Partial<Pick<WorkspaceEntry, 'kind' | 'mode'>> = {}): void {
    checkPath(path);
    const size = content.length;
    checkLimit(`The file ${describe(path)}`, size, LIMITS.workspaceFileBytes, 'bytes', 'split it');
    const old = this.stat(path);
    const { bytes, entries } = this.measure();
    const next = { bytes: bytes + size - (old?.size ?? 0), entries: entries + (old ? 0 : 1) };
    checkLimit('With this change the workspace', next.bytes, LIMITS.workspaceBytes, 'bytes', 'delete files');
    checkLimit('With this change the workspace', next.entries, LIMITS.workspaceEntries, 'entries', 'delete files');
    const kind = options.kind ?? 'file';
    const mode = options.mode ?? (old?.kind === kind ? old.mode : kind === 'file' ? 0o644 : 0o755);
    this.totals = next;
    this.changed.set(path, { file: { kind, size, mode, sha256: sha256(content) }, content: new Uint8Array(content) });
  }

  remove(path: string): void {
    const old = this.stat(path);
    if (!old) return;
    const { bytes, entries } = this.measure();
    this.totals = { bytes: bytes - old.size, entries: entries - 1 };
    this.changed.set(path, undefined);
  }

  private measure(): { bytes: number; entries: number } {
    const { files } = this.session;
    this.totals ??= { bytes: [...files.values()].reduce((sum, file) => sum + file.size, 0), entries: files.size };
    return this.totals;
  }

  /** Stores the new content, and returns the changes for the result that makes them real. */
  async store(): Promise<Effects['files']> {
    if (this.changed.size === 0) return undefined;
    const changes = [...this.changed];
    const stored = new Set([...this.session.files.values()].map((file) => file.sha256));
    const fresh = changes.flatMap(([, change]) => {
      if (!change || change.file.size === 0 || stored.has(change.file.sha256)) return [];
      stored.add(change.file.sha256);
      return [change];
    });
    for (let start = 0; start < fresh.length; start += PARALLEL_WRITES) {
      const batch = fresh.slice(start, start + PARALLEL_WRITES);
      await Promise.all(batch.map(({ file, content }) => this.blobs.put(fileBlob(this.session, file).key, content)));
    }
    return changes.map(([path, change]) => (change ? [path, change.file] : [path]));
  }
}
