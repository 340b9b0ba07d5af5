import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative, sep } from 'node:path';
import { type BuildFailure, type BuildOptions, buildSync, formatMessagesSync, type OutputFile } from 'esbuild';
import { DefinitionError } from '../core/errors.js';
import { CODE_ROOT, fallbackNodePaths, ownFile, packageAliases } from '../loader/resolve.js';
import type { BundlingProps } from './props.js';

export type EntryName = 'api' | 'control' | 'relay' | 'model' | 'tools' | 'inspect';

/** The user's side of a bundle. */
export interface AgentSource extends BundlingProps {
  /** Absolute. `undefined` where only gates are served. */
  readonly entry: string | undefined;
}

const CHUNK = /chunk-[A-Z0-9]{8}\.mjs/g;

const REQUIRE = { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" };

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
  logLevel: 'silent',
};

function agentOptions({ entry, nodeModules = [], externalModules = [], sourceMap }: AgentSource): BuildOptions {
  return {
    alias: { ...packageAliases(), 'countersign-entry': entry ?? ownFile('lambda/agent') },
    banner: REQUIRE,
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

function write(files: readonly OutputFile[], outdir: string, amend = (text: string): string => text): void {
  // esbuild's hash of a chunk covers its sources' paths. A number of the same length keeps source maps true.
  const chunks = files.map(({ path }) => basename(path)).filter((file) => /^chunk-.*\.mjs$/.test(file));
  const names = new Map(chunks.map((chunk, index) => [chunk, `chunk-${String(index).padStart(8, '0')}.mjs`]));
  const renamed = (text: string): string => text.replace(CHUNK, (chunk) => names.get(chunk) ?? chunk);
  mkdirSync(outdir, { recursive: true });
  for (const { path, text } of files) writeFileSync(join(outdir, renamed(basename(path))), amend(renamed(text)));
}

/** Our side of each function. It is the same for every agent and stage of an app, so it is compiled once. */
const runtimes = new Map<EntryName, OutputFile[]>();

/**
 * Takes the AWS SDK's ES modules, which shake down to half the cold start. The user's code gets a pass of its own,
 * since well-known packages break unless they are taken by their `main`. What both sides import is left to that
 * pass, so that there is one copy of each error class.
 */
function runtimeOf(name: EntryName, hasUserCode: boolean, parent: string): OutputFile[] {
  const shared = ['countersign-entry', ...['core', 'models'].map((layer) => join(CODE_ROOT, 'lib', layer, '*'))];
  const files =
    runtimes.get(name) ??
    buildSync({
      ...COMMON,
      ...(hasUserCode ? { external: shared } : { banner: REQUIRE }),
      mainFields: ['module', 'main'],
      entryPoints: [ownFile(`lambda/${name}`)],
      outdir: join(parent, 'countersign-runtime'),
      write: false,
    }).outputFiles;
  runtimes.set(name, files);
  return files;
}

function withAgent(runtime: string, outdir: string, source: AgentSource): OutputFile[] {
  try {
    return buildSync({ ...COMMON, ...agentOptions(source), entryPoints: [runtime], outdir, write: false }).outputFiles;
  } catch (failure) {
    const { errors } = failure as Partial<BuildFailure>;
    if (!errors || !source.entry) throw failure;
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
  const parent = realpathSync(tmpdir());
  const runtime = runtimeOf(name, source !== undefined, parent);
  if (!source) {
    write(runtime, outdir);
    return;
  }
  // Beside the folder that it was compiled for, so that its relative imports hold.
  const folder = mkdtempSync(join(parent, 'countersign-runtime-'));
  try {
    write(runtime, folder);
    const inSourceMaps = relative(outdir, folder).replaceAll(sep, '/');
    write(withAgent(join(folder, 'index.mjs'), outdir, source), outdir, (text) =>
      text.replaceAll(inSourceMaps, 'countersign'),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
