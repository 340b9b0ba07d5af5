import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { afterAll } from 'vitest';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

let root: string | undefined;
afterAll(() => root && rmSync(root, { recursive: true, force: true }));

/**
 * The command as plain JavaScript, laid out as the package is. These tests start it many times, and it starts in a
 * fraction of the time that it takes through tsx. It lies inside the checkout, where it finds the dependencies.
 */
export function compiledCommand() {
  if (!root) {
    mkdirSync(join(CHECKOUT, '.cache'), { recursive: true });
    root = mkdtempSync(join(CHECKOUT, '.cache', 'cli-'));
    const lib = join(CHECKOUT, 'lib');
    const sources = readdirSync(lib, { recursive: true, encoding: 'utf8' }).filter((name) => /\.tsx?$/.test(name));
    const entryPoints = [join(CHECKOUT, 'bin/cli.ts'), ...sources.map((name) => join(lib, name))];
    buildSync({ entryPoints, outdir: join(root, 'dist'), outbase: CHECKOUT, target: 'node20' });
    cpSync(lib, join(root, 'dist/lib'), { recursive: true, filter: (path) => !/\.tsx?$/.test(path) });
    for (const name of ['package.json', 'templates'])
      cpSync(join(CHECKOUT, name), join(root, name), { recursive: true });
  }
  return join(root, 'dist/bin/cli.js');
}
