import { mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { type BuildFailure, build, stop } from 'esbuild';
import { CountersignError, messageOf } from '../core/base/errors.js';
import { installedPackages, LOCATION_NAMES, ownFiles } from './plugins.js';
import { fallbackNodePaths } from './resolve.js';

function loadError(message: string, cause?: unknown): CountersignError {
  return new CountersignError('load_failed', message, { cause });
}

function compileError(failure: unknown, name: string): CountersignError {
  const [first, ...others] = (failure as Partial<BuildFailure>).errors ?? [];
  const at = first?.location;
  const where = at ? `${at.file}:${at.line}:${at.column + 1}` : name;
  const remedy = first?.text.startsWith('Could not resolve') ? '; install the package or correct the path' : '';
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  return loadError(`${where}: ${first?.text ?? messageOf(failure)}${remedy}${more}`, failure);
}

/** The innermost place in the user's own files that a stack passes through. */
function sourceLocationOf(thrown: unknown, files: ReadonlySet<string>): string | undefined {
  const stack = thrown instanceof Error ? (thrown.stack ?? '') : '';
  for (const [, source = '', position] of stack.matchAll(/^ +at (?:async )?(?:[^(\n]* \()?(.+):(\d+:\d+)\)?$/gm)) {
    const file = source.startsWith('file:') ? fileURLToPath(source) : source;
    if (files.has(file)) return `${relative('.', file)}:${position}`;
  }
  return undefined;
}

async function bundle(entry: string, outfile: string, onFile: (file: string) => void): Promise<void> {
  try {
    await build({
      entryPoints: [entry],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      target: `node${process.versions.node}`,
      // Empty, to resolve packages as Node does and not by the bundlers' "module" condition.
      conditions: [],
      nodePaths: fallbackNodePaths(),
      sourcemap: 'inline',
      sourcesContent: false,
      logLevel: 'silent',
      define: LOCATION_NAMES,
      banner: { js: `const require = process.getBuiltinModule('module').createRequire(${JSON.stringify(entry)});` },
      plugins: [installedPackages(), ownFiles(onFile)],
    });
  } finally {
    // Its helper process would hold memory for as long as we run.
    await stop();
  }
}

/**
 * Runs a TypeScript or JavaScript module afresh and returns its default export. `onFile` hears of each of the user's
 * files that it is made from, even if loading fails. Errors are one line that starts with the place.
 */
export async function loadDefaultExport(name: string, onFile?: (file: string) => void): Promise<unknown> {
  const entry = resolve(name);
  if (!statSync(entry, { throwIfNoEntry: false })?.isFile()) {
    throw loadError(`There is no file ${entry}; expected a .ts or .mjs module; correct the path`);
  }
  const files = new Set<string>();
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-agent-')));
  const outfile = join(folder, 'bundle.mjs');
  try {
    await bundle(entry, outfile, (file) => {
      files.add(file);
      onFile?.(file);
    }).catch((failure) => {
      throw compileError(failure, name);
    });
    process.setSourceMapsEnabled(true);
    const loaded = await import(pathToFileURL(outfile).href).catch((thrown) => {
      throw loadError(`${sourceLocationOf(thrown, files) ?? name}: ${messageOf(thrown)}`, thrown);
    });
    if (loaded.default === undefined) {
      const found = Object.keys(loaded).join(', ') || 'nothing';
      throw loadError(`${name} exports ${found}; expected a default export; add "export default"`);
    }
    // TypeScript compiled to CommonJS keeps its default export one level down.
    return loaded.default?.__esModule ? loaded.default.default : loaded.default;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
