import { mkdtempSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { startLocal } from 'countersign-cdk/local';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { bundleForBrowser, MAX_GZIPPED_BYTES, runWithoutNode } from '../client/browser-bundle.js';
import { standIn } from '../client/stand-in.js';
import { CHECKOUT, folderAt, MANIFEST } from './projects.js';

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

const root = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-client-')));
const checkout = folderAt(CHECKOUT);
/** The two packages are released together, so the tarball has the version of `countersign-cdk`. */
const tarball = join(root, `countersign-client-${MANIFEST.version}.tgz`);
const IMPORTS = {
  module: "import { createClient, CountersignError, NotFoundError } from 'countersign-client';",
  commonjs: "const { createClient, CountersignError, NotFoundError } = require('countersign-client');",
};
const FORMS = Object.keys(IMPORTS);
let app;

async function projectWith(name, ...others) {
  const project = folderAt(join(root, name));
  project.write({ 'package.json': '{ "private": true }' });
  await project.install(tarball, ...others);
  return project;
}

/** Runs `body` as an async function in a Node process of its own, and returns what it returned. */
async function runIn(project, form, body) {
  const file = form === 'module' ? 'program.mjs' : 'program.cjs';
  project.write({
    [file]: `${IMPORTS[form]}\n(async () => { ${body} })().then((v) => console.log(JSON.stringify(v)));`,
  });
  return JSON.parse((await project.exec(process.execPath, file)).stdout);
}

const signedCall = (url) => `
  const credentials = { accessKeyId: 'AKID', secretAccessKey: 'testing' };
  return createClient({ url: '${url}', credentials }).me()
    .catch((error) => ({ ours: error instanceof CountersignError, code: error.code, message: error.message }));`;

async function expectBrowserBundle(project, form) {
  const bundle = await bundleForBrowser(project.root, `${IMPORTS[form]} globalThis.create = createClient;`);
  expect(gzipSync(bundle).length).toBeLessThanOrEqual(MAX_GZIPPED_BYTES);
  const client = runWithoutNode(bundle).create({ url: 'http://127.0.0.1', credentials: {} });
  await expect(client.me()).rejects.toThrow(/not available in a browser/);
}

beforeAll(async () => {
  await folderAt(join(CHECKOUT, 'packages/countersign-client')).exec('npm', 'pack', '--pack-destination', root);
  app = await projectWith('app');
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

test('it installs as one package of under 2 MB, with its README and licence', () => {
  const modules = join(app.root, 'node_modules');
  const sizes = readdirSync(modules, { recursive: true }).map((name) => statSync(join(modules, name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(2_000_000);
  expect(readdirSync(modules).filter((name) => !name.startsWith('.'))).toEqual(['countersign-client']);
  expect(app.read('node_modules/countersign-client/README.md')).toContain('createClient');
  expect(app.read('node_modules/countersign-client/LICENSE')).toBe(checkout.read('LICENSE'));
});

test('the tarball passes publint and are-the-types-wrong', async () => {
  expect((await checkout.npx('publint', 'run', tarball, '--strict')).stdout).not.toMatch(/Errors|Warnings/);
  expect((await checkout.npx('attw', tarball, '--no-definitely-typed')).stdout).toContain('No problems found');
});

test('its types compile with nothing else installed, and catch mistakes', async () => {
  const source = `
    import { ApiError, type CallView, createClient, type JournalEvent } from 'countersign-client';
    export async function use(): Promise<number | CallView | JournalEvent[]> {
      const client = createClient({ url: 'http://127.0.0.1' });
      const run = await client.run('Refund A17');
      // @ts-expect-error Only a pending run has calls.
      run.tools;
      if (run.status === 'pending_approval') return run.tools[0];
      // @ts-expect-error The option is misspelt.
      await client.requestApproval({ name: 'deploy', approver: 'ops' });
      // @ts-expect-error There is no such event.
      (await client.events('s'))[0].type === 'no_such_event';
      return client.events('s').catch((error) => (error instanceof ApiError ? error.status : 0));
    }`;
  const compilerOptions = { strict: true, noEmit: true, module: 'node16', target: 'es2020', types: [] };
  app.write({ 'use.mts': source, 'use.cts': source, 'tsconfig.json': JSON.stringify({ compilerOptions }) });
  expect((await checkout.npx('tsc', '-p', app.root)).stdout).toBe('');
});

describe.each(FORMS)('as %s, without the AWS packages', (form) => {
  test('it gets an approval from local mode', async () => {
    const local = await startLocal({ port: 0, durability: 'normal', approvers: { release: ['ana@example.com'] } });
    onTestFinished(() => local.close());

    const result = await runIn(
      app,
      form,
      `const [bo, ana] = ['bo', 'ana@example.com'].map((user) => createClient({ url: '${local.url}', user }));
       const gate = await bo.openGate({ name: 'deploy', args: { version: '1.4.2' }, approvers: 'release' });
       await ana.decide((await ana.approvals())[0], [{ approved: true }]);
       const notFound = await bo.getRun('run_1_nowhere').catch((error) => error instanceof NotFoundError);
       return { ...(await bo.waitForGate(gate)), notFound };`,
    );

    expect(result).toEqual({
      approved: true,
      args: { version: '1.4.2' },
      decided_by: ['ana@example.com'],
      notFound: true,
    });
  });

  test('IAM is refused with the command that installs the peers, and nothing is sent', async () => {
    const api = await standIn(() => ({ body: {} }));
    const peers = Object.keys(JSON.parse(app.read('node_modules/countersign-client/package.json')).peerDependencies);
    expect(await runIn(app, form, signedCall(api.url))).toEqual({
      ours: true,
      code: 'cannot_sign',
      message: expect.stringContaining(`"npm install ${peers.join(' ')}"`),
    });
    expect(api.seen).toEqual([]);
  });

  test('it bundles for a browser', () => expectBrowserBundle(app, form));
});

describe('with the AWS packages', () => {
  let signing;
  beforeAll(async () => {
    const { peerDependencies } = JSON.parse(app.read('node_modules/countersign-client/package.json'));
    signing = await projectWith('signing', ...Object.entries(peerDependencies).map((peer) => peer.join('@')));
  });

  test.each(FORMS)('as %s, it signs for IAM', async (form) => {
    const api = await standIn(() => ({ body: { id: 'bo' } }));
    expect(await runIn(signing, form, signedCall(api.url))).toEqual({ id: 'bo' });
    expect(api.seen[0].headers.authorization).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKID\/\d{8}\/us-east-1\/execute-api/,
    );
  });

  test.each(FORMS)('as %s, it still bundles for a browser', (form) => expectBrowserBundle(signing, form));
});
