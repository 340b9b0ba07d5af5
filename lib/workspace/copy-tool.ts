import { posix } from 'node:path';
import * as z from 'zod';
import type { ToolContext } from '../core/agent/context.js';
import type { Facts } from '../core/agent/facts.js';
import { defineTool, type Tool } from '../core/agent/tool.js';
import { describe, InvalidInputError, NotFoundError } from '../core/base/errors.js';
import { failureFacts, replacedFacts, summary } from './facts.js';
import { fileAt, pathSchema } from './paths.js';

/** The model chooses neither the content nor the folder, so this is no way round a gate on `write_file`. */
export function copyTool(root: string): Tool {
  return defineTool({
    name: 'copy_to_workspace',
    description: "Copy one of the session's files into uploads/. The file tools and execute cannot see it until then.",
    parameters: z.object({ name: z.string() }),
    idempotent: true,
    uses: { artifacts: true },
    facts: ({ name }, ctx) =>
      copy(name, root, ctx).then(
        ({ path, bytes, replaced }) => ({ 'Copies to': path, Content: summary(bytes), ...replaced }),
        failureFacts,
      ),
    async execute({ name }, ctx) {
      const { path, bytes } = await copy(name, root, ctx);
      return `Copied to ${path} (${bytes.length} bytes).`;
    },
  });
}

async function copy(
  name: string,
  root: string,
  { loadArtifact, workspace }: ToolContext,
): Promise<{ path: string; bytes: Uint8Array; replaced: Facts }> {
  const artifact = await loadArtifact(name);
  if (!artifact) throw new NotFoundError(`The session has no file ${describe(name)}; use a name from its list`);
  const { data: path, error } = pathSchema(root).safeParse(`uploads${posix.resolve('/', name.replaceAll('\\', '/'))}`);
  if (error) throw new InvalidInputError(`The file cannot be copied: ${error.issues[0]?.message}`);
  // Refuses a folder or a link in the way.
  await fileAt(workspace, path);
  const replaced = replacedFacts(workspace, path);
  workspace.write(path, artifact.bytes);
  return { path, bytes: artifact.bytes, replaced };
}
