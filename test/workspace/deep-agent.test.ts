import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDeepAgent, defineTool, type Sandbox, type Tool } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { callsTool, says, scriptedModel } from 'countersign-cdk/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { openCodingDesk } from './desk.js';

test('a script is written and run, each after an approval, with a restart in between', async () => {
  const data = await mkdtemp(join(tmpdir(), 'deep-agent-'));
  const agent = createDeepAgent({
    model: scriptedModel([
      callsTool('write_file', { path: 'hello.py', content: 'print("hello", "world")\n' }),
      callsTool('execute', { command: 'python3 hello.py' }),
      says('Done.'),
    ]),
    interruptOn: { write_file: true, execute: true },
  });
  let local = await startLocal({ agent, data });
  onTestFinished(() => local.close().then(() => rm(data, { recursive: true })));

  const first = await local.client.run('Create a script that prints hello world and run it');
  expect(first).toMatchObject({ status: 'pending_approval', tools: [{ name: 'write_file' }] });
  expect(await local.client.listFiles(first.session_id)).toEqual([]);
  const second = await local.client.decide(first, [{ approved: true }]);
  expect(second).toMatchObject({ tools: [{ name: 'execute', args: { command: 'python3 hello.py' } }] });

  await local.close();
  local = await startLocal({ agent, data });
  expect(await local.client.decide(second, [{ approved: true }])).toMatchObject({ output: 'Done.' });
  expect(await local.client.events(first.session_id)).toContainEqual(
    expect.objectContaining({ name: 'execute', value: 'hello world\n[exit code 0]' }),
  );
});

test('a gate on a folder holds however the path is spelt', async () => {
  const desk = await openCodingDesk({
    interruptOn: { write_file: ({ path }) => path.startsWith('config/') && { deny: `No: ${path}` } },
  });
  for (const path of ['config/a', '/config/a', './config//a', 'x/../config/a', '~/config/a', '/../config/a']) {
    expect(await desk.write(path, 'x')).toContain('No: config/a');
  }
  await desk.sh('mkdir config && ln -s config innocent');
  expect(await desk.write('innocent/a', 'x')).toContain('innocent is a link to config');
  expect(await desk.paths()).not.toContain('config/a');
});

test('the approver sees the path that is touched and a diff', async () => {
  const desk = await openCodingDesk({ interruptOn: { write_file: true, edit_file: true } });
  const shown = async (run: any) => (await desk.client.getRequest(run)).tools[0];

  const write = await desk.start('write_file', { path: '/src/../a.txt', content: 'one\ntwo\n' });
  expect(await shown(write)).toMatchObject({
    args: { path: 'a.txt' },
    preview_format: 'diff',
    preview: '--- /dev/null\n+++ a.txt\n@@ -0,0 +1,2 @@\n+one\n+two\n',
  });
  await desk.approve(write);

  const edit = await desk.start('edit_file', { path: 'a.txt', old_string: 'two', new_string: '2' });
  expect((await shown(edit))?.preview).toContain(' one\n-two\n+2\n');
  await desk.approve(edit);

  const stale = await desk.start('edit_file', { path: 'a.txt', old_string: 'two', new_string: '2' });
  expect((await shown(stale))?.preview).toContain('would fail: old_string is not in a.txt');
  await desk.approve(stale);
});

test('a rewrite too large to compare still reaches its approver', async () => {
  const desk = await openCodingDesk({ interruptOn: { write_file: true } });
  await desk.sh('seq 1 50000 > big');
  const content = Array.from({ length: 50_000 }, (_, line) => `${(line * 7_919) % 50_000}\n`).join('');
  const run = await desk.start('write_file', { path: 'big', content });
  expect((await desk.client.getRequest(run)).tools[0]?.preview?.slice(0, 100)).toContain('too many lines change');
});

test("a user's sandbox gets the workspace at its own directory, and a throw drops its changes", async () => {
  const sandbox: Sandbox = {
    description: 'Shouts.',
    directory: '/workspace/',
    async run({ command, workspace, timeoutSeconds }) {
      workspace.write(
        command,
        Buffer.from(
          Buffer.from((await workspace.read('a'))!)
            .toString()
            .toUpperCase(),
        ),
      );
      if (command === 'lost') throw new Error('The container died');
      return { stdout: `${timeoutSeconds}`, stderr: 'careful', exitCode: 2 };
    },
  };
  const desk = await openCodingDesk({ sandbox });
  await desk.write('/workspace/a', 'hi');
  expect(await desk.write('/tmp/a', 'hi')).toContain('outside the workspace; expected a path under /workspace');
  expect(await desk.sh('b', 60_000)).toBe('300\n[stderr]\ncareful\n[exit code 2]');
  expect(await desk.sh('lost')).toContain('The container died');
  expect(await desk.paths()).toEqual(['a', 'b']);
  expect(await desk.stored('b')).toBe('HI');

  const usesOf = (options = {}) => (createDeepAgent(options).tools!.at(-1) as Tool).uses;
  expect(usesOf({ sandbox })).toEqual({ workspace: 'execute' });
  expect(usesOf()).toEqual({ workspace: 'execute', sandbox: true });
});

test('mistakes in the options are named', () => {
  const ls = defineTool({ name: 'ls', description: '', parameters: z.object({}), execute: () => '' });
  expect(() => createDeepAgent({ tools: [ls] })).toThrow('two tools named "ls"');
  expect(() => createDeepAgent({ interrupt_on: {} } as any)).toThrow('"interrupt_on"');
  expect(() => createDeepAgent({ sandbox: true } as any)).toThrow('expected { description, run(request) }');
});
