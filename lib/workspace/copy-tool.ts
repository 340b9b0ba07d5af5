import { posix } from 'node:path';
import * as z from 'zod';
import { describe, NotFoundError } from '../core/errors.js';
import { defineTool, type Tool } from '../core/tool.js';
import { fileAt, pathSchema } from './paths.js';

/** The model chooses neither the content nor the folder, so this is no way round a gate on `write_file`. */
export function copyTool(root: string): Tool {
  return defineTool({
    name: 'copy_to_workspace',
    description: "Copy one of the session's files into uploads/. The file tools and execute cannot see it until then.",
    parameters: z.object({ name: z.string() }),
    idempotent: true,
    uses: { artifacts: true },
    async execute({ name }, { loadArtifact, workspace }) {
      const artifact = await loadArtifact(name);
      if (!artifact) throw new NotFoundError(`The session has no file ${describe(name)}; use a name from its list`);
      const path = pathSchema(root).parse(`uploads${posix.resolve('/', name.replaceAll('\\', '/'))}`);
      // Refuses a folder or a link in the way.
      await fileAt(workspace, path);
      workspace.write(path, artifact.bytes);
      return `Copied to ${path} (${artifact.bytes.length} bytes).`;
    },
  });
}
