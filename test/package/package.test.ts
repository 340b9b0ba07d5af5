import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient } from 'countersign-cdk';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { project, refundAgent } from '../cli/harness.js';
import { CDK_OFFLINE, CHECKOUT, folderAt, MANIFEST, release } from './projects.js';

vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

const OTHER_ZOD = '4.1.12';
const root = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-package-')));
const app = folderAt(join(root, 'app'));
let tarball;
let installedFromGit;

beforeAll(async () => {
  const { gitUrl, pack } = await release(root);
  // The slowest install, since npm builds the package for it, goes on beside the tarball's tests.
  const ranges = { ...MANIFEST.dependencies, ...MANIFEST.devDependencies };
  const others = ['aws-cdk', 'aws-cdk-lib', 'constructs', 'tsx', 'zod'].map((name) => `${name}@${ranges[name]}`);
  app.write({ 'package.json': '{ "name": "app", "private": true }' });
  installedFromGit = Promise.allSettled([app.install(gitUrl, ...others)]);
  tarball = await pack();
});

afterAll(async () => {
  await installedFromGit;
  rmSync(root, { recursive: true, force: true });
});

function countOf(type, folder, stack) {
  const { Resources } = JSON.parse(folder.read(`cdk.out/${stack}.template.json`));
  return Object.values<any>(Resources).filter((resource) => resource.Type === type).length;
}

/** `dev` and `run` as installed in `folder`, on an agent that lies in another folder with nothing installed. */
async function expectCommandsToWork({ countersign }) {
  const elsewhere = project({ 'agent.ts': refundAgent() });
  const agent = join(elsewhere.root, 'agent.ts');
  const { url } = await countersign.dev([agent, '--data', join(elsewhere.root, 'data')]);

  for (const target of [
    ['--url', url],
    ['--agent', agent],
  ]) {
    const ran = await countersign.run(['run', 'Refund', ...target], { input: 'y\n' });
    expect(ran).toMatchObject({ code: 0, stdout: expect.stringContaining('Told: Paid 40') });
  }
  expect(elsewhere.read('paid.txt')).toBe('40;40;');
  expect((await fetch(url)).headers.get('content-type'), 'the console').toContain('text/html');
}

describe('the tarball', () => {
  test('passes publint', async () => {
    expect((await folderAt(CHECKOUT).npx('publint', 'run', tarball, '--strict')).stdout).not.toMatch(/Errors|Warnings/);
  });

  test('passes are-the-types-wrong', async () => {
    expect((await folderAt(CHECKOUT).npx('attw', tarball, '--no-definitely-typed')).stdout).toContain(
      'No problems found',
    );
  });
});

describe('the tarball, in the CommonJS project that cdk init makes', () => {
  const shop = folderAt(join(root, 'shop'));

  beforeAll(async () => {
    await shop.exec(
      join(CHECKOUT, 'node_modules/.bin/cdk'),
      'init',
      'app',
      '--language=typescript',
      '--generate-only',
      '--no-notices',
    );
    await shop.install(tarball, `zod@${OTHER_ZOD}`);
    shop.write({
      'lib/support.ts': `
        import { defineAgent, defineTool } from 'countersign-cdk';
        import { z } from 'zod';
        const refund = defineTool({
          name: 'refund',
          description: 'Pay money back.',
          parameters: z.object({ dollars: z.number().describe('How much') }),
          requireConfirmation: true,
          execute: ({ dollars }) => dollars.toFixed(2),
        });
        export default defineAgent({ name: 'support', model: 'ollama:llama3', tools: [refund] });`,
      'lib/coder.ts': `
        import { createDeepAgent } from 'countersign-cdk';
        export default createDeepAgent({ model: 'ollama:llama3', interruptOn: { execute: true } });`,
      'lib/shop-stack.ts': `
        import { join } from 'node:path';
        import { Stack, type StackProps } from 'aws-cdk-lib';
        import type { Construct } from 'constructs';
        import { CountersignAgent } from 'countersign-cdk/cdk';
        export class ShopStack extends Stack {
          constructor(scope: Construct, id: string, props?: StackProps) {
            super(scope, id, props);
            const environment = { OLLAMA_BASE_URL: 'https://models.example.com/v1' };
            new CountersignAgent(this, 'Support', { entry: join(__dirname, 'support.ts'), environment });
            new CountersignAgent(this, 'Coder', { entry: join(__dirname, 'coder.ts'), environment });
          }
        }`,
      'test/shop.test.ts': `
        import { App } from 'aws-cdk-lib';
        import { Template } from 'aws-cdk-lib/assertions';
        import { ConflictError } from 'countersign-cdk';
        import { startLocal } from 'countersign-cdk/local';
        import { callsTool, says, scriptedModel } from 'countersign-cdk/testing';
        import coder from '../lib/coder';
        import { ShopStack } from '../lib/shop-stack';
        import support from '../lib/support';

        jest.setTimeout(300_000);

        test('the stack holds both agents', () => {
          Template.fromStack(new ShopStack(new App(), 'Shop')).resourceCountIs('AWS::StepFunctions::StateMachine', 2);
        });

        test('a refund is approved', async () => {
          const script = scriptedModel([callsTool('refund', { dollars: 40 }), says('Refunded.')]);
          const generate = jest.fn((request) => script.generate(request));
          const { client, close } = await startLocal({ agent: { ...support, model: { id: 'spy', generate } } });
          const run = await client.run('Refund');
          await expect(client.run('Again', { sessionId: run.session_id })).rejects.toBeInstanceOf(ConflictError);
          expect(await client.runToEnd(run, () => true)).toMatchObject({ output: 'Refunded.' });
          expect(generate.mock.calls[0][0].tools[0].parameters.properties.dollars).toEqual({ type: 'number', description: 'How much' });
          expect(generate.mock.calls[1][0].messages.at(-1).text).toBe('40.00');
          await close();
        });

        test('a command runs in the sandbox', async () => {
          const model = scriptedModel([callsTool('execute', { command: 'echo $((6 * 7))' }), says('Done.')]);
          const { client, close } = await startLocal({ agent: { ...coder, model } });
          const { session_id } = await client.runToEnd('Compute', () => true);
          expect((await client.getSession(session_id)).messages[2]).toMatchObject({ status: 'ok', content: expect.stringContaining('42') });
          await close();
        });`,
    });
  });

  test('has a zod of its own beside ours', () => {
    const versionIn = (folder) => JSON.parse(shop.read(`${folder}/zod/package.json`)).version;
    expect(versionIn('node_modules')).toBe(OTHER_ZOD);
    expect(versionIn('node_modules/countersign-cdk/node_modules')).not.toBe(OTHER_ZOD);
  });

  test('type-checks and synthesizes two agents in one stack', async () => {
    await shop.npx('cdk', 'synth', '--quiet', ...CDK_OFFLINE);
    expect(countOf('AWS::StepFunctions::StateMachine', shop, 'ShopStack')).toBe(2);
  });

  test('passes its Jest tests', async () => {
    expect((await shop.exec('npm', 'test')).stderr).toMatch(/3 passed.*3 total/);
  });

  test('runs dev and run', () => expectCommandsToWork(shop));

  test('writes with init an ES module project that passes as generated', async () => {
    await shop.npx('countersign', 'init', '../fresh');
    const fresh = folderAt(join(root, 'fresh'));
    await fresh.install();

    expect((await fresh.exec('npm', 'test')).stdout).toMatch(/pass 2\b/);
    await fresh.exec('npm', 'run', 'typecheck');
    await fresh.exec('npm', 'run', 'synth', '--', '--quiet', ...CDK_OFFLINE);
    expect(countOf('AWS::StepFunctions::StateMachine', fresh, 'SupportAgent')).toBe(1);

    const [, , ...devFlags] = JSON.parse(fresh.read('package.json')).scripts.dev.split(' ');
    const { url } = await fresh.countersign.dev(devFlags);
    expect(await createClient({ url }).run('Refund A17')).toMatchObject({ status: 'pending_approval' });
  });
});

describe('a git URL, in a project that exists already', () => {
  beforeAll(async () => {
    const [{ status, reason }] = await installedFromGit;
    if (status === 'rejected') throw reason;
  });

  test('holds what is built, and no sources', () => {
    const names = readdirSync(join(app.root, 'node_modules/countersign-cdk'));
    expect(names).toEqual(expect.arrayContaining(['LICENSE', 'dist', 'docs', 'templates']));
    expect(names.filter((name) => ['lib', 'lambda', 'scripts'].includes(name))).toEqual([]);
  });

  test('runs dev and run', () => expectCommandsToWork(app));

  test('tests and synthesizes what init adds', async () => {
    await app.npx('countersign', 'init');
    expect((await app.npx('tsx', '--test', 'agent.test.ts')).stdout).toMatch(/pass 2\b/);
    await app.npx('cdk', 'synth', '--quiet', ...CDK_OFFLINE);
    expect(countOf('AWS::StepFunctions::StateMachine', app, 'SupportAgent')).toBe(1);
  });

  test('loads neither the CDK, SQLite, the sandbox nor an SDK with its main entry point', async () => {
    app.write({
      'hooks.mjs': `import { writeSync } from 'node:fs';
        export function load(url, context, next) { writeSync(1, url + '\\n'); return next(url, context); }`,
      'probe.mjs': `import { createRequire, register } from 'node:module';
        register('./hooks.mjs', import.meta.url);
        const require = createRequire(import.meta.url);
        await import('countersign-cdk');
        require('countersign-cdk');
        console.log(Object.keys(require.cache).join('\\n'));`,
    });
    const { stdout } = await app.exec('node', 'probe.mjs');
    expect(stdout).toContain('countersign-cdk/dist/lib/core/agent/agent.js');
    expect(stdout).toContain('countersign-cdk/dist/cjs/lib/core/agent/agent.js');
    expect(stdout.match(/(node_modules\/(aws-cdk-lib|libsql|esbuild)|dist\/vendor)\/.*/g)).toBeNull();
  });
});
