import { expect, test } from 'vitest';
import { runInSandbox, workspaceOf } from './sandbox.js';

test.for([
  `python3 -c "text = open('f').read(); open('f', 'w').write(text + text[:1750000])"`,
  `python3 -c "import os; os.write(os.open('f', os.O_WRONLY | os.O_TRUNC), bytes(8750000))"; true`,
])('%s names the limit, and leaves the file as it was', async (command) => {
  const workspace = workspaceOf({ f: 'x'.repeat(7_000_000) });
  const before = workspace.list();
  await expect(runInSandbox(workspace, command)).rejects.toThrow(/No file was changed.*over 8 MiB/s);
  expect(workspace.list()).toEqual(before);
});

test('JavaScript that uses up its steps leaves the file as it was', async () => {
  const workspace = workspaceOf({ f: 'kept' });
  await expect(runInSandbox(workspace, 'node -e "for (;;);" > f')).rejects.toThrow('100 million steps');
  expect(workspace.stat('f')?.size).toBe(4);
});

test('Python does not take a file over the limit for a missing one, and writes one at the limit', async () => {
  const workspace = workspaceOf({ log: 'x'.repeat(9_000_000) });
  const script = `open('full', 'wb').write(bytes(8 * 2 ** 20)); open('log', 'a').write('more')`;
  expect(await runInSandbox(workspace, `python3 -c "${script}"`)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('over 8 MiB'),
  });
  expect(workspace.list().map(({ size }) => size)).toEqual([8 * 2 ** 20, 9_000_000]);
});
