import { isUtf8 } from 'node:buffer';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import type { Workspace } from '../core/agent/context.js';
import { defineTool, type Tool } from '../core/agent/tool.js';
import { InvalidInputError } from '../core/base/errors.js';
import { type Change, changeBetween, diffOf } from './change.js';
import { applyEdit, type Edit } from './edit.js';
import { failureFacts, linesFacts, replacedFacts, whyItFails } from './facts.js';
import { fileAt, pathNotFound, pathSchema } from './paths.js';
import { exactText, inStyleOf } from './text.js';

/*
 * A tool's preview, its facts and its execution all make the change by the same function, so they cannot disagree.
 * What a preview writes is dropped. What `facts` writes is seen by the later calls of the same request, and then dropped.
 */

export function writeFileTool(root: string): Tool {
  return defineTool({
    name: 'write_file',
    description: 'Create a text file in the workspace, or replace all of one. Missing folders are made.',
    parameters: z.object({ path: pathSchema(root), content: z.string() }),
    // The write is stored together with the call's result, so an attempt that left no result changed no file.
    idempotent: true,
    uses: { workspace: 'write' },
    preview: ({ path, content }, { workspace }) =>
      write(workspace, path, content).then(({ old, before, after }) => {
        if (old && before === undefined) return `Replaces ${path}, which holds ${old.length} bytes that are not text.`;
        return diffOf(path, changeBetween(before ?? '', after), !old);
      }, failurePreview),
    facts({ path, content }, { workspace }) {
      const replaced = replacedFacts(workspace, path);
      return write(workspace, path, content).then(() => replaced, failureFacts);
    },
    async execute({ path, content }, { workspace }) {
      const { old, after } = await write(workspace, path, content);
      const kept =
        after === content ? '' : ' It keeps its line ends and any byte order mark; execute can change those.';
      return `${old ? 'Replaced' : 'Created'} ${path} (${Buffer.byteLength(after)} bytes).${kept}`;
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
    preview: (args, { workspace }) =>
      edit(workspace, args).then((change) => diffOf(args.path, change, false), failurePreview),
    facts: (args, { workspace }) => edit(workspace, args).then(linesFacts, failureFacts),
    async execute(args, { workspace }) {
      const count = (await edit(workspace, args)).regions.length;
      return `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${args.path}.`;
    },
  });
}

async function write(
  workspace: Workspace,
  path: string,
  content: string,
): Promise<{ old?: Uint8Array; before?: string; after: string }> {
  const old = await fileAt(workspace, path);
  if (old && content.includes('\uFFFD') && !isUtf8(old)) {
    throw new InvalidInputError(
      `${path} is not UTF-8, and content has \uFFFD where read_file could not read it; change the file with execute`,
    );
  }
  const before = old && exactText(old);
  const after = inStyleOf(before ?? '', content);
  save(workspace, path, after);
  return { old, before, after };
}

async function edit(workspace: Workspace, args: Edit): Promise<Change> {
  const { path } = args;
  // Lets other requests be served between the edits of one reply, which may all be read from memory.
  await setImmediate();
  const bytes = await fileAt(workspace, path);
  if (!bytes) throw pathNotFound(path);
  const before = exactText(bytes);
  if (before === undefined) {
    throw new InvalidInputError(`${path} is not UTF-8 text, so an edit would damage it; change it with execute`);
  }
  const change = applyEdit(before, args);
  save(workspace, path, change.after);
  return change;
}

function save(workspace: Workspace, path: string, text: string): void {
  // A new script can be run as ./name at once.
  const mode = workspace.stat(path)?.mode ?? (text.startsWith('#!') ? 0o755 : 0o644);
  workspace.write(path, Buffer.from(text), { kind: 'file', mode });
}

function failurePreview(error: unknown): string {
  return `This call would fail: ${whyItFails(error)}`;
}
