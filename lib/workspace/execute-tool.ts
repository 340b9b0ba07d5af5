import * as z from 'zod';
import { defineTool, type Tool } from '../core/agent/tool.js';
import { cutMiddle, OUTPUT_CHARS } from './output.js';
import type { CommandResult, Sandbox } from './sandbox.js';

const DEFAULT_SECONDS = 30;
export const MOST_SECONDS = 300;
/** Lets a sandbox start and stop within the tool's own timeout, past which the outcome would be unknown. */
const MARGIN_SECONDS = 30;

export function executeTool(sandbox: Sandbox, root: string, builtIn: boolean): Tool {
  return defineTool({
    name: 'execute',
    description: `Run a shell command in ${root}, which holds the workspace's files. ${sandbox.description}`,
    parameters: z.object({
      command: z.string().min(1),
      timeout: z
        .number()
        .positive()
        .overwrite((seconds) => Math.min(seconds, MOST_SECONDS))
        .nullish()
        .describe(`Seconds. Default ${DEFAULT_SECONDS}, at most ${MOST_SECONDS}.`),
    }),
    timeoutSeconds: MOST_SECONDS + MARGIN_SECONDS,
    uses: { workspace: 'execute', ...(builtIn && { sandbox: true }) },
    execute: async ({ command, timeout }, { workspace, signal }) =>
      report(await sandbox.run({ command, timeoutSeconds: timeout ?? DEFAULT_SECONDS, workspace, signal })),
  });
}

function report({ stdout, stderr, exitCode }: CommandResult): string {
  const parts = [
    cutMiddle(stdout, OUTPUT_CHARS - Math.min(stderr.length, OUTPUT_CHARS / 2)),
    stderr && `[stderr]\n${cutMiddle(stderr, OUTPUT_CHARS - Math.min(stdout.length, OUTPUT_CHARS / 2))}`,
  ];
  return [...parts.filter(Boolean).map((part) => part.replace(/\n$/, '')), `[exit code ${exitCode}]`].join('\n');
}
