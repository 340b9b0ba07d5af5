import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { randomId } from '../../core/base/ids.js';

async function flushFolder(path: string): Promise<void> {
  // Windows cannot open a folder, and commits a rename by itself.
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}

/** Writes a private file that is whole or absent after a crash, and on disk when this returns. */
export async function writeDurably(path: string, content: string | Uint8Array): Promise<void> {
  const created = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomId()}.tmp`;
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
  await flushFolder(dirname(path));
  if (created) await Promise.all([...new Set([dirname(created), dirname(dirname(path))])].map(flushFolder));
}
