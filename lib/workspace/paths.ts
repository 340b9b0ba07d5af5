import { posix } from 'node:path';
import * as z from 'zod';
import type { Workspace, WorkspaceEntry } from '../core/agent/context.js';
import { describe, InvalidInputError, NotFoundError } from '../core/base/errors.js';
import { LIMITS } from '../core/base/limits.js';

/** The workspace's top folder, as the file tools spell it. */
export const TOP = '.';

/** Paths that a shell keeps for itself. They are never files of the workspace. */
export const SPECIAL_PATH = /^\/(dev\/(null|zero|stdin|stdout|stderr|fd)|proc\/(self|version))(\/|$)/;

/** The one spelling of a path: relative to `root`, with no `.`, `..` or doubled slash but a leading `..`. */
export function canonicalPath(path: string, root: string): string {
  // The built-in shell's home is the workspace. Elsewhere `~` stays, and is refused.
  const expanded = root === '/' ? path.replace(/^~(?=\/|$)/, '/') : path;
  const relative = expanded.startsWith('/') ? posix.relative(root, expanded) : expanded;
  return posix.normalize(relative).replace(/\/$/, '');
}

function whyPathIsRefused(path: string, root: string): string | undefined {
  if (/^(\.\.|~)(\/|$)/.test(path)) return `is outside the workspace; expected a path under ${root}`;
  if (/[\p{Cc}\p{Cs}\\]/u.test(path)) return 'has a backslash or a control character; separate folders with /';
  if (SPECIAL_PATH.test(posix.join(root, path))) return 'belongs to the shell; choose another path';
  if (path.length > LIMITS.workspacePathChars) return `is longer than ${LIMITS.workspacePathChars} characters`;
  return undefined;
}

/** A path argument. It is made canonical while parsing, so that gates and approvers see the path that is touched. */
export function pathSchema(root: string): z.ZodString {
  return z
    .string()
    .overwrite((path) => canonicalPath(path, root))
    .superRefine((path, check) => {
      const fault = whyPathIsRefused(path, root);
      if (fault) check.addIssue(`${describe(path)} ${fault}`);
    });
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), (slash) => path.slice(0, slash.index));
}

export function relativeTo(folder: string, path: string): string {
  return folder === TOP ? path : path.slice(folder.length + 1);
}

export function entriesBelow(workspace: Workspace, folder: string): WorkspaceEntry[] {
  return workspace.list().filter((entry) => folder === TOP || entry.path.startsWith(`${folder}/`));
}

/** What is at `path`. Links are refused, since following one would touch a path that no gate was shown. */
export async function kindAt(workspace: Workspace, path: string): Promise<'file' | 'directory' | undefined> {
  if (path === TOP) return 'directory';
  for (const step of [...foldersOf(path), path]) {
    const kind = workspace.stat(step)?.kind;
    if (kind === 'link') {
      const target = new TextDecoder().decode(await workspace.read(step));
      throw new InvalidInputError(`${step} is a link to ${target}; the file tools follow no links; use the real path`);
    }
    if (kind === 'file' && step !== path) {
      throw new InvalidInputError(`${step} is a file; expected a folder to hold ${path}; choose another path`);
    }
    if (kind && step === path) return kind;
  }
  return entriesBelow(workspace, path).length > 0 ? 'directory' : undefined;
}

export function pathNotFound(path: string): NotFoundError {
  return new NotFoundError(`${path} does not exist; use ls or glob to see what does`);
}

/** The bytes of the file at `path`, or `undefined` if nothing is there yet. */
export async function fileAt(workspace: Workspace, path: string): Promise<Uint8Array | undefined> {
  if ((await kindAt(workspace, path)) === 'directory') {
    throw new InvalidInputError(`${path} is a folder; expected a file; use ls to see what it holds`);
  }
  return workspace.read(path);
}
