import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export interface Patch {
  readonly file: string;
  readonly find: string;
  readonly replace: string;
}

/** The file's text with the patch applied. A patch that no longer fits is an error, or it would prove nothing. */
export async function patched({ file, find, replace }: Patch): Promise<string> {
  const parts = (await readFile(join(ROOT, file), 'utf8')).split(find);
  if (parts.length === 2) return parts.join(replace);
  throw new Error(
    `${file} holds "${find}" ${parts.length - 1} times; expected once; update test/simulation/mutants.ts`,
  );
}

/** The simulation and the product as one bundle. The patch is applied to the bundle, never to the source. */
export async function loadSimulation(patch?: Patch): Promise<typeof import('./explore.js')> {
  const contents = patch && (await patched(patch));
  const mutate: Plugin = {
    name: 'mutate',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        patch && path === join(ROOT, patch.file) ? { contents, loader: 'ts' } : undefined,
      ),
  };
  // Inside node_modules, so that the bundle finds the packages.
  const cache = join(ROOT, 'node_modules', '.cache');
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, 'simulation-'));
  const outfile = join(folder, 'explore.mjs');
  try {
    await build({
      entryPoints: [join(ROOT, 'test/simulation/explore.ts')],
      outfile,
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      plugins: [mutate],
    });
    return await import(pathToFileURL(outfile).href);
  } finally {
    await rm(folder, { recursive: true });
  }
}
