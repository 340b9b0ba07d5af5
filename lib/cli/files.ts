import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { getMimeType, mimes } from 'hono/utils/mime';
import type { Upload } from '../client/index.js';
import { InvalidInputError } from '../core/base/errors.js';
import { checkLimit, LIMITS } from '../core/base/limits.js';
import { decodeText } from '../core/base/text.js';
import { UsageError } from './exit.js';

function sizeOf(path: string): number {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found && !found.isDirectory()) return found.size;
  throw new UsageError(`${path} ${found ? 'is a folder' : 'does not exist'}; expected a file; correct the path`);
}

/** A text file in UTF-8, or in the UTF-16 that Windows PowerShell saves. */
export function readText(path: string): string {
  sizeOf(path);
  const bytes = readFileSync(path);
  try {
    return decodeText(bytes, 'utf-8', true);
  } catch {
    throw new InvalidInputError(`${path} is not valid UTF-8; save it again in that encoding`);
  }
}

const MIME_TYPES = { ...mimes, log: 'text/plain', md: 'text/markdown', yaml: 'text/yaml', yml: 'text/yaml' };

export function readUploads(paths: readonly string[] = []): Upload[] {
  const names = new Set<string>();
  return paths.map((path) => {
    const name = basename(path);
    if (names.has(name)) throw new UsageError(`Two files are named ${name}; expected different names; rename one`);
    names.add(name);
    checkLimit(path, sizeOf(path), LIMITS.artifactBytes, 'bytes', 'split or compress it');
    // A file's name says nothing of its charset.
    return { name, content: readFileSync(path), mimeType: getMimeType(name, MIME_TYPES)?.split(';')[0] };
  });
}
