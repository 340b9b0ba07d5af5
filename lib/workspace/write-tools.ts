import * as z from 'zod';
import type { Workspace } from '../core/context.js';
import { InvalidInputError, messageOf } from '../core/errors.js';
import { checkLimit, LIMITS } from '../core/limits.js';
import { defineTool, type Preview, type Tool } from '../core/tool.js';
import { fileAt, notFound, pathSchema } from './paths.js';
import { exactText } from './text.js';

/** The search for a shortest diff is quadratic and blocks the process, so it gets this long. */
const DIFF_MS = 500;

interface Edit {
  readonly path: string;
  readonly old_string: string;
  readonly new_string: string;
  readonly replace_all?: boolean | null;
}

export function writeFileTool(root: string): Tool {
  return defineTool({
    name: 'write_file',
    description: 'Create a text file in the workspace, or replace all of one. Missing folders are made.',
    parameters: z.object({ path: pathSchema(root), content: z.string() }),
    // Its only effect is stored with its result, so an attempt that left no result left nothing.
    idempotent: true,
    uses: { workspace: 'write' },
    preview: ({ path, content }, { workspace }) =>
      orFailure(async () => {
        const bytes = await fileAt(workspace, path);
        const before = bytes && exactText(bytes);
        if (bytes && before === undefined)
          return `Replaces ${path}, which holds ${bytes.length} bytes that are not text.`;
        return diffOf(path, before, content);
      }),
    async execute({ path, content }, { workspace }) {
      const existed = await fileAt(workspace, path);
      const size = save(workspace, path, content);
      return `${existed ? 'Replaced' : 'Created'} ${path} (${size} bytes).`;
    },
  });
}

export function editFileTool(root: string): Tool {
  return defineTool({
    name: 'edit_file',
    description:
      'Replace exact text in a file of the workspace. old_string must occur once, unless replace_all is set.',
    parameters: z.object({
      path: pathSchema(root),
      old_string: z.string().min(1).describe('The text as it is in the file, without line numbers.'),
      new_string: z.string(),
      replace_all: z.boolean().nullish(),
    }),
    idempotent: true,
    uses: { workspace: 'write' },
    preview: (edit, { workspace }) =>
      orFailure(async () => {
        const { before, after } = await plan(workspace, edit);
        return diffOf(edit.path, before, after);
      }),
    async execute(edit, { workspace }) {
      const { after, count } = await plan(workspace, edit);
      save(workspace, edit.path, after);
      return `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${edit.path}.`;
    },
  });
}

function save(workspace: Workspace, path: string, text: string): number {
  const bytes = new TextEncoder().encode(text);
  // A new script can be run as ./name at once.
  const mode = workspace.stat(path)?.mode ?? (text.startsWith('#!') ? 0o755 : 0o644);
  workspace.write(path, bytes, { kind: 'file', mode });
  return bytes.length;
}

async function plan(workspace: Workspace, edit: Edit): Promise<{ before: string; after: string; count: number }> {
  const { path } = edit;
  const bytes = await fileAt(workspace, path);
  if (!bytes) throw notFound(path);
  const before = exactText(bytes);
  if (before === undefined) {
    throw new InvalidInputError(`${path} is not UTF-8 text, so an edit would damage it; change it with execute`);
  }
  const spans = occurrences(before, edit.old_string);
  if (spans.length === 0) {
    throw new InvalidInputError(`old_string is not in ${path}; read the file and copy the text exactly`);
  }
  if (spans.length > 1 && !edit.replace_all) {
    throw new InvalidInputError(
      `old_string occurs ${spans.length} times in ${path}; expected once; add the lines around it or set replace_all`,
    );
  }
  const usesCrlf = before[before.indexOf('\n') - 1] === '\r';
  const replacement = usesCrlf ? edit.new_string.replace(/\r?\n/g, '\r\n') : edit.new_string;
  const kept = [0, ...spans.map(([, end]) => end)].map((from, index) => before.slice(from, spans[index]?.[0]));
  const chars = kept.reduce((sum, part) => sum + part.length, spans.length * replacement.length);
  checkLimit(`The edited ${path}`, chars, LIMITS.workspaceFileBytes, 'characters', 'replace less');
  return { before, after: kept.join(replacement), count: spans.length };
}

/** Where `wanted` stands in `text`. LF matches CRLF too, since read_file shows both alike. */
function occurrences(text: string, wanted: string): [start: number, end: number][] {
  const plain = text.replaceAll('\r\n', '\n');
  const needle = wanted.replaceAll('\r\n', '\n');
  let [inPlain, inText] = [0, 0];
  const offsetInText = (offset: number): number => {
    for (; inPlain < offset; inPlain++) inText += text.startsWith('\r\n', inText) ? 2 : 1;
    return inText;
  };
  const spans: [number, number][] = [];
  for (let at = plain.indexOf(needle); at >= 0; at = plain.indexOf(needle, at + needle.length)) {
    spans.push([offsetInText(at), offsetInText(at + needle.length)]);
  }
  return spans;
}

/** An earlier call of the same request may yet make the file, so a failing preview only says how things stand. */
async function orFailure(preview: () => Promise<Preview>): Promise<Preview> {
  return preview().catch((error) => `As the files are now, this call would fail: ${messageOf(error)}`);
}

async function diffOf(path: string, before: string | undefined, after: string): Promise<Preview> {
  if (before === after) return `${path} stays as it is.`;
  const { createTwoFilesPatch, FILE_HEADERS_ONLY } = await import('diff');
  const oldName = before === undefined ? '/dev/null' : path;
  // With nothing to compare, the diff is linear and needs no deadline, however long the file.
  const options = { context: 3, timeout: before ? DIFF_MS : Infinity, headerOptions: FILE_HEADERS_ONLY };
  const diff = createTwoFilesPatch(oldName, path, before ?? '', after, undefined, undefined, options);
  return diff === undefined ? `Rewrites ${path}: too many lines change to show a diff. Read the arguments.` : { diff };
}
