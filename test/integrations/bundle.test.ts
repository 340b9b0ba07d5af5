import { expect, test } from 'vitest';
import { runBundled } from '../workspace/bundled.js';
import { startMcpServer } from './mcp-server.js';

test('an MCP tool is listed, checked and called from one minified file', async () => {
  const { url } = await startMcpServer([{ name: 'find' }]);
  const output = await runBundled(`import { mcpTools } from './lib/index.js';
    const [tool] = await mcpTools({ url: '${url}' }).load();
    console.log(await tool.execute(tool.parameters.parse({}), { signal: new AbortController().signal }));`);
  expect(output).toBe('ran find\n');
});

test.for(['* as z', '{ z }'])("a bundle that never uses the lazy MCP SDK can still import %s from 'zod'", async (z) => {
  const output = await runBundled(`import { defineTool } from './lib/index.js';
    import ${z} from 'zod';
    const tool = defineTool({ name: 'echo', parameters: z.object({ word: z.string() }), execute() {} });
    console.log(tool.parameters.parse({ word: 'hello' }).word);`);
  expect(output).toBe('hello\n');
});
