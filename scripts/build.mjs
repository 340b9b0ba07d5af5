// Builds dist/, which is what the package ships. Each step works on what the steps before it left there.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buildUi } from './build-ui.mjs';
import { buildCommonJs } from './commonjs.mjs';
import { bundleHook } from './hook.mjs';
import { prebuildLambda } from './lambda.mjs';
import { checkImports } from './modules.mjs';
import { writeNotices } from './notices.mjs';
import { vendorLibraries } from './vendor-libraries.mjs';
import { vendorSandbox } from './vendor-sandbox.mjs';
import { wireDeclarations } from './wire-declarations.mjs';

function compile() {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
  cpSync('lib', join('dist', 'lib'), { recursive: true, filter: (path) => !/(\.tsx?|tsconfig\.json)$/.test(path) });
  writeFileSync('dist/lib/core/wire/types.d.ts', wireDeclarations());
  chmodSync('dist/bin/cli.js', 0o755);
}

rmSync('dist', { recursive: true, force: true });
await buildUi();
compile();
// Lambda's bundles come first: they take the libraries as installed, and so shake out more than a vendored copy allows.
const inLambda = await prebuildLambda();
const [inLibraries, inSandbox] = await Promise.all([vendorLibraries(), vendorSandbox()]);
const inHook = await bundleHook();
await checkImports();
const inCommonJs = await buildCommonJs();
// The console's script has Preact inside it.
writeNotices(['node_modules/preact/package.json', ...inLambda, ...inLibraries, ...inSandbox, ...inHook, ...inCommonJs]);
