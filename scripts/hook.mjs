// Makes one file of `countersign hook`, which starts for every tool call of a coding agent. Node takes longer to find
// and link its thirty modules than to run them.
import { dirname, join, relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';

/** Replaces the hook's entry point in `dist`, and returns the files that went into it. */
export async function bundleHook(dist = 'dist') {
  const outfile = resolve(dist, 'lib/cli/hook/main.js');
  const signerStaysOutside = {
    name: 'signer-stays-outside',
    setup(hooks) {
      hooks.onResolve({ filter: /\/sigv4\.js$/ }, ({ path, resolveDir }) => ({
        path: relative(dirname(outfile), join(resolveDir, path)).replaceAll(sep, '/'),
        external: true,
      }));
    },
  };
  const { metafile } = await build({
    entryPoints: [outfile],
    outfile,
    allowOverwrite: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    metafile: true,
    logLevel: 'warning',
    plugins: [signerStaysOutside],
  });
  return Object.keys(metafile.inputs);
}
