import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openMcpDesk } from '../integrations/desk.js';
import { startBehindProxy, startEverything } from './servers.js';

const FILESYSTEM = 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js';

test('server-everything: a tool that runs only as a task is approved and gives its result', async () => {
  const desk = await openMcpDesk((await startEverything()).url, { requireConfirmation: true });
  const run = await desk.start('simulate-research-query', { topic: 'kettles' });
  expect(await desk.approve(run)).toMatch(/^# Research Report: kettles/);
});

test('server-everything: each kind of content reaches the model', async () => {
  const { call } = await openMcpDesk((await startEverything()).url);
  expect(await call('echo', { message: 'Zoë' })).toBe('Echo: Zoë');
  expect(await call('get-sum', { a: 1, b: 'two' })).toContain('Expected \\"number\\"');
  expect(await call('get-tiny-image')).toMatch(/saved as the artifact get-tiny-image-\w+\.png/);
  expect(await call('get-resource-links', { count: 2 })).toMatch(/\[.+: demo:\/\/.+\]\n\[.+: demo:\/\/.+\]/);
  expect(await call('get-resource-reference', { resourceType: 'Blob', resourceId: 2 })).toContain('as the artifact');
  const weather = JSON.parse(await call('get-structured-content', { location: 'Chicago' }));
  expect(Object.keys(weather).sort()).toEqual(['conditions', 'humidity', 'temperature']);
});

test('server-filesystem: a file is written, and its text or its bytes come back once', async () => {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'mcp-files-')));
  onTestFinished(() => rm(folder, { recursive: true }));
  const { call } = await openMcpDesk((await startBehindProxy(FILESYSTEM, folder)).url);
  const path = join(folder, 'notes.txt');

  await call('write_file', { path, content: 'Zürich\n東京\n' });
  expect(await readFile(path, 'utf8')).toBe('Zürich\n東京\n');
  expect(await call('read_text_file', { path })).toBe('Zürich\n東京\n');
  expect(await call('list_directory', { path: folder })).toBe('[FILE] notes.txt');
  expect(await call('read_text_file', { path: join(folder, 'none') })).toMatch(/"status":"error".*ENOENT/);

  await writeFile(join(folder, 'dot.png'), Buffer.from([0xfb, 0xff, 0xfe, 0]));
  expect(await call('read_media_file', { path: join(folder, 'dot.png') })).toMatch(/^\[image\/png, saved as [^{]*$/);
});
