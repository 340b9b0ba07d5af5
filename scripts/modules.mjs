// What the built modules import.
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const MANIFEST = JSON.parse(readFileSync('package.json', 'utf8'));

/** The ES modules that a program can import from the package. */
export const EXPORTED = Object.values(MANIFEST.exports).flatMap((entry) => entry.import?.default ?? []);

/** Those, and the command. */
export const ENTRY_POINTS = [...EXPORTED, ...Object.values(MANIFEST.bin)];

/** Each module that the entry points reach, by its absolute path, with the packages that the module imports. */
export async function modulesReachedFrom(entryPoints) {
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    packages: 'external',
    // Without this, esbuild would follow our own name to the sources.
    tsconfigRaw: {},
    platform: 'node',
    format: 'esm',
    outdir: 'unused',
    write: false,
    metafile: true,
    logLevel: 'error',
  });
  const isPackage = ({ path, external }) => external && /^[@\w]/.test(path) && !isBuiltin(path);
  return new Map(
    Object.entries(metafile.inputs).map(([file, { imports }]) => [
      resolve(file),
      imports.filter(isPackage).map(({ path }) => path),
    ]),
  );
}

/** A development dependency resolves in the checkout, so only a user would find out that it is missing. */
export async function checkImports() {
  const installed = Object.keys({ ...MANIFEST.dependencies, ...MANIFEST.peerDependencies });
  for (const [file, imports] of await modulesReachedFrom(ENTRY_POINTS)) {
    const missing = imports.find((path) => !installed.some((name) => `${path}/`.startsWith(`${name}/`)));
    if (missing) {
      throw new Error(
        `${file} imports ${missing}, which users do not install; add it to dependencies in package.json, ` +
          'or list it in scripts/vendor-libraries.mjs and import from it by name',
      );
    }
  }
}
