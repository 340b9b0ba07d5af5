// Bundles the scripts of the console and the inbox. After changing lib/ui, run `node scripts/build-ui.mjs`.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const FOR_BROWSERS = { bundle: true, format: 'esm', target: 'es2022', minify: true, logLevel: 'warning' };

export const INBOX_SCRIPT_FILE = inCheckout('lib/ui/inbox/built-script.ts');

/**
 * The inbox's script as a module that holds its text, since a Lambda bundle has no files beside it. The module is
 * committed, so that a checkout synthesizes and type-checks with no build. A test keeps it current.
 */
export async function inboxScriptModule() {
  const entryPoints = [inCheckout('lib/ui/inbox/browser/main.ts')];
  const { outputFiles } = await build({ entryPoints, write: false, ...FOR_BROWSERS });
  const text = JSON.stringify(outputFiles[0].text.trim());
  return `// Built from ./browser by \`node scripts/build-ui.mjs\`. Do not edit.\nexport const SCRIPT: string = ${text};\n`;
}

/**
 * Writes the console's script beside the route that serves it, where `npm start` and the tests find it. The build calls this
 * before it copies the other files of lib/ into dist/, so the package gets the script in the same place.
 */
export async function buildUi() {
  await build({
    entryPoints: [inCheckout('lib/ui/console/browser/main.tsx')],
    outfile: inCheckout('lib/api/console/script.generated.js'),
    ...FOR_BROWSERS,
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await buildUi();
  writeFileSync(INBOX_SCRIPT_FILE, await inboxScriptModule());
}
