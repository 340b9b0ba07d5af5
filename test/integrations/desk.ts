import { defineAgent, type McpToolsOptions, mcpTools } from 'countersign-cdk';
import { openDesk, puppet } from '../workspace/desk.js';

/** One session of an agent that has this server's tools, ungated unless the options say otherwise. */
export async function openMcpDesk(url: string, options: Partial<McpToolsOptions> = {}) {
  const toolset = mcpTools({ url, requireConfirmation: false, ...options });
  return { toolset, ...(await openDesk(defineAgent({ name: 'support', model: puppet, tools: [toolset] }))) };
}
