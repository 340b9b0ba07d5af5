import { cpSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DefinitionError } from '../core/errors.js';

/** A package to copy, with all that it depends on. */
export interface PackageRequest {
  readonly name: string;
  /** The folder that it is imported from. */
  readonly from: string;
  /** Whether to take the optional dependencies that happen to be installed. */
  readonly withOptional: boolean;
}

const NEVER_RUN = /\.(map|d\.[cm]?ts)$/;

/** The folders in which Node looks for a package, nearest first. */
function lookupFolders(from: string): string[] {
  const parent = dirname(from);
  return [join(from, 'node_modules'), ...(parent === from ? [] : lookupFolders(parent))];
}

/** By its folder, since a package's `exports` may hide its package.json. */
export function findPackage(name: string, from: string): string | undefined {
  const folder = lookupFolders(from).find((candidate) => existsSync(join(candidate, name, 'package.json')));
  return folder && realpathSync(join(folder, name));
}

function dependenciesOf(source: string, withOptional: boolean): string[] {
  const { dependencies, optionalDependencies = {} } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
  return Object.keys({ ...dependencies, ...optionalDependencies }).filter(
    (name) => !Object.hasOwn(optionalDependencies, name) || (withOptional && findPackage(name, source)),
  );
}

/** Copies installed packages into `root/node_modules`, nesting one only where two versions of it are needed. */
export function copyPackages(requests: readonly PackageRequest[], root: string): void {
  const sourceAt = new Map<string, string>();
  // Breadth first, so that a package's own dependencies are in place before those below look past them.
  const queue = requests.map((request) => ({ ...request, dependent: root }));
  for (const { name, from, withOptional, dependent } of queue) {
    const source = findPackage(name, from);
    if (!source) throw new DefinitionError(`Package "${name}" is not installed for ${from}; expected it; install it`);
    const seen = lookupFolders(dependent)
      .map((folder) => sourceAt.get(join(folder, name)))
      .find(Boolean);
    if (seen === source) continue;
    const target = join(seen ? dependent : root, 'node_modules', name);
    sourceAt.set(target, source);
    cpSync(source, target, {
      recursive: true,
      dereference: true,
      filter: (path) => basename(path) !== 'node_modules' && !NEVER_RUN.test(path),
    });
    for (const next of dependenciesOf(source, withOptional)) {
      queue.push({ name: next, from: source, withOptional, dependent: target });
    }
  }
}
