// Weighs an install: `node bench/weight.mjs FOLDER`, where FOLDER is an empty project that has installed one tarball.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The packages that npm put on disk, as its own record lists them, and the sum of the sizes of their files. */
export function weigh(project) {
  const folder = join(project, 'node_modules');
  const { packages } = JSON.parse(readFileSync(join(folder, '.package-lock.json'), 'utf8'));
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  // By inode, since esbuild's install script gives its program a second name.
  const sizes = new Map(files.map((file) => statSync(file)).map(({ ino, size }) => [ino, size]));
  return { packages, files, bytes: [...sizes.values()].reduce((sum, size) => sum + size, 0) };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { packages, bytes } = weigh(process.argv[2]);
  console.log(`${Object.keys(packages).length} packages, ${(bytes / 1e6).toFixed(1)} MB`);
}
