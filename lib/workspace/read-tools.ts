import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import * as z from 'zod';
import type { WorkspaceEntry } from '../core/agent/context.js';
import { defineTool, type Tool } from '../core/agent/tool.js';
import { InvalidInputError } from '../core/base/errors.js';
import { clip } from '../core/base/limits.js';
import { fitLines } from './output.js';
import { entriesBelow, fileAt, kindAt, pathNotFound, pathSchema, relativeTo, TOP } from './paths.js';
import { linesOf } from './text.js';

const DEFAULT_LINES = 2_000;
const LINE_CHARS = 2_000;

export function lsTool(root: string): Tool {
  return defineTool({
    name: 'ls',
    description: `List a folder of the workspace. Relative paths start at ${root}, in every tool.`,
    parameters: z.object({ path: pathSchema(root).nullish().describe('Default: the top of the workspace.') }),
    readOnly: true,
    uses: { workspace: 'read' },
    async execute({ path }, { workspace }) {
      const folder = path ?? TOP;
      if (!(await kindAt(workspace, folder))) throw pathNotFound(folder);
      const itself = workspace.stat(folder);
      if (itself?.kind === 'file') return rowOf(posix.basename(folder), itself);
      const rows = new Set(
        entriesBelow(workspace, folder).map((entry) => rowOf(relativeTo(folder, entry.path), entry)),
      );
      if (rows.size === 0) return 'The folder is empty.';
      return fitLines(rows, (shown) => `Cut after ${shown} of ${rows.size} entries. Use glob to see the others.`);
    },
  });
}

function rowOf(name: string, entry: WorkspaceEntry): string {
  if (entry.kind === 'directory' || name.includes('/')) return `${name.split('/')[0]}/`;
  return entry.kind === 'link' ? `${name} (link)` : `${name} (${entry.size} bytes)`;
}

export function readFileTool(root: string): Tool {
  return defineTool({
    name: 'read_file',
    description:
      'Read a text file of the workspace. Each line follows its number and a tab, which are not in the file.',
    parameters: z.object({
      path: pathSchema(root),
      offset: z.int().min(0).nullish().describe('How many lines to skip. Default 0.'),
      limit: z.int().min(1).nullish().describe(`How many lines to read. Default ${DEFAULT_LINES}.`),
    }),
    readOnly: true,
    uses: { workspace: 'read' },
    async execute({ path, offset, limit }, { workspace }) {
      const bytes = await fileAt(workspace, path);
      if (!bytes) throw pathNotFound(path);
      const lines = linesOf(bytes);
      if (!lines) {
        throw new InvalidInputError(
          `${path} (${bytes.length} bytes) is binary or UTF-16; expected UTF-8 text; inspect it with execute`,
        );
      }
      if (lines.length === 0) return 'The file is empty.';
      const page = pageOf(lines, offset ?? 0, limit ?? DEFAULT_LINES);
      return isUtf8(bytes) ? page : `${page}\n[The file is not UTF-8: \uFFFD stands for bytes that could not be read.]`;
    },
  });
}

function pageOf(lines: readonly string[], offset: number, limit: number): string {
  if (offset >= lines.length) {
    throw new InvalidInputError(`offset is ${offset}; the file has ${lines.length} lines; use a smaller offset`);
  }
  const end = Math.min(offset + limit, lines.length);
  const goOn = (next: number): string => `Cut after line ${next} of ${lines.length}. Go on with offset ${next}.`;
  function* rows(): Generator<string> {
    for (const [index, line] of lines.slice(offset, end).entries()) {
      const cut = line.length > LINE_CHARS ? ` [Line cut: it has ${line.length} characters.]` : '';
      const last = offset + index + 1 === end && end < lines.length ? `\n[${goOn(end)}]` : '';
      yield `${offset + index + 1}\t${clip(line, LINE_CHARS)}${cut}${last}`;
    }
  }
  return fitLines(rows(), (shown) => goOn(offset + shown));
}
