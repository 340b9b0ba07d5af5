import { posix } from 'node:path';
import * as z from 'zod';
import type { Workspace } from '../core/agent/context.js';
import { defineTool, type Tool } from '../core/agent/tool.js';
import { describe, InvalidInputError, messageOf } from '../core/base/errors.js';
import { clip } from '../core/base/limits.js';
import { inBatches } from './batches.js';
import { type Hit, type Match, withMatcher } from './matcher.js';
import { fitLines, OUTPUT_CHARS } from './output.js';
import { canonicalPath, entriesBelow, kindAt, pathNotFound, pathSchema, relativeTo, TOP } from './paths.js';
import { linesOf } from './text.js';

const PATTERN_CHARS = 1_000;
const EXCERPT_CHARS = 300;

type OutputMode = 'content' | 'files_with_matches' | 'count';

export function globTool(root: string): Tool {
  return defineTool({
    name: 'glob',
    description: 'Find files of the workspace by name. * stays within a folder and ** crosses folders: **/*.py',
    parameters: z.object({
      pattern: z.string().min(1).max(PATTERN_CHARS),
      path: pathSchema(root).nullish().describe('The folder in which the pattern starts. Default: the top.'),
    }),
    readOnly: true,
    uses: { workspace: 'read' },
    execute: ({ pattern, path }, { workspace, signal }) =>
      withMatcher(signal, async (match) => {
        const folder = path ?? TOP;
        const found = await filterByGlob(await filesAt(workspace, folder), { pattern, folder, root }, match);
        if (found.length === 0) return 'No files match.';
        return fitLines(found, (shown) => `Cut after ${shown} of ${found.length} files. Narrow the pattern.`);
      }),
  });
}

export function grepTool(root: string): Tool {
  return defineTool({
    name: 'grep',
    description: "Search the lines of the workspace's text files.",
    parameters: z.object({
      pattern: z.string().min(1).max(PATTERN_CHARS).describe('A regular expression. Start with (?i) to ignore case.'),
      path: pathSchema(root).nullish().describe('A file or a folder. Default: the whole workspace.'),
      glob_pattern: z.string().max(PATTERN_CHARS).nullish().describe('Only files like this, such as *.py'),
      output_mode: z.enum(['content', 'files_with_matches', 'count']).nullish().describe('Default: content.'),
    }),
    readOnly: true,
    uses: { workspace: 'read' },
    execute: ({ pattern, path, glob_pattern: only, output_mode: mode }, { workspace, signal }) =>
      withMatcher(signal, async (match) => {
        const expression = expressionOf(pattern);
        const folder = path ?? TOP;
        let files = await filesAt(workspace, folder);
        if (only) {
          const anyDepth = only.includes('/') ? only : only.replace(/^!?/, '$&**/');
          files = await filterByGlob(files, { pattern: anyDepth, folder, root }, match);
        }
        const rows: string[] = [];
        let chars = 0;
        for await (const [file, bytes] of inBatches(files, (name) => workspace.read(name))) {
          const lines = (bytes && linesOf(bytes)) ?? [];
          for (const row of rowsOf(file, lines, await match(expression, lines), mode ?? 'content')) {
            rows.push(row);
            chars += row.length + 1;
            if (chars > OUTPUT_CHARS)
              return fitLines(rows, (shown) => `Cut after ${shown} results. Narrow the search.`);
          }
        }
        return rows.join('\n') || 'No matches.';
      }),
  });
}

async function filesAt(workspace: Workspace, path: string): Promise<string[]> {
  const kind = await kindAt(workspace, path);
  if (!kind) throw pathNotFound(path);
  if (kind === 'file') return [path];
  return entriesBelow(workspace, path).flatMap((entry) => (entry.kind === 'file' ? entry.path : []));
}

async function filterByGlob(
  files: readonly string[],
  { pattern, folder, root }: { pattern: string; folder: string; root: string },
  match: Match,
): Promise<string[]> {
  const { default: picomatch } = await import('picomatch');
  const start = pattern.startsWith('/') ? TOP : folder;
  const names = files.map((file) => (file === start ? posix.basename(file) : relativeTo(start, file)));
  const glob = escapeNames(canonicalPath(pattern, root), names);
  const hits = await match(picomatch.makeRe(glob, { dot: true, windows: false }), names);
  return hits.flatMap(({ index }) => files[index] ?? []);
}

/** Projects have folders such as `(shop)` and `[...slug]`. A part of the pattern that is such a name means that name. */
function escapeNames(pattern: string, paths: readonly string[]): string {
  const names = new Set(paths.flatMap((path) => path.split('/')));
  const parts = pattern.split('/').map((part) => {
    if (names.has(part)) return part.replace(/[()[\]{}!|]/g, '\\$&');
    // Round brackets are a pattern only in forms such as @(a|b), so `copy (1).*` finds `copy (1).txt`.
    return part.replace(/(?<![@!+*?\\])\(([^()|]*)\)/g, '\\($1\\)');
  });
  return parts.join('/');
}

function expressionOf(pattern: string): RegExp {
  const [source, flags] = pattern.startsWith('(?i)') ? [pattern.slice(4), 'i'] : [pattern, ''];
  // Only these need Unicode mode, which refuses escapes that models often write, such as \- and \".
  const needsUnicode = /\\[pPu]\{|[\u{10000}-\u{10FFFF}]/u.test(source);
  try {
    return new RegExp(source, needsUnicode ? `${flags}u` : flags);
  } catch (error) {
    throw new InvalidInputError(
      `pattern ${describe(pattern)} cannot be read (${messageOf(error)}); put \\ before ( [ { * + ? to match them as text`,
    );
  }
}

function* rowsOf(file: string, lines: readonly string[], hits: readonly Hit[], mode: OutputMode): Generator<string> {
  if (hits.length === 0) return;
  if (mode !== 'content') {
    yield mode === 'count' ? `${file}:${hits.length}` : file;
    return;
  }
  for (const { index, column } of hits) {
    // In a minified file the start of the line says nothing about the match.
    const from = column > EXCERPT_CHARS / 2 ? column - EXCERPT_CHARS / 3 : 0;
    const excerpt = clip((lines[index] ?? '').slice(from), EXCERPT_CHARS).toWellFormed();
    yield `${file}:${index + 1}:${from > 0 ? '…' : ''}${excerpt}`;
  }
}
