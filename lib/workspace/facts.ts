import type { Workspace } from '../core/agent/context.js';
import type { Facts } from '../core/agent/facts.js';
import { ApiError } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { clip } from '../core/base/limits.js';
import { type Change, changedLines, shownLines } from './change.js';

/* The facts of the tools that write. If they differ when a call is about to run, people are asked again. */

/** Two of these fit `LIMITS.factsBytes`, even if JSON needs six bytes for each character. */
const EXCERPT_CHARS = 1_000;

/**
 * The lines that an edit touches, and a digest of their context, which tells `cap=10` under `[test]` from the same line
 * under `[prod]`. Line numbers are left out, so that a change elsewhere in the file asks nobody again.
 */
export function linesFacts(change: Change): Facts {
  const { before, after } = changedLines(change);
  const context = `SHA-256 ${sha256(shownLines(change)).slice(0, 16)}…`;
  return { 'Lines before': excerpt(before), 'Lines after': excerpt(after), 'Lines around them': context };
}

function excerpt(lines: string): string {
  if (lines.length <= EXCERPT_CHARS) return lines;
  return `${clip(lines, EXCERPT_CHARS)} (${summary(Buffer.from(lines))})`;
}

export function summary(bytes: Uint8Array): string {
  return `${bytes.length} bytes, SHA-256 ${sha256(bytes)}`;
}

/** What a call that writes all of `path` would replace. */
export function replacedFacts(workspace: Workspace, path: string): Facts {
  const old = workspace.stat(path);
  return { Replaces: old ? `${old.size} bytes, SHA-256 ${old.sha256}` : 'Nothing: the file is new' };
}

/** Why a call would fail. A fault of the store is thrown on, since it says nothing about the call. */
export function whyItFails(error: unknown): string {
  if (error instanceof ApiError) return error.message;
  throw error;
}

/** A call that would fail is still put to people, because an earlier command may yet make it possible. */
export function failureFacts(error: unknown): Facts {
  return { 'Would fail': whyItFails(error) };
}
