import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { createClient } from 'countersign-cdk';
import type { Version } from './synth.js';

const CHECKOUT = join(import.meta.dirname, '../../..');
const CACHE = join(homedir(), '.cache/countersign/releases');

/** What npm and vitest set for this process would make npm act on the checkout. */
const INHERITED = /^(npm_(package|lifecycle|config_local_prefix)|NODE_(ENV|PATH)$)/;

async function run(cwd: string, command: string, ...args: string[]) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));
  await promisify(execFile)(command, args, { cwd, env }).catch(({ message, stdout }) => {
    throw new Error(`${message}\n${stdout}`);
  });
}

/** Builds in a temporary folder, so that the cache never holds half of a build. */
async function build(commit: string, folder: string) {
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(`${folder}-draft-`);
  try {
    await run(CHECKOUT, 'git', 'archive', '--output', join(draft, 'source.tar'), commit);
    await run(draft, 'tar', '-xf', 'source.tar');
    await run(draft, 'npm', 'ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund');
    await run(draft, 'npm', 'run', 'build');
    // Another checkout may have finished the same build meanwhile.
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** The package as it was at a commit, with the dependencies of that commit's lockfile. It is built once on a machine. */
export async function releaseFolder(commit: string): Promise<string> {
  await run(CHECKOUT, 'git', 'cat-file', '-e', `${commit}^{commit}`).catch((cause) => {
    const remedy = 'run `git fetch --unshallow`, or clone the repository without --depth';
    throw new Error(`The released commit ${commit} is not in this clone; expected the full history; ${remedy}`, {
      cause,
    });
  });
  const folder = join(CACHE, commit);
  if (!existsSync(folder)) await build(commit, folder);
  return folder;
}

export async function loadRelease(commit: string): Promise<Version & { createClient: typeof createClient }> {
  const require = createRequire(join(await releaseFolder(commit), 'package.json'));
  // By path: under tsx, the package's name leads to the working tree, whoever requires it.
  const entry = (name: string) => require(require('./package.json').exports[name].require.default);
  return {
    cdk: require('aws-cdk-lib'),
    CountersignAgent: entry('./cdk').CountersignAgent,
    createClient: entry('.').createClient,
  };
}
