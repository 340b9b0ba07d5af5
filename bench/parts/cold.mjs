import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { duration, median, size, times } from '../support/numbers.mjs';
import { startWorker } from '../support/processes.mjs';
import { INSTRUCTION } from '../support/workload.mjs';
import { BUILT, ENVIRONMENT, newFolder } from '../support/workspace.mjs';

const STARTS = 41;

/** A text that marks each chunk that the first model call loads, in the order in which it does. */
const LAZY_CHUNKS = { secrets: '"AWSPREVIOUS"', agent: INSTRUCTION, transport: 'adminAPIKey:null' };

const TIME_IMPORTS = `
  const began = performance.now();
  for (const file of process.argv.slice(1)) await import(file);
  console.log(performance.now() - began);`;

async function ourBundle() {
  const worker = startWorker(join(BUILT, 'bench/ours/synth.mjs'));
  const { folder, variables } = await worker.call('modelFunction', newFolder());
  await worker.stop();
  const lazy = Object.entries(LAZY_CHUNKS).map(([name, mark]) => {
    const found = readdirSync(folder).filter((file) => readFileSync(join(folder, file), 'utf8').includes(mark));
    assert.equal(found.length, 1, `Expected one chunk for the ${name}; correct its mark in LAZY_CHUNKS`);
    return found[0];
  });
  return { folder, files: ['index.mjs', ...lazy], env: Object.fromEntries(variables.map((name) => [name, 'bench'])) };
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
function loadedBytes({ folder, files }) {
  const loaded = new Set(files);
  let bytes = 0;
  for (const file of loaded) {
    const code = readFileSync(join(folder, file), 'utf8');
    bytes += Buffer.byteLength(code);
    for (const [, imported] of code.matchAll(/(?:from|import)"\.\/([\w-]+\.mjs)"/g)) loaded.add(imported);
  }
  return bytes;
}

function importMs({ folder, files, env }) {
  const args = ['--no-warnings', '--input-type=module', '--eval', TIME_IMPORTS, ...files.map((file) => `./${file}`)];
  return Number(
    execFileSync(process.execPath, args, { cwd: folder, env: { ...ENVIRONMENT, ...env }, timeout: 60_000 }),
  );
}

export async function measure() {
  const bundles = Object.entries({ ours: await ourBundle(), bare: bareBundle() });
  const starts = Array.from({ length: STARTS }, () => bundles.map(([, bundle]) => importMs(bundle)));
  return Object.fromEntries(
    bundles.map(([name, bundle], index) => [
      name,
      { ms: median(starts.map((pair) => pair[index])), bytes: loadedBytes(bundle) },
    ]),
  );
}

export const table = ({ ours, bare }) => [
  ['', `Import, median of ${STARTS}`, 'Code loaded'],
  ['The model function', duration(ours.ms), size(ours.bytes)],
  ['Its libraries alone', duration(bare.ms), size(bare.bytes)],
];

export const targets = ({ ours, bare }) => [
  { what: 'Cold import against the libraries alone', value: ours.ms / bare.ms, most: 1.2, unit: times },
];
