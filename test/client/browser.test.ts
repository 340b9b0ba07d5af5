import { cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as main from 'countersign-cdk';
import * as client from 'countersign-cdk/client';
import { startLocal } from 'countersign-cdk/local';
import { says, scriptedModel } from 'countersign-cdk/testing';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { bundleForBrowser, MAX_GZIPPED_BYTES, runWithoutNode } from './browser-bundle.js';

const IMPORT_ALL = "import * as all from 'countersign-cdk/client'; globalThis.countersign = all;";
const project = mkdtempSync(join(tmpdir(), 'countersign-browser-'));
const installed = join(project, 'node_modules/countersign-cdk');
let bundle;
let inBrowser;

// The package as it is installed, with its real package.json and none of its dependencies.
beforeAll(async () => {
  const entryPoints = ['lib/client', 'lib/core/base'].flatMap((dir) => readdirSync(dir).map((name) => join(dir, name)));
  await build({ entryPoints, outbase: '.', outdir: join(installed, 'dist') });
  cpSync('package.json', join(installed, 'package.json'));
  bundle = await bundleForBrowser(project, IMPORT_ALL);
  inBrowser = runWithoutNode(bundle).countersign;
});
afterAll(() => rmSync(project, { recursive: true }));

test('the whole client is at most 12 kB gzipped', () => {
  expect(Object.keys(inBrowser).sort()).toEqual(Object.keys(client).sort());
  expect(gzipSync(bundle).length).toBeLessThanOrEqual(MAX_GZIPPED_BYTES);
});

test('the bundle is the same when the AWS packages are installed', async () => {
  symlinkSync(resolve('node_modules'), join(installed, 'node_modules'));
  expect(await bundleForBrowser(project, IMPORT_ALL)).toBe(bundle);
});

test('countersign-cdk and countersign-cdk/client export the same functions and classes', () => {
  expect(client.ConflictError).toBeTypeOf('function');
  expect(Object.entries(main)).toEqual(expect.arrayContaining(Object.entries(client)));
});

test('with no Node globals, the bundle uploads files, runs and approves', async () => {
  const agent = main.defineAgent({ name: 'reader', model: scriptedModel([says('Read.')]) });
  const local = await startLocal({ agent, durability: 'normal', approvers: { ops: ['ana@example.com'] } });
  onTestFinished(() => local.close());
  const as = (user) => inBrowser.createClient({ url: local.url, user, fetch: local.fetch });
  const options = { idempotencyKey: 'once', files: [{ name: 'a.txt', content: 'naïve' }] };

  const run = await as('bo').run('Read it', options);
  expect(await as('bo').run('Read it', options)).toMatchObject({ run_id: run.run_id, output: 'Read.' });
  expect(await as('bo').listArtifacts(run.session_id)).toMatchObject([{ name: 'a.txt', version: 0, size: 6 }]);

  const gate = await as('bo').openGate({ name: 'deploy', approvers: 'ops' });
  await as('ana@example.com').decide(gate, [{ approved: true }]);
  expect(await as('bo').waitForGate(gate)).toMatchObject({ approved: true, decided_by: ['ana@example.com'] });
  await expect(as('bo').getRun('run_1_nowhere')).rejects.toBeInstanceOf(inBrowser.NotFoundError);
});

test('with no Node globals, the bundle waits and retries', async () => {
  const replies = [new Response('', { status: 503 }), Response.json({ id: 'bo' })];
  const caller = inBrowser.createClient({ url: 'http://127.0.0.1', token: 'jwt', fetch: () => replies.shift() });
  expect(await caller.me()).toEqual({ id: 'bo' });
});

test.each([
  { url: 'https://agent.example.com' },
  { url: 'http://127.0.0.1', credentials: { accessKeyId: 'testing', secretAccessKey: 'testing' } },
])('in a browser, IAM for $url is refused and nothing is sent', async (options) => {
  const sent: unknown[] = [];
  await expect(
    inBrowser.createClient({ ...options, fetch: (request) => sent.push(request) }).me(),
  ).rejects.toMatchObject({
    code: 'cannot_sign',
    message: expect.stringMatching(/not available in a browser.*token/),
  });
  expect(sent).toEqual([]);
});

test('a redirect that the browser hides is not taken for an empty file', async () => {
  // Like a browser's hidden redirect, this reply has status 0, no headers and no body.
  const caller = inBrowser.createClient({ url: 'http://127.0.0.1', fetch: () => Response.error() });
  await expect(caller.downloadArtifact('s', 'big.bin')).rejects.toMatchObject({ code: 'redirect_hidden' });
});
