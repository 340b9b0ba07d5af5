import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { filesOfFirstRequest } from '../support/first-request.mjs';
import { duration, median, size, times } from '../support/numbers.mjs';
import { startWorker } from '../support/processes.mjs';
import { BUILT, ENVIRONMENT, newFolder } from '../support/workspace.mjs';

const STARTS = 41;

const TIME_IMPORTS = `
  const [cpu, began] = [process.cpuUsage(), performance.now()];
  for (const file of process.argv.slice(1)) await import(file);
  const [ms, { user, system }] = [performance.now() - began, process.cpuUsage(cpu)];
  console.log(JSON.stringify({ ms, cpuMs: (user + system) / 1000 }));`;

async function ourBundle() {
  const worker = startWorker(join(BUILT, 'bench/ours/synth.mjs'));
  const { folder, variables } = await worker.call('modelFunction', newFolder());
  await worker.stop();
  const env = { ...ENVIRONMENT, ...Object.fromEntries(variables.map((name) => [name, 'bench'])) };
  // Each file that an earlier one does not bring with it is one `import()` of the request's.
  const files = [];
  for (const file of await filesOfFirstRequest(folder, env)) {
    if (!loadedWith(folder, files).has(file)) files.push(file);
  }
  return { folder, files, env };
}

/** Built as tightly as ours: minified, from the SDKs' ES modules, and without what they load lazily. */
function bareBundle() {
  const folder = newFolder();
  buildSync({
    entryPoints: { index: join(BUILT, 'bench/ours/bare-function.mjs') },
    outdir: folder,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    minify: true,
    legalComments: 'none',
    platform: 'node',
    format: 'esm',
    target: 'node20',
    mainFields: ['module', 'main'],
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });
  return { folder, files: ['index.mjs'] };
}

/** The files, with all that they import statically. */
function loadedWith(folder, files) {
  const loaded = new Set(files);
  for (const file of loaded) {
    const code = readFileSync(join(folder, file), 'utf8');
    for (const [, imported] of code.matchAll(/(?:from|import)"\.\/([\w-]+\.mjs)"/g)) loaded.add(imported);
  }
  return loaded;
}

function timeImport({ folder, files, env = ENVIRONMENT }) {
  const args = ['--no-warnings', '--input-type=module', '--eval', TIME_IMPORTS, ...files.map((file) => `./${file}`)];
  return JSON.parse(execFileSync(process.execPath, args, { cwd: folder, env, timeout: 60_000 }));
}

function summary({ folder, files }, starts) {
  const loaded = [...loadedWith(folder, files)];
  return {
    ms: median(starts.map(({ ms }) => ms)),
    cpuMs: median(starts.map(({ cpuMs }) => cpuMs)),
    files: loaded.length,
    bytes: loaded.reduce((sum, file) => sum + statSync(join(folder, file)).size, 0),
  };
}

export async function measure() {
  const bundles = Object.entries({ ours: await ourBundle(), bare: bareBundle() });
  const starts = Array.from({ length: STARTS }, () => bundles.map(([, bundle]) => timeImport(bundle)));
  const startsOf = (index) => starts.map((turn) => turn[index]);
  return Object.fromEntries(bundles.map(([name, bundle], index) => [name, summary(bundle, startsOf(index))]));
}

const row = (name, { ms, cpuMs, bytes, files }) => [name, duration(ms), duration(cpuMs), size(bytes), String(files)];

export const table = ({ ours, bare }) => [
  ['', `Import, median of ${STARTS}`, 'CPU time', 'Code loaded', 'Files'],
  row('The model function', ours),
  row('Its libraries alone', bare),
];

export const targets = ({ ours, bare }) => [
  { what: 'Cold import against the libraries alone', value: ours.ms / bare.ms, most: 1.2, unit: times },
];
