import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Texts, by file name. */
export type Files = ReadonlyMap<string, string>;

/** Calls `use` with a new folder, and removes it again. All lie at the same depth, so relative paths hold in each. */
export function withFolder<T>(use: (folder: string) => T): T {
  const folder = mkdtempSync(join(realpathSync(tmpdir()), 'countersign-runtime-'));
  try {
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function writeFiles(files: Files, folder: string): void {
  mkdirSync(folder, { recursive: true });
  for (const [file, text] of files) writeFileSync(join(folder, file), text);
}

export function mapTexts(files: Files, change: (text: string, file: string) => string): Files {
  return new Map([...files].map(([file, text]) => [file, change(text, file)]));
}
