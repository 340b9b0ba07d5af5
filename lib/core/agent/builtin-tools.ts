import * as z from 'zod';
import { describe } from '../base/errors.js';
import { isImage, isText } from '../base/media-types.js';
import type { Tool } from './tool.js';

export const TRANSFER_TOOL = 'transfer_to_agent';
export const LOAD_ARTIFACT_TOOL = 'load_artifact';

const PAGE_CHARS = 20_000;

export function unknownAgent(name: unknown, known: readonly string[]): string {
  return `There is no agent ${describe(name)} to transfer to; expected one of ${known.join(', ')}`;
}

export function transferTool(others: readonly { name: string; description?: string }[]): Tool<{ agent_name: string }> {
  const names = others.map((agent) => agent.name);
  const roster = others.map(({ name, description }) => `- ${name}${description ? `: ${description}` : ''}`);
  return {
    name: TRANSFER_TOOL,
    description: `Hand the conversation to an agent better suited to it.\n${roster.join('\n')}`,
    parameters: z.object({ agent_name: z.enum(names, { error: (issue) => unknownAgent(issue.input, names) }) }),
    idempotent: true,
    execute({ agent_name }, ctx): string {
      ctx.actions.transferToAgent = agent_name;
      return `Transferred to ${agent_name}.`;
    },
  };
}

export function loadArtifactTool(): Tool<{ name: string; version?: number; offset?: number }> {
  return {
    name: LOAD_ARTIFACT_TOOL,
    description: `Read one of the session's files: text, ${PAGE_CHARS} characters at a time, or an image.`,
    parameters: z.object({
      name: z.string(),
      version: z.int().min(0).optional().describe('Default: the latest.'),
      offset: z.int().min(0).optional().describe('The character to start from.'),
    }),
    readOnly: true,
    uses: { artifacts: true },
    async execute({ name, version, offset = 0 }, ctx): Promise<string> {
      const artifact = await ctx.loadArtifact(name, version);
      if (!artifact) {
        const names = (await ctx.listArtifacts()).slice(0, 100);
        throw new Error(`There is no such file or version; the session has ${JSON.stringify(names)}`);
      }
      if (isImage(artifact.mimeType)) {
        ctx.actions.showImage = { name, version: artifact.version };
        return 'The image follows.';
      }
      const { text } = artifact;
      const page = text.slice(offset, offset + PAGE_CHARS);
      if (!isText(artifact.mimeType) && page.includes('\0')) {
        throw new Error(`The file is ${artifact.mimeType}, which is neither text nor a PNG, JPEG, GIF or WebP image`);
      }
      const end = offset + page.length;
      return end < text.length ? `${page}\n[${text.length - end} more characters; go on with offset ${end}]` : page;
    },
  };
}
