import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { type BuildOptions, build } from 'esbuild';
import { onTestFinished } from 'vitest';

export function bundle(contents: string, options: BuildOptions) {
  return build({
    stdin: { contents, resolveDir: process.cwd() },
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
    ...options,
  });
}

/** What a program prints when run as one minified file, with only just-bash beside it. */
export async function runBundled(program: string) {
  const folder = await mkdtemp(join(tmpdir(), 'bundled agent-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, 'node_modules'));
  await symlink(resolve('node_modules/just-bash'), join(folder, 'node_modules/just-bash'), 'junction');
  const outfile = join(folder, 'index.mjs');
  await bundle(program, { outfile, minify: true, keepNames: true });
  return (await promisify(execFile)(process.execPath, [outfile], { cwd: tmpdir(), env: {} })).stdout;
}
