import type { ToolContext } from '../core/agent/context.js';
import { CountersignError, messageOf } from '../core/base/errors.js';
import { sha256 } from '../core/base/hash.js';
import { canonicalJson, isObject, sameJson } from '../core/base/json.js';
import { isImage } from '../core/base/media-types.js';

/** The keys under which servers put a result that is not an object, to make structured content of it. */
const WRAPPER_KEYS = ['result', 'content'];
/** A whole number in JSON text that may be too long to survive parsing. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;

/** What the model reads of an MCP result, with each thing said once. Images and other bytes become artifacts. */
export async function readMcpResult(tool: string, result: Record<string, unknown>, ctx: ToolContext): Promise<unknown> {
  const blocks = [result.content].flat().filter((block) => block !== undefined && block !== null);
  const data = result.structuredContent ?? undefined;
  const parts: string[] = [];
  for (const block of blocks) parts.push(await textOfBlock(block, tool, ctx));
  const whole = parts.join('\n');
  if (result.isError === true || result.isError === 'true') {
    throw new CountersignError('mcp_tool_failed', whole || JSON.stringify(data) || `${tool} failed`);
  }
  if (data === undefined || onlyWraps(data, blocks, parts)) return whole;
  // Only the text keeps every digit of a long id.
  if (parts.some((part) => LONG_NUMBER.test(part) && isTextOfValue(part, data))) return whole;
  // Servers repeat structured content, or one field of it, as text for older clients.
  const repeated = new Set([data, ...(isObject(data) ? Object.values(data) : [])].map(canonicalJson));
  const isRepeat = (part: string): boolean =>
    repeated.has(JSON.stringify(part)) || (!LONG_NUMBER.test(part) && repeated.has(canonicalJson(parsed(part))));
  const text = parts.filter((part) => !isRepeat(part)).join('\n');
  return text ? { data, text } : data;
}

/** Whether the structured content is the blocks over again, under one key. */
function onlyWraps(data: unknown, blocks: readonly unknown[], parts: readonly string[]): boolean {
  const [entry, ...others] = isObject(data) ? Object.entries(data) : [];
  if (!entry || others.length > 0 || !WRAPPER_KEYS.includes(entry[0]) || parts.length === 0) return false;
  const [, value] = entry;
  if (isTextOfValue(parts.join('\n'), value)) return true;
  if (!Array.isArray(value) || value.length !== parts.length) return false;
  return parts.every((part, index) => isTextOfValue(part, value[index]) || sameJson(blocks[index], value[index]));
}

/** Whether the text is the value, as it stands or as JSON. */
function isTextOfValue(text: string, value: unknown): boolean {
  return text === value || sameJson(parsed(text), value);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A block is read by its fields and not by its `type`, so that kinds which MCP adds later are read too. */
async function textOfBlock(block: unknown, tool: string, ctx: ToolContext): Promise<string> {
  if (!isObject(block)) return typeof block === 'string' ? block : JSON.stringify(block);
  const { type, text, data, blob, mimeType, name, uri } = isObject(block.resource) ? block.resource : block;
  if (typeof text === 'string') return text;
  const mediaType = typeof mimeType === 'string' ? mimeType : undefined;
  const base64 = blob ?? (mediaType || type === 'image' || type === 'audio' ? data : undefined);
  if (typeof base64 === 'string') return saveAsArtifact(base64, mediaType, tool, ctx);
  if (type === 'resource_link' && typeof uri === 'string') return `[${name ?? 'link'}: ${uri}]`;
  return JSON.stringify(block);
}

async function saveAsArtifact(
  base64: string,
  type: string | undefined,
  tool: string,
  ctx: ToolContext,
): Promise<string> {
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
