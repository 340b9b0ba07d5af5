import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { writeDurably } from './stores/write-file.js';

/** The secret in a file, which is made on first use so that links and signatures outlive a restart. */
export async function keptSecret(path: string, generate: () => string): Promise<string> {
  if (!existsSync(path)) await writeDurably(path, `${generate()}\n`);
  return (await readFile(path, 'utf8')).trim();
}
