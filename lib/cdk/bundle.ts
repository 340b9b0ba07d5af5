import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type BuildFailure, type BuildOptions, buildSync, formatMessagesSync, type OutputFile } from 'esbuild';
import { DefinitionError } from '../core/errors.js';
import { fallbackNodePaths, ownFile, packageAliases } from '../loader/resolve.js';
import type { BundlingProps } from './props.js';

export type EntryName = 'api' | 'control' | 'relay' | 'model' | 'tools' | 'inspect';

/** The user's side of a bundle. */
export interface AgentSource extends BundlingProps {
  /** Absolute. `undefined` where only gates are served. */
  readonly entry: string | undefined;
}

const CHUNK = /chunk-[A-Z0-9]{8}\.mjs/g;

const COMMON: BuildOptions = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  // Synth runs a bundle too, on the oldest Node that we support.
  target: 'node20',
  // What is loaded by `import()` is then not even parsed until it is needed.
  splitting: true,
  entryNames: 'index',
  chunkNames: 'chunk-[hash]',
  outExtension: { '.js': '.mjs' },
  // Also keeps this machine's paths out of the output.
  minify: true,
  legalComments: 'none',
  banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  logLevel: 'silent',
};

function agentOptions({ entry, nodeModules = [], externalModules = [], sourceMap }: AgentSource): BuildOptions {
  return {
    alias: { ...packageAliases(), 'countersign-entry': entry ?? ownFile('lambda/agent') },
    nodePaths: fallbackNodePaths(),
    external: [...nodeModules, ...externalModules],
    define: {
      COUNTERSIGN_HAS_ENTRY: String(entry !== undefined),
      __dirname: 'import.meta.dirname',
      __filename: 'import.meta.filename',
    },
    // Libraries go by the names of classes, and stack traces by those of functions.
    keepNames: true,
    sourcemap: sourceMap,
    sourcesContent: false,
  };
}

function compile(name: EntryName, outdir: string, source?: AgentSource): OutputFile[] {
  // The SDK's ES modules shake better, but some packages that users import work only by their `main`.
  const options = source ? agentOptions(source) : { mainFields: ['module', 'main'] };
  try {
    return buildSync({ ...COMMON, ...options, entryPoints: [ownFile(`lambda/${name}`)], outdir, write: false })
      .outputFiles;
  } catch (failure) {
    const { errors } = failure as Partial<BuildFailure>;
    if (!errors || !source?.entry) throw failure;
    const details = formatMessagesSync(
      errors.slice(0, 3).map((error) => ({ ...error, notes: [] })),
      { kind: 'error', color: false },
    );
    throw new DefinitionError(
      `${source.entry} cannot be bundled; correct it, install what it imports, or list a package that has native ` +
        `code in bundling.nodeModules\n\n${details.join('').trimEnd()}`,
    );
  }
}

/** Writes `index.mjs` and its chunks. The same sources give the same bytes, wherever they are checked out. */
export function writeBundle(name: EntryName, outdir: string, source?: AgentSource): void {
  const files = compile(name, outdir, source);
  // esbuild's hash of a chunk covers its sources' paths. A number of the same length keeps source maps true.
  const chunks = files.map(({ path }) => basename(path)).filter((file) => /^chunk-.*\.mjs$/.test(file));
  const names = new Map(chunks.map((chunk, index) => [chunk, `chunk-${String(index).padStart(8, '0')}.mjs`]));
  const renamed = (text: string): string => text.replace(CHUNK, (chunk) => names.get(chunk) ?? chunk);
  mkdirSync(outdir, { recursive: true });
  for (const { path, text } of files) writeFileSync(join(outdir, renamed(basename(path))), renamed(text));
}
