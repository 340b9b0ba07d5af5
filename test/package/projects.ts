import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { CLEAN_ENV, commandIn, writeFiles } from '../cli/harness.js';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const MANIFEST = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
export const CDK_OFFLINE = ['--no-notices', '--no-lookups'];

/** What npm and vitest set for this process would make a child act as part of the checkout. */
const INHERITED = /^(npm_(package|lifecycle|config_local_prefix)|NODE_(ENV|PATH)$|AWS_)/;

/** No credentials, not even dummy ones: synth needs none, and with any the CDK asks STS whose they are. */
const OUTSIDE_ENV = {
  ...Object.fromEntries(Object.entries(CLEAN_ENV).filter(([name]) => !INHERITED.test(name))),
  AWS_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
};

export function folderAt(root) {
  mkdirSync(root, { recursive: true });
  async function exec(command, ...args) {
    try {
      const { stdout, stderr } = await promisify(execFile)(command, args, {
        cwd: root,
        env: OUTSIDE_ENV,
        maxBuffer: 2 ** 26,
      });
      return { stdout, stderr };
    } catch (error: any) {
      throw new Error(`${error.message}\n${error.stdout}`);
    }
  }
  return {
    root,
    exec,
    install: (...names) => exec('npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...names),
    npx: (...args) => exec('npx', '--no', '--', ...args),
    countersign: commandIn(root, [join(root, 'node_modules/.bin/countersign')]),
    write: (files) => writeFiles(root, files),
    read: (name) => readFileSync(join(root, name), 'utf8'),
  };
}

/** Commits the working tree to a repository of its own, to install or pack. The checkout is left as it is. */
export async function release(root) {
  const copy = folderAt(join(root, 'repository'));
  const { stdout } = await folderAt(CHECKOUT).exec(
    'git',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  );
  for (const name of stdout.split('\0')) {
    if (name && existsSync(join(CHECKOUT, name))) cpSync(join(CHECKOUT, name), join(copy.root, name));
  }
  const git = (...args) =>
    copy.exec(
      'git',
      '-c',
      'user.name=Test',
      '-c',
      'user.email=test@example.com',
      '-c',
      'commit.gpgsign=false',
      ...args,
    );
  await git('init', '--quiet');
  await git('add', '.');
  await git('commit', '--quiet', '--no-verify', '--message', 'Release');
  symlinkSync(join(CHECKOUT, 'node_modules'), join(copy.root, 'node_modules'));
  return {
    gitUrl: `git+${pathToFileURL(copy.root)}`,
    async pack() {
      await copy.exec('npm', 'pack', '--pack-destination', root);
      return join(root, `${MANIFEST.name}-${MANIFEST.version}.tgz`);
    },
  };
}
