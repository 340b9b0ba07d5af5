import type { Workspace } from 'countersign-cdk';
import { WorkspaceDraft } from '../../lib/workflow/store/workspace-draft.js';
import { builtInSandbox } from '../../lib/workspace/built-in/sandbox.js';

/** A workspace in memory, for files that are too large or too odd to come from a model. */
export function workspaceOf(files: Record<string, string | Uint8Array> = {}): Workspace {
  const workspace = new WorkspaceDraft({} as any, { files: new Map() } as any);
  for (const [path, content] of Object.entries(files)) workspace.write(path, Buffer.from(content));
  return workspace;
}

export function runInSandbox(workspace: Workspace, command: string, signal = new AbortController().signal) {
  return builtInSandbox().run({ command, timeoutSeconds: 100, workspace, signal });
}
