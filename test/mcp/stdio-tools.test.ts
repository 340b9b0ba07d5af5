import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { defineAgent, mcpTools } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bundle } from '../workspace/bundled.js';
import { openDesk, puppet } from '../workspace/desk.js';

const CFO = 'cfo@example.com';
const command = process.execPath;
const reference = (name: string) => resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

function newFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'mcp stdio-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A deployment with no model that exposes the server's tools, ungated unless the options say otherwise. */
async function expose(options: any) {
  const tools = [mcpTools({ command, requireConfirmation: false, ...options })];
  const agent = defineAgent({ name: 'desk', tools, expose: true });
  const local = await startLocal({ agent, approvers: { finance: [CFO] }, durability: 'normal' });
  onTestFinished(() => local.close());
  return { local, call: async (name: string, args = {}) => ((await local.client.call(name, args)) as any).output };
}

function oddServer() {
  const cwd = newFolder();
  const noted = (kind: string) =>
    readFileSync(join(cwd, 'events'), 'utf8').match(new RegExp(`(?<=^${kind} ).*`, 'gm')) ?? [];
  // A process whose parent is gone can stay a zombie where nothing reaps it.
  const isAlive = (pid: string) => /^[^Z]/.test(String(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout).trim());
  const options = { command, args: [join(import.meta.dirname, 'odd-server.mjs')], cwd };
  return { options, noted, alive: () => noted('pid').filter(isAlive) };
}

test('server-filesystem, exposed: write_file waits for people, and then writes', async () => {
  const cwd = newFolder();
  const gates = { write_file: { approvers: 'finance' } };
  const { local, call } = await expose({ args: [reference('filesystem'), '.'], cwd, gates });
  const path = join(cwd, 'notes.txt');
  const run = await local.client.call('write_file', { path, content: 'Zürich\n東京\n' });
  expect([run.status, existsSync(path)]).toEqual(['pending_approval', false]);
  await local.clientFor(CFO).decide(run as any, [{ approved: true }]);
  expect(await call('read_text_file', { path })).toEqual({ status: 'ok', value: 'Zürich\n東京\n' });
  expect(await call('read_text_file', { path: join(cwd, 'none') })).toEqual({
    status: 'error',
    reason: expect.stringContaining('ENOENT'),
  });
});

test('server-everything, exposed: it gets its env, and none of our secrets', async () => {
  vi.stubEnv('OPENAI_API_KEY', 'ours');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { call } = await expose({ args: [reference('everything'), 'stdio'], env: async () => ({ TOKEN: 'theirs' }) });
  const { HOME, LOGNAME, SHELL, TERM, USER, LD_LIBRARY_PATH, ...rest } = JSON.parse((await call('get-env')).value);
  expect(rest).toEqual({ PATH: process.env.PATH, TOKEN: 'theirs' });
});

test('server-everything, for a model: a tool that runs only as a task is approved and gives its result', async () => {
  const tools = [mcpTools({ command, args: [reference('everything'), 'stdio'] })];
  const desk = await openDesk(defineAgent({ name: 'support', model: puppet, tools }));
  const run = await desk.start('simulate-research-query', { topic: 'kettles' });
  expect(await desk.approve(run)).toMatch(/^# Research Report: kettles/);
});

test('a server that speaks only revision 2026-07-28 is called', async () => {
  const program = `import { McpServer } from '@modelcontextprotocol/server';
    import { serveStdio } from '@modelcontextprotocol/server/stdio';
    serveStdio(() => {
      const server = new McpServer({ name: 'bank', version: '1' });
      server.registerTool('pay', {}, () => ({ content: [{ type: 'text', text: 'Paid' }] }));
      return server;
    }, { legacy: 'reject' });`;
  const { call } = await expose({ args: ['--input-type=module', '-e', program] });
  expect(await call('pay')).toEqual({ status: 'ok', value: 'Paid' });
});

test('logs on its output, odd results and long lines do no harm, and a line without end is cut off', async () => {
  const { options, alive } = oddServer();
  const { call } = await expose(options);
  expect(await call('odd')).toEqual({ status: 'ok', value: 'a\u2028é'.repeat(3) });
  expect((await call('large')).value === '東'.repeat(300_000)).toBe(true);
  expect(await call('endless')).toEqual({ status: 'unknown', reason: expect.stringContaining('more than 64 MiB') });
  expect(alive()).toEqual([]);
});

test('a server that dies during a call leaves an unknown outcome, and is not sent the call again', async () => {
  const { options, noted } = oddServer();
  const { call } = await expose({ ...options, env: { BANK_KEY: 'hush-hush' } });
  expect(await call('dies')).toEqual({
    status: 'unknown',
    reason: expect.stringContaining('it exited with code 3, after writing: The bank refused the key [hidden]'),
  });
  expect(noted('call')).toEqual(['dies']);
});

test('a server that will not end is killed with its children, after its answer or its timeout', async () => {
  const { options, noted, alive } = oddServer();
  expect(await (await expose(options)).call('stays')).toEqual({ status: 'ok', value: 'done' });
  expect([noted('pid').length, alive()]).toEqual([3, []]);

  expect(await (await expose({ ...options, timeoutSeconds: 4 })).call('hangs')).toMatchObject({ status: 'unknown' });
  await eventually(() => expect(alive()).toEqual([]));
  expect(noted('call')).toEqual(['stays', 'hangs']);
});

test('in one minified file, a server neither keeps our process alive nor outlives it', async () => {
  const { options, noted, alive } = oddServer();
  const outfile = join(options.cwd, 'index.mjs');
  const program = `import { mcpTools } from './lib/index.js';
    const [tool] = await mcpTools({ ...${JSON.stringify(options)}, only: [process.argv[2]] }).load();
    console.log(await tool.execute({}, { signal: new AbortController().signal }));`;
  await bundle(program, { outfile, minify: true, keepNames: true });
  const run = (tool: string) => promisify(execFile)(command, [outfile, tool], { timeout: 30_000 });
  expect((await run('stays')).stdout).toBe('done\n');

  const hanging = run('hangs');
  await eventually(() => expect(noted('pid')).toHaveLength(6));
  expect(alive()).toHaveLength(2);
  hanging.child.kill('SIGKILL');
  await expect(hanging).rejects.toMatchObject({ signal: 'SIGKILL' });
  await eventually(() => expect(alive()).toEqual([]));
});

test.for([
  [{ command: 'no-such-server --stdio' }, /"no-such-server --stdio", so no call was sent.*no such program/],
  [{ cwd: '/no/such/folder' }, /its cwd "\/no\/such\/folder" does not exist/],
  [{ command: import.meta.filename }, /could not be started.*EACCES/],
  [{ args: ['no-such-file.js'] }, /no call was sent.*exited with code 1.*Cannot find module/],
  [{ args: ['-e', ''] }, /no call was sent.*exited with code 0/],
  [{ env: () => ({ TOKEN: undefined }) }, /the variable TOKEN in env is not text/],
] as const)('a server with %j says why it cannot be used', async ([options, words]) => {
  await expect(mcpTools({ command, ...options } as any).load()).rejects.toThrow(words);
});

test.for([
  [{ url: 'http://127.0.0.1:1/mcp' }, 'both url and command'],
  [{ command: undefined }, "expected a program's name or path"],
  [{ args: '--key hush' }, 'sets args to a value of type string; expected a list of strings'],
  [{ headers: {} }, 'has the option "headers"; expected one of command, args, env, cwd'],
] as const)('the options %j are refused at once', ([options, words]) => {
  expect(() => mcpTools({ command, ...options } as any)).toThrow(words);
});
