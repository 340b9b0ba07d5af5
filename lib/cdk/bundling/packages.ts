import { cpSync, existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DefinitionError } from '../../core/base/errors.js';
import { CODE_ROOT, PACKAGE_NAME, PACKAGE_ROOT } from '../../loader/resolve.js';
import type { AgentSource } from './source.js';

/** A package to copy, with all that it depends on. */
export interface PackageRequest {
  readonly name: string;
  /** The folder that it is imported from. */
  readonly from: string;
  /** Whether to take the optional dependencies and the peers that happen to be installed. */
  readonly withOptional: boolean;
  /** Of those, the ones to leave out all the same. */
  readonly except?: readonly string[];
}

interface Manifest {
  readonly dependencies?: object;
  readonly optionalDependencies?: object;
  readonly peerDependencies?: object;
}

const NEVER_RUN = /\.([cm]?[jt]s\.map|d\.[cm]?ts)$/;

/** Lambda's limit for a function's unzipped files. */
const MOST_MEBIBYTES = 250;

/** The folders in which Node looks for a package, nearest first. */
export function lookupFolders(from: string): string[] {
  const parent = dirname(from);
  return [join(from, 'node_modules'), ...(parent === from ? [] : lookupFolders(parent))];
}

/** By its folder, since a package's `exports` may hide its package.json. */
export function findPackage(name: string, from: string): string | undefined {
  const folder = lookupFolders(from).find((candidate) => existsSync(join(candidate, name, 'package.json')));
  return folder && realpathSync(join(folder, name));
}

/** The built package carries its own copy of the sandbox, where a checkout has it installed. */
function sourceOf({ name, from }: PackageRequest): string | undefined {
  const vendored = join(CODE_ROOT, 'vendor', name);
  return from === PACKAGE_ROOT && existsSync(vendored) ? vendored : findPackage(name, from);
}

function manifestOf(folder: string): Manifest {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}

function dependenciesOf(source: string, { withOptional, except = [] }: PackageRequest): string[] {
  const { dependencies = {}, optionalDependencies = {}, peerDependencies } = manifestOf(source);
  const required = Object.keys(dependencies).filter((name) => !Object.hasOwn(optionalDependencies, name));
  const optional = Object.keys({ ...optionalDependencies, ...peerDependencies }).filter(
    (name) => withOptional && !except.includes(name) && findPackage(name, source),
  );
  return [...required, ...optional];
}

/**
 * `nodeModules` with the peers that those packages share with the agent. A plugin and the agent must get the same copy
 * of the plugin's host, so the host cannot be bundled. What Countersign itself imports always is, in its own version.
 */
export function withSharedPeers({ entry, nodeModules = [], externalModules = [] }: AgentSource): string[] {
  if (entry === undefined) return [];
  const skipped = [PACKAGE_NAME, ...Object.keys(manifestOf(PACKAGE_ROOT).dependencies ?? {}), ...externalModules];
  const names = new Set(nodeModules);
  for (const name of names) {
    const source = findPackage(name, dirname(entry));
    if (!source) continue;
    for (const peer of Object.keys(manifestOf(source).peerDependencies ?? {})) {
      const installed = findPackage(peer, source);
      if (installed && installed === findPackage(peer, dirname(entry)) && !skipped.includes(peer)) names.add(peer);
    }
  }
  return [...names];
}

/** The packages that lie beside the agent's bundle. */
export function packagesOf({ entry, nodeModules = [], externalModules }: AgentSource): PackageRequest[] {
  if (entry === undefined) return [];
  return nodeModules.map((name) => ({ name, from: dirname(entry), withOptional: true, except: externalModules }));
}

/** Copies installed packages into `root/node_modules`, nesting one only where two versions of it are needed. */
export function copyPackages(requests: readonly PackageRequest[], root: string): void {
  const sourceAt = new Map<string, string>();
  let bytes = 0;
  const shouldCopy = (path: string): boolean => {
    if (basename(path) === 'node_modules' || NEVER_RUN.test(path)) return false;
    const stats = statSync(path);
    if (stats.isFile()) bytes += stats.size;
    if (bytes <= MOST_MEBIBYTES * 2 ** 20) return true;
    throw new DefinitionError(
      `The copied packages pass Lambda's limit of ${MOST_MEBIBYTES} MiB at ${path}; list fewer in ` +
        'bundling.nodeModules, or list the peers and optional packages that are never loaded in externalModules',
    );
  };
  // Breadth first, so that a package's own dependencies are in place before those below look past them.
  const queue = requests.map((request) => ({ ...request, dependent: root }));
  for (const request of queue) {
    const { name, from, dependent } = request;
    const source = sourceOf(request);
    if (!source) throw new DefinitionError(`Package "${name}" is not installed for ${from}; expected it; install it`);
    const seen = lookupFolders(dependent)
      .map((folder) => sourceAt.get(join(folder, name)))
      .find(Boolean);
    if (seen === source) continue;
    const target = join(seen ? dependent : root, 'node_modules', name);
    sourceAt.set(target, source);
    cpSync(source, target, { recursive: true, dereference: true, filter: shouldCopy });
    for (const next of dependenciesOf(source, request)) {
      queue.push({ ...request, name: next, from: source, dependent: target });
    }
  }
}
