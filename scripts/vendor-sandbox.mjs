// Copies the parts of just-bash that the sandbox runs to dist/vendor/just-bash, as a package with no dependencies.
// Its files keep their places, since they find their workers and CPython by relative paths.
import { cpSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, sep } from 'node:path';
import { build } from 'esbuild';

/** Its real path, as esbuild reports paths, since node_modules may be a link. */
const SOURCE = realpathSync('node_modules/just-bash');
const TARGET = 'dist/vendor/just-bash';
const CHUNKS = 'dist/bundle/chunks';

/** The sandbox has no network and may load no native addon. just-bash carries on without these. */
const NEVER_LOADED = ['guarded-fetch', 'node-liblzma', '@mongodb-js/zstd'];

const { resolve: resolveDependency } = createRequire(join(SOURCE, 'package.json'));

const SHARED = { bundle: true, platform: 'node', target: 'node20', minify: true, metafile: true, logLevel: 'error' };

/** Bundles into a file of just-bash the packages that the file imports. */
const inlineDependencies = {
  name: 'inline-dependencies',
  setup(hooks) {
    const isOwnFile = (file) => file.startsWith(join(SOURCE, 'dist') + sep);
    hooks.onResolve({ filter: /^\./ }, ({ importer }) => (isOwnFile(importer) ? { external: true } : undefined));
    // sql.js is imported twice, and reads its WebAssembly from its own folder.
    hooks.onResolve({ filter: /^sql\.js$/ }, () => ({ path: './sql-wasm.cjs', external: true }));
    // A Node that cannot strip types itself runs `node x.ts` through TypeScript, by a require that esbuild cannot see.
    hooks.onLoad({ filter: /[\\/]run[\\/].*source-cache\.js$/ }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!source.includes('("typescript")')) throw new Error(`${path} no longer requires TypeScript as it did`);
      return { contents: source.replace('("typescript")', '("./typescript.cjs")') };
    });
  },
};

/** Writes the package, and returns a file of each package whose code is in it. */
export async function vendorSandbox() {
  const { name, version, license, dependencies } = JSON.parse(readFileSync(join(SOURCE, 'package.json'), 'utf8'));
  const needed = Object.keys(dependencies).filter((dependency) => !NEVER_LOADED.includes(dependency));
  const scripts = ['dist/bundle/index.js', ...readdirSync(join(SOURCE, CHUNKS)).map((file) => join(CHUNKS, file))];
  for (const file of [...scripts, 'vendor', 'LICENSE'])
    cpSync(join(SOURCE, file), join(TARGET, file), { recursive: true });
  cpSync(resolveDependency('sql.js/dist/sql-wasm.wasm'), join(TARGET, CHUNKS, 'sql-wasm.wasm'));
  // just-bash holds a build of CPython, and leaves its licence out.
  cpSync('scripts/cpython-license.txt', join(TARGET, 'vendor/cpython-emscripten/LICENSE'));
  const manifest = { name, version, license, type: 'module', main: './dist/bundle/index.js' };
  writeFileSync(join(TARGET, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);

  const importsPackage = new RegExp(`from ?"(${needed.join('|')})"`);
  const builds = await Promise.all([
    build({
      ...SHARED,
      entryPoints: scripts
        .map((file) => join(SOURCE, file))
        .filter((file) => importsPackage.test(readFileSync(file, 'utf8'))),
      outbase: SOURCE,
      outdir: TARGET,
      format: 'esm',
      external: NEVER_LOADED,
      plugins: [inlineDependencies],
    }),
    build({
      ...SHARED,
      entryPoints: { typescript: resolveDependency('typescript'), 'sql-wasm': resolveDependency('sql.js') },
      outdir: join(TARGET, CHUNKS),
      outExtension: { '.js': '.cjs' },
      format: 'cjs',
      external: ['source-map-support'],
    }),
  ]);
  return [...builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)), ...(await withDependencies(needed))];
}

/** The manifests of these dependencies of just-bash, and of theirs. Most of them are inside just-bash's own files. */
async function withDependencies(names) {
  const { findPackage } = await import('../dist/lib/cdk/bundling/packages.js');
  const folders = new Set(names.map((name) => findPackage(name, SOURCE)));
  for (const folder of folders) {
    const { dependencies = {} } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    for (const name of Object.keys(dependencies)) folders.add(findPackage(name, folder));
  }
  return [...folders].map((folder) => join(folder, 'package.json'));
}
