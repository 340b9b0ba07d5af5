// Bundles the console's script for the browser. After changing lib/ui, run `node scripts/build-ui.mjs` or a full build.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/**
 * Writes the script beside the route that serves it, where `npm start` and the tests find it. The build calls this
 * before it copies the other files of lib/ into dist/, so the package gets the script in the same place.
 */
export async function buildUi() {
  await build({
    entryPoints: [inCheckout('lib/ui/console/browser/main.tsx')],
    outfile: inCheckout('lib/api/console/script.generated.js'),
    bundle: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    logLevel: 'warning',
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildUi();
