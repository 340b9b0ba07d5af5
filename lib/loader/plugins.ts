import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { dirname, extname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ImportKind, OnResolveResult, Plugin } from 'esbuild';
import { packageAliases } from './resolve.js';

const INSTALLED = /[\\/]node_modules[\\/].*\.([cm]?js|node)$/;
const INTEROP = 'commonjs-dependency';
const META = '__countersignMeta';

/** For esbuild's `define`. `ownFiles` declares the name in each file that needs it. */
export const LOCATION_NAMES = { 'import.meta': META, __dirname: `${META}.dirname`, __filename: `${META}.filename` };

export const SOURCE_FILE = /\.[cm]?[jt]sx?$/;

function isModule(file: string): boolean {
  if (extname(file) !== '.js') return extname(file) === '.mjs';
  let folder = dirname(file);
  while (!existsSync(join(folder, 'package.json'))) {
    if (folder === dirname(folder)) return false;
    folder = dirname(folder);
  }
  return /"type"\s*:\s*"module"/.test(readFileSync(join(folder, 'package.json'), 'utf8'));
}

function leaveToNode(file: string, kind: ImportKind): OnResolveResult {
  return { path: kind.startsWith('require') ? file : pathToFileURL(file).href, external: true };
}

/**
 * Leaves installed packages to Node, so that their native addons and data files work and a reload does not load them
 * again. They are named by absolute path, since the bundle runs from a temporary folder.
 */
export function installedPackages(): Plugin {
  const own = new Map(Object.entries(packageAliases()));
  return {
    name: 'installed-packages',
    setup: (build) => {
      build.onResolve({ filter: /^[^.]/ }, async ({ path, kind, importer, namespace, resolveDir, pluginData }) => {
        if (pluginData === own || kind === 'entry-point' || isBuiltin(path)) return undefined;
        if (namespace === INTEROP) return leaveToNode(path, kind);
        const ours = own.get(path);
        if (ours) return leaveToNode(ours, kind);
        const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: own });
        if (!INSTALLED.test(found.path)) return undefined;
        // Node sees only some of a CommonJS package's named exports; esbuild sees them all, as it will on Lambda.
        const needsInterop = !kind.startsWith('require') && !isModule(found.path);
        return needsInterop ? { path: found.path, namespace: INTEROP } : leaveToNode(found.path, kind);
      });
      build.onLoad({ filter: /./, namespace: INTEROP }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
    },
  };
}

/** Reports each of the user's files before it is read, and keeps the file's own path available to its code. */
export function ownFiles(onFile?: (file: string) => void): Plugin {
  return {
    name: 'own-files',
    setup: (build) => {
      build.onLoad({ filter: /./, namespace: 'file' }, async ({ path }) => {
        onFile?.(path);
        if (!SOURCE_FILE.test(path)) return undefined;
        const source = await readFile(path, 'utf8');
        if (!/import\.meta|__dirname|__filename/.test(source)) return undefined;
        const meta = { url: pathToFileURL(path).href, filename: path, dirname: dirname(path) };
        // On the first line, so that line numbers stay true.
        const declaration = `const ${META} = ${JSON.stringify(meta)};`;
        return { contents: declaration + source.replace(/^\uFEFF?#!/, '//'), loader: 'default' };
      });
    },
  };
}
