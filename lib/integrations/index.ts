export { type LambdaToolOptions, lambdaTool } from './lambda-tool.js';
export { type McpToolsOptions, mcpTools } from './mcp-tools.js';
