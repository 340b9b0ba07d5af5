import { expect, test } from 'vitest';
import { bundle, runBundled } from './bundled.js';

test('the tools work from one minified file with only just-bash beside it', async () => {
  const output = await runBundled(`import { createDeepAgent } from './lib/index.js';
    import { WorkspaceDraft } from './lib/workflow/store/workspace-draft.js';
    const ctx = { workspace: new WorkspaceDraft({}, { files: new Map() }), signal: new AbortController().signal };
    const call = (name, args) => createDeepAgent().tools.find((tool) => tool.name === name).execute(args, ctx);
    await call('write_file', { path: 'x.py', content: 'print("python")' });
    await call('execute', { command: '{ echo shell; ./x.py; node -p "\\'node\\'"; } > out', timeout: 100 });
    console.log(await call('grep', { pattern: '.', glob_pattern: 'o*' }));`);
  expect(output).toBe('out:1:shell\nout:2:python\nout:3:node\n');
});

test('nothing imports just-bash, and a plain agent bundles no sandbox, MCP client or Lambda client', async () => {
  const { metafile } = await bundle("export { defineAgent } from './lib/index.js';", { write: false, metafile: true });
  expect(Object.keys(metafile!.inputs).filter((path) => path.includes('just-bash'))).toEqual([]);
  const inputs = Object.entries(Object.values(metafile!.outputs)[0]!.inputs);
  const bundled = inputs.filter(([, input]) => input.bytesInOutput > 0).map(([path]) => path);
  expect(bundled).toContain('lib/core/agent/agent.ts');
  const unwanted = /lib\/(workspace|integrations)\/|picomatch|\/diff\/|modelcontextprotocol|client-lambda/;
  expect(bundled.filter((path) => unwanted.test(path))).toEqual([]);
});
