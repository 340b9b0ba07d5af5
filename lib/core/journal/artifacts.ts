import { describe, InvalidInputError } from '../base/errors.js';
import { checkLimit, LIMITS } from '../base/limits.js';
import type { ArtifactSaved, Stored } from './events.js';

const MIME_TYPE = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+ *(;[\x20-\x7e]*)?$/;

export function checkArtifact(name: unknown, mimeType: unknown, size: number): void {
  if (typeof name !== 'string' || name.trim() === '' || /[\p{Cc}\p{Cs}]/u.test(name)) {
    throw new InvalidInputError(
      `The artifact's name is ${describe(name)}; expected text with no control characters; rename it`,
    );
  }
  checkLimit("The artifact's name", name.length, LIMITS.artifactNameChars, 'characters', 'shorten it');
  if (typeof mimeType !== 'string' || mimeType.length > 255 || !MIME_TYPE.test(mimeType)) {
    throw new InvalidInputError(`The artifact's type is ${describe(mimeType)}; expected one such as text/plain`);
  }
  checkArtifactSize(size);
}

export function checkArtifactSize(size: number): void {
  checkLimit('The artifact', size, LIMITS.artifactBytes, 'bytes', 'split or compress it');
}

/** A session's artifacts. Names that differ only in how their accents are encoded are one name. */
export class ArtifactIndex {
  private readonly versions = new Map<string, Stored<ArtifactSaved>[]>();
  private total = 0;

  /** Versions of all names together. */
  get size(): number {
    return this.total;
  }

  add(saved: Stored<ArtifactSaved>): void {
    const key = saved.name.normalize();
    const list = this.versions.get(key) ?? [];
    list.push(saved);
    this.versions.set(key, list);
    this.total += 1;
  }

  history(name: string): readonly Stored<ArtifactSaved>[] {
    return this.versions.get(name.normalize()) ?? [];
  }

  find(name: string, version?: number): Stored<ArtifactSaved> | undefined {
    const list = this.history(name);
    return list[version ?? list.length - 1];
  }

  /** The latest version of each name, sorted by name. */
  latest(): Stored<ArtifactSaved>[] {
    return [...this.versions.keys()].sort().flatMap((name) => this.find(name) ?? []);
  }

  nextVersion(name: string): number {
    checkLimit('The session', this.total + 1, LIMITS.artifactVersionsPerSession, 'artifacts large', 'start a new one');
    return this.history(name).length;
  }
}
