export { type LambdaToolOptions, lambdaTool } from './lambda-tool.js';
export { type McpStdioToolsOptions, type McpToolsOptions, mcpTools } from './mcp-tools.js';
