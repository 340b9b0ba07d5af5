import { spawn } from 'node:child_process';
import { beforeEach, expect, test, vi } from 'vitest';
import { openCodingDesk } from './desk.js';
import { runInSandbox, workspaceOf } from './sandbox.js';

vi.mock('node:child_process', { spy: true });
beforeEach(() => void vi.mocked(spawn).mockClear());

const started = () => vi.mocked(spawn).mock.results.map(({ value }) => value);
const alive = () => started().filter((child) => child.exitCode === null && child.signalCode === null);

test('closing local mode ends a running command', async () => {
  const desk = await openCodingDesk();
  const run = desk.sh('sleep 200', 300).catch(() => {});
  await expect.poll(alive, { timeout: 30_000 }).toHaveLength(1);
  await desk.close();
  await expect.poll(alive, { timeout: 30_000 }).toEqual([]);
  await run;
});

test('four commands run at once, and the others wait their turn or leave', async () => {
  const sleepers = Array.from({ length: 5 }, () => new AbortController());
  const ends = sleepers.map(({ signal }) => runInSandbox(workspaceOf(), 'sleep 200', signal).catch(() => 'stopped'));
  const last = runInSandbox(workspaceOf(), 'echo last');
  expect(started()).toHaveLength(4);

  sleepers[4]!.abort();
  expect(await ends[4]).toBe('stopped');
  expect(started()).toHaveLength(4);

  sleepers[0]!.abort();
  expect(await last).toMatchObject({ stdout: 'last\n' });
  expect(started()).toHaveLength(5);

  for (const sleeper of sleepers) sleeper.abort();
  await Promise.all(ends);
  expect(alive()).toEqual([]);
});
