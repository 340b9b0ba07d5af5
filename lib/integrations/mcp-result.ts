import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/sdk/types.js';
import { isImage } from '../core/artifact.js';
import type { ToolContext } from '../core/context.js';
import { CountersignError, messageOf } from '../core/errors.js';
import { canonicalJson, sha256 } from '../core/json.js';

/** What the model reads of an MCP result. Images and other bytes become artifacts. */
export async function resultOf(tool: string, result: CallToolResult, ctx: ToolContext): Promise<unknown> {
  const { content, structuredContent: data, isError } = result;
  const parts: string[] = [];
  for (const block of content) parts.push(await textOf(block, tool, ctx));
  if (isError) {
    throw new CountersignError('mcp_tool_failed', parts.join('\n') || JSON.stringify(data) || `${tool} failed`);
  }
  if (data === undefined) return parts.join('\n');
  // Servers repeat structured content as text, for older clients.
  const text = parts.filter((part) => !repeats(part, data)).join('\n');
  return text ? { data, text } : data;
}

function repeats(text: string, data: unknown): boolean {
  try {
    return canonicalJson(JSON.parse(text)) === canonicalJson(data);
  } catch {
    return false;
  }
}

async function textOf(block: ContentBlock, tool: string, ctx: ToolContext): Promise<string> {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[${block.name}: ${block.uri}]`;
    case 'resource':
      return 'text' in block.resource
        ? block.resource.text
        : keep(block.resource.blob, block.resource.mimeType, tool, ctx);
    case 'image':
    case 'audio':
      return keep(block.data, block.mimeType, tool, ctx);
  }
}

async function keep(base64: string, type: string | undefined, tool: string, ctx: ToolContext): Promise<string> {
  const mimeType = type ?? 'application/octet-stream';
  const bytes = Buffer.from(base64, 'base64');
  const name = `${tool}-${sha256(bytes).slice(0, 8)}.${/^\w+\/(\w{1,5})$/.exec(mimeType)?.[1] ?? 'bin'}`;
  try {
    const version = await ctx.saveArtifact(name, bytes, mimeType);
    if (isImage(mimeType)) ctx.actions.showImage ??= { name, version };
    return `[${mimeType}, saved as the artifact ${name}]`;
  } catch (error) {
    // The call has had its effect, and an error would invite the model to make it again.
    return `[${mimeType}, which could not be saved: ${messageOf(error)}]`;
  }
}
