// Makes `countersign hook` start fast, since it runs for every tool call of a coding agent. Node's loader of ES modules
// and the linking of thirty files would cost more than the hook's own work, so the hook becomes one CommonJS file.
import { writeFileSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';

const COMMON_JS = {
  bundle: true,
  allowOverwrite: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  metafile: true,
  logLevel: 'warning',
};

function plugin(filter, onResolve, onLoad) {
  return {
    name: String(filter),
    setup(hooks) {
      hooks.onResolve({ filter }, onResolve);
      if (onLoad) hooks.onLoad({ filter: /./, namespace: 'required' }, onLoad);
    },
  };
}

/** Turns `import()` of what matches into a `require` of `file`, which is still loaded only when it is reached. */
function requiring(filter, file) {
  const contents = `module.exports = require(${JSON.stringify(file)});`;
  return plugin(
    filter,
    ({ path, namespace }) => (namespace === 'required' ? undefined : { path, namespace: 'required' }),
    () => ({ contents }),
  );
}

/** Leaves what matches as the ES module that it is, to be imported from `folder` when it is needed. */
function importing(filter, folder) {
  return plugin(filter, ({ path, resolveDir }) => ({
    path: relative(folder, join(resolveDir, path)).replaceAll(sep, '/'),
    external: true,
  }));
}

/** Rewrites `bin` in a compiled `dist`, and returns the files that went into it. */
export async function bundleHook(dist = 'dist') {
  const bin = resolve(dist, 'bin');
  const builds = await Promise.all([
    build({
      ...COMMON_JS,
      entryPoints: [join(bin, 'cli.js')],
      outfile: join(bin, 'cli.js'),
      external: ['./hook.js'],
      plugins: [requiring(/\/hook\/main\.js$/, './hook.js'), importing(/\/cli\/main\.js$/, bin)],
    }),
    build({
      ...COMMON_JS,
      entryPoints: [resolve(dist, 'lib/cli/hook/main.js')],
      outfile: join(bin, 'hook.js'),
      minifyWhitespace: true,
      external: ['./hook-diff.js'],
      plugins: [requiring(/^diff$/, './hook-diff.js'), importing(/\/(sigv4|visible)\.js$/, bin)],
    }),
    // Only an edit needs this, and only the part that `diffOf` uses.
    build({
      ...COMMON_JS,
      stdin: { contents: "export { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from 'diff';", resolveDir: '.' },
      outfile: join(bin, 'hook-diff.js'),
      minifyWhitespace: true,
    }),
  ]);
  writeFileSync(join(bin, 'package.json'), '{ "type": "commonjs" }\n');
  return builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
}
