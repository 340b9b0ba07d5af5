// Builds dist/cjs: a CommonJS twin of each ES module, for loaders that cannot require those, such as Jest's.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { build, transform } from 'esbuild';
import { EXPORTED, modulesReachedFrom } from './modules.mjs';

const ESM = 'dist';
const CJS = 'dist/cjs';

/** Dependencies that have no CommonJS form, and so are bundled into the twin. */
const ESM_ONLY = /^(@exodus\/bytes|preact)/;

const isOurs = (file) => file.startsWith(resolve(ESM, 'lib') + sep);

/** The path to `file` from the twin of `module`. */
function pathFromTwin(module, file) {
  return relative(dirname(join(CJS, relative(ESM, module))), file).replaceAll(sep, '/');
}

const oneModuleEach = {
  name: 'one-module-each',
  setup(hooks) {
    // A vendored library has no twin.
    hooks.onResolve({ filter: /\/vendor\/[\w-]+\.cjs$/ }, ({ path, importer, resolveDir }) => ({
      path: pathFromTwin(importer, resolve(resolveDir, path)),
      external: true,
    }));
    hooks.onResolve({ filter: /./ }, ({ path, importer }) =>
      isOurs(importer) && !ESM_ONLY.test(path) ? { external: true } : undefined,
    );
    // A twin takes the URL of its ES module, since the files that it looks for lie beside that one.
    hooks.onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!isOurs(path) || !source.includes('import.meta.url')) return undefined;
      const original = pathFromTwin(path, path);
      const url = `require('node:url').pathToFileURL(require('node:path').join(__dirname, '${original}')).href`;
      const { code } = await transform(source, { define: { 'import.meta.url': 'importMetaUrl' } });
      return { contents: `const importMetaUrl = ${url};\n${code}` };
    });
  },
};

/** Writes the twins and their declarations, and returns the files that went into them. */
export async function buildCommonJs() {
  const { metafile } = await build({
    entryPoints: [...(await modulesReachedFrom(EXPORTED)).keys()].filter(isOurs),
    outbase: ESM,
    outdir: CJS,
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    metafile: true,
    logLevel: 'warning',
    plugins: [oneModuleEach],
  });
  for (const name of readdirSync(join(ESM, 'lib'), { recursive: true })) {
    if (name.endsWith('.d.ts') && !name.startsWith(`cli${sep}`)) cpSync(join(ESM, 'lib', name), join(CJS, 'lib', name));
  }
  // A bundler reads `browser` from the nearest package.json, so the root's entry does not reach the twins.
  const manifest = { type: 'commonjs', browser: { './lib/client/sigv4.js': false } };
  writeFileSync(join(CJS, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  return Object.keys(metafile.inputs);
}
