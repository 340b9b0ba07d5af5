import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { PACKAGE_NAME, PACKAGE_ROOT } from '../../loader/resolve.js';
import { EXIT, type ExitCode } from '../exit.js';
import { readManifest } from '../manifest.js';
import { print } from '../output.js';

const TEMPLATES = join(PACKAGE_ROOT, 'templates');

const SCRIPTS = {
  dev: 'countersign dev agent.ts --approver finance=cfo@example.com --scripted scripted.ts',
  test: 'tsx --test agent.test.ts',
  typecheck: 'tsc --noEmit',
  synth: 'cdk synth',
};

/** Where this copy came from, so that the new project gets the same one: a tarball, a git URL or a release. */
function ownSource(version: string): string {
  const installed = basename(dirname(PACKAGE_ROOT)) === 'node_modules';
  if (!installed) return `file:${PACKAGE_ROOT}`;
  const host = dirname(dirname(PACKAGE_ROOT));
  const manifest = existsSync(join(host, 'package.json')) ? readManifest(host) : undefined;
  const source = manifest?.dependencies?.[PACKAGE_NAME] ?? manifest?.devDependencies?.[PACKAGE_NAME] ?? '';
  if (source.startsWith('file:')) return `file:${resolve(host, source.slice('file:'.length))}`;
  return /^(git|https?:)/.test(source) ? source : `^${version}`;
}

function manifestFor(folder: string): { dependencies: object; devDependencies: object } {
  const own = readManifest();
  const ranges = { ...own.dependencies, ...own.devDependencies };
  const asOurs = (...names: string[]): object => Object.fromEntries(names.map((name) => [name, ranges[name]]));
  const name =
    basename(folder)
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join('-') ?? 'agent';
  return {
    ...{ name, private: true, type: 'module', scripts: SCRIPTS },
    dependencies: { [PACKAGE_NAME]: ownSource(own.version), ...asOurs('aws-cdk-lib', 'constructs', 'zod') },
    devDependencies: asOurs('@types/node', 'aws-cdk', 'tsx', 'typescript'),
  };
}

function writeNew(path: string, text: string): boolean {
  try {
    writeFileSync(path, text, { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

export async function init(dir: string): Promise<ExitCode> {
  const folder = resolve(dir);
  const manifest = manifestFor(folder);
  const files = new Map([['package.json', `${JSON.stringify(manifest, null, 2)}\n`]]);
  for (const name of readdirSync(TEMPLATES)) {
    // npm leaves a file named .gitignore out of a package.
    files.set(name.replace(/^_/, '.'), readFileSync(join(TEMPLATES, name), 'utf8'));
  }

  mkdirSync(folder, { recursive: true });
  const kept = new Set<string>();
  for (const [name, text] of files) {
    if (!writeNew(join(folder, name), text)) kept.add(name);
    print(kept.has(name) ? `kept   ${name} (it exists already)` : `wrote  ${name}`);
  }

  const others = Object.keys(manifest.dependencies).filter((name) => name !== PACKAGE_NAME);
  const steps = kept.has('package.json')
    ? [
        `npm install ${others.join(' ')}`,
        `npm install --save-dev ${Object.keys(manifest.devDependencies).join(' ')}`,
        `npx ${SCRIPTS.test}`,
        `npx ${SCRIPTS.dev}`,
      ]
    : ['npm install', 'npm test', 'npm run dev'];
  print(`\nNext${relative('.', folder) && `, in ${dir}`}:\n${steps.map((step) => `  ${step}`).join('\n')}`);
  if (kept.has('.gitignore')) print('Have .gitignore list .env and .countersign/, which hold keys.');
  return EXIT.ok;
}
