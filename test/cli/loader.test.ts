import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { fallbackNodePaths, packageAliases } from '../../lib/loader/resolve.js';
import { project } from './harness.js';

/** An agent that answers with the value of `expression`. */
const saying = (expression, head = '') => `${head}
export default { name: 'probe', model: { id: 'probe', generate: async () => ({ text: JSON.stringify(${expression}), calls: [] }) } };`;

async function answerOf(folder, file = 'agent.ts') {
  const { stdout, stderr, code } = await folder.run(['run', 'Hi', '--agent', file]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("the user's files and packages work as they do under Node, with their own zod and our countersign-cdk", async () => {
  const folder = project({
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
    'src/where.ts':
      '\uFEFF#!/usr/bin/env node\r\nexport const where: string[] = [import.meta.dirname, __filename];\r\n',
    'src/old.cjs': "module.exports = require('node:path').basename(__dirname) + require('computed').late;",
    'src/prices.json': '{ "kettle": 40 }',
    'node_modules/computed/package.json': '{}',
    'node_modules/computed/data.txt': 'beside',
    'node_modules/computed/index.js':
      "for (const key of ['late']) exports[key] = require('fs').readFileSync(__dirname + '/data.txt', 'utf8');",
    'node_modules/modern/package.json': '{ "type": "module", "exports": { "import": "./main.js" } }',
    'node_modules/modern/main.js': "export default await Promise.resolve('awaited');",
    'node_modules/zod/package.json': '{}',
    'node_modules/zod/index.js': "exports.z = 'their zod';",
    'node_modules/countersign-cdk/index.js': "throw new Error('a stale copy');",
    'agent.ts': saying(
      '{ where, old, late, modern, z, kettle: prices.kettle, ours: typeof defineAgent }',
      `import { where } from '@/where.js';
       import old from './src/old.cjs';
       import prices from './src/prices.json';
       import { late } from 'computed';
       import modern from 'modern';
       import { z } from 'zod';
       import { defineAgent } from 'countersign-cdk';`,
    ),
  });

  expect(await answerOf(folder)).toEqual({
    where: [join(folder.root, 'src'), join(folder.root, 'src', 'where.ts')],
    old: 'srcbeside',
    late: 'beside',
    modern: 'awaited',
    z: 'their zod',
    kettle: 40,
    ours: 'function',
  });
});

test('an .mjs agent in a folder with nothing installed finds zod', async () => {
  const folder = project({ 'agent.mjs': saying('z.number().parse(n)', "import { z } from 'zod'; const n = await 7;") });
  expect(await answerOf(folder, 'agent.mjs')).toBe(7);
});

test.each([
  [
    'a syntax error',
    { 'agent.ts': "import './tools.js';", 'tools.ts': '\nconst = 1;' },
    /^error: tools\.ts:2:7: Expected identifier/,
  ],
  [
    'a missing package',
    { 'agent.ts': "import 'not-there';" },
    /^error: agent\.ts:1:8: Could not resolve "not-there"; install/,
  ],
  [
    'a mistake in a definition',
    {
      'agent.ts':
        "import { defineAgent } from 'countersign-cdk';\ntype T = 1;\nexport default defineAgent({ name: 'a b' });",
    },
    /^error: agent\.ts:3:16: An agent name is "a b"/,
  ],
  ['a missing default export', { 'agent.ts': 'export const agent = 1;' }, /exports agent; expected a default export/],
  ['a missing file', {}, /There is no file .*agent\.ts/],
])('%s is one line that says where', async (_, files, expected) => {
  const { code, stderr } = await project(files).run(['dev', 'agent.ts', '--port', '0']);
  expect(stderr).toMatch(expected);
  expect(stderr.trimEnd().split('\n')).toHaveLength(1);
  expect(code).toBe(1);
});

test('.env is read as people save it, and the environment wins', async () => {
  const text = '\uFEFFA=café # note\r\n\r\n# B=no\r\nexport B = "two words"\r\nC=file\r\n';
  const folder = project({
    '.env': text,
    'bot/.env': Buffer.from('\uFEFFD=été\r\nA=second', 'utf16le'),
    'bot/agent.ts': saying("['A', 'B', 'C', 'D'].map((name) => process.env[name])"),
  });
  const { stdout } = await folder.run(['run', 'Hi', '--agent', 'bot/agent.ts'], { env: { C: 'shell' } });
  expect(JSON.parse(stdout)).toEqual(['café', 'two words', 'shell', 'été']);
});

test('a .env in another encoding is named, not misread', async () => {
  const folder = project({ '.env': Buffer.from('A=café', 'latin1'), 'agent.ts': saying('1') });
  expect((await folder.run(['run', 'Hi', '--agent', 'agent.ts'])).stderr).toMatch(/\.env is not valid UTF-8/);
});

test("the aliases and fallback paths are enough for esbuild's synchronous API", () => {
  const { root } = project({ 'agent.ts': "export { z } from 'zod'; export { says } from 'countersign-cdk/testing';" });
  const { metafile } = buildSync({
    entryPoints: [join(root, 'agent.ts')],
    bundle: true,
    platform: 'node',
    write: false,
    metafile: true,
    alias: packageAliases(),
    nodePaths: fallbackNodePaths(),
  });
  expect(Object.keys(metafile.inputs)).toEqual(
    expect.arrayContaining(['lib/testing/index.ts', 'node_modules/zod/index.js']),
  );
});
