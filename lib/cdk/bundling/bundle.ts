import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve, sep } from 'node:path';
import { type BuildFailure, type BuildOptions, buildSync, formatMessagesSync } from 'esbuild';
import { DefinitionError } from '../../core/base/errors.js';
import { CODE_ROOT, fallbackNodePaths, ownFile, packageAliases } from '../../loader/resolve.js';
import type { BundlingProps } from '../props.js';

export type EntryName = 'api' | 'control' | 'relay' | 'model' | 'tools' | 'inspect';

/** The user's side of a bundle. */
export interface AgentSource extends BundlingProps {
  /** Absolute. `undefined` where only gates are served. */
  readonly entry: string | undefined;
  /** Set when no function will be bundled, as for a stack that the command does not concern. */
  readonly inspectOnly?: boolean;
}

/** Entry points are built together, since parsing the SDKs is most of the work. */
interface Build {
  /** The texts, by file name. */
  readonly files: ReadonlyMap<string, string>;
  /** The absolute paths of the sources. */
  readonly inputs: readonly string[];
}

const SCRIPT = /(?:chunk-[A-Z0-9]{8}|entry-(?:api|control|relay|model|tools|inspect))\.mjs/g;

const REQUIRE = { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" };

const COMMON: BuildOptions = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  // Synth runs a bundle too, on the oldest Node that we support.
  target: 'node20',
  // What is loaded by `import()` is then not even parsed until it is needed.
  splitting: true,
  entryNames: 'entry-[name]',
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

/**
 * esbuild gives `import()` of a CommonJS package nothing but `default`, where Node also gives its named exports.
 * `import()` resolves through an exported `then`, so this restores them without moving any code that a source map names.
 */
function withNamedExports(file: string, text: string): string {
  return `${text}import commonJsExports from './${file}';
function resolveWithNames(resolve) { resolve({ ...commonJsExports, default: commonJsExports }); }
export { resolveWithNames as then };
`;
}

function build(options: BuildOptions): Build {
  const { outputFiles, metafile } = buildSync({
    ...COMMON,
    ...options,
    absWorkingDir: process.cwd(),
    write: false,
    metafile: true,
  });
  const commonJs = Object.entries(metafile.outputs)
    .filter(([, { entryPoint }]) => entryPoint && metafile.inputs[entryPoint]?.format === 'cjs')
    .map(([path]) => basename(path));
  const files = new Map(
    outputFiles.map(({ path, text }) => {
      const file = basename(path);
      return [file, commonJs.includes(file) ? withNamedExports(file, text) : text];
    }),
  );
  return { files, inputs: Object.keys(metafile.inputs).map((path) => resolve(path)) };
}

/** Our side of the functions is the same for every agent and stage of an app, so it is built once. */
const runtimes = new Map<string, Build>();

/** Takes the AWS SDK's ES modules, which shake down to a much shorter cold start. */
function runtimeOf(names: readonly EntryName[], options: BuildOptions): Build {
  const entryPoints = names.map((name) => ownFile(`lambda/${name}`));
  const runtime = runtimes.get(names.join()) ?? build({ ...options, entryPoints, mainFields: ['module', 'main'] });
  runtimes.set(names.join(), runtime);
  return runtime;
}

function explain(failure: unknown, { entry }: AgentSource): unknown {
  const { errors } = failure as Partial<BuildFailure>;
  if (!errors || !entry) return failure;
  const details = formatMessagesSync(
    errors.slice(0, 3).map((error) => ({ ...error, notes: [] })),
    { kind: 'error', color: false },
  );
  return new DefinitionError(
    `${entry} cannot be bundled; correct it, install what it imports, or list a package that has native ` +
      `code in bundling.nodeModules\n\n${details.join('').trimEnd()}`,
  );
}

/**
 * The user's code is a second pass over our runtime, since well-known packages break unless they are taken by their
 * `main`. What both sides import is left to that pass, so that there is one copy of each error class.
 */
function buildWithAgent(source: AgentSource): Build {
  const withEntry: EntryName[] = source.inspectOnly ? ['inspect'] : ['inspect', 'model', 'tools'];
  const names: EntryName[] = source.entry === undefined ? ['tools'] : withEntry;
  const shared = ['countersign-entry', ...['core', 'models'].map((layer) => join(CODE_ROOT, 'lib', layer, '*'))];
  // Every such folder lies at the same depth, so the runtime's relative imports hold in each.
  const folder = mkdtempSync(join(realpathSync(tmpdir()), 'countersign-runtime-'));
  try {
    for (const [file, text] of runtimeOf(names, { external: shared, outdir: folder }).files) {
      writeFileSync(join(folder, file), text);
    }
    const entryPoints = names.map((name) => ({ in: join(folder, `entry-${name}.mjs`), out: name }));
    const { files, inputs } = build({ ...agentOptions(source), entryPoints, outdir: '.' });
    const inSourceMaps = relative('.', folder).replaceAll(sep, '/');
    const portable = new Map([...files].map(([file, text]) => [file, text.replaceAll(inSourceMaps, 'countersign')]));
    return { files: portable, inputs };
  } catch (failure) {
    throw explain(failure, source);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const agentBuilds = new WeakMap<AgentSource, Build>();

/** The functions that hold the user's code, built once for each agent. */
export function agentBuild(source: AgentSource): Build {
  const built = agentBuilds.get(source) ?? buildWithAgent(source);
  agentBuilds.set(source, built);
  return built;
}

/** Writes `index.mjs` and the chunks that it reaches. The same sources give the same bytes in any checkout. */
export function writeBundle(name: EntryName, outdir: string, source?: AgentSource): void {
  const { files } = source
    ? agentBuild(source)
    : runtimeOf(['api', 'control', 'relay'], { banner: REQUIRE, outdir: '.' });
  const reached = new Map([[`entry-${name}.mjs`, 'index.mjs']]);
  // esbuild's hash of a chunk covers its sources' paths. A number of the same length keeps source maps true.
  const reach = (script: string): string => {
    if (!files.has(script)) return script;
    const renamed = reached.get(script) ?? `chunk-${String(reached.size).padStart(8, '0')}.mjs`;
    reached.set(script, renamed);
    return renamed;
  };
  mkdirSync(outdir, { recursive: true });
  for (const [script, renamed] of reached) {
    for (const suffix of ['', '.map']) {
      const text = files.get(script + suffix);
      if (text !== undefined) writeFileSync(join(outdir, renamed + suffix), text.replace(SCRIPT, reach));
    }
  }
}
