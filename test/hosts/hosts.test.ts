import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { test } from 'vitest';
import { bundledCommand } from '../cli/hook-harness.js';

/** With only loopback, an agent reaches nothing but the stub model and local mode. No process outlives the scenario. */
const NAMESPACES = ['--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child'];
const IN_NAMESPACE = [...NAMESPACES, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

test.concurrent.for(['claude', 'codex', 'gemini'])(
  '%s runs what was approved, as it was approved, and nothing else',
  async (host, { expect, onTestFinished }) => {
    const home = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-host-')));
    onTestFinished(() => rmSync(home, { recursive: true, force: true }));
    const dist = dirname(dirname(await bundledCommand()));
    const scenario = [process.execPath, join(import.meta.dirname, 'scenario.mjs'), host, dist, home];
    await promisify(execFile)('unshare', [...IN_NAMESPACE, ...scenario]);
    const { code, stderr, files, told, previews, rows, open } = JSON.parse(
      readFileSync(join(home, 'result.json'), 'utf8'),
    );

    expect(code, stderr).toBe(0);
    // Claude Code alone runs with its own prompts on. Nobody answers them, so it refuses what the rule lets through.
    const isPrompted = host === 'claude';
    expect(files).toEqual({ slow: 'ran\n', edited: 'ran\n', notes: 'edited\n', ...(!isPrompted && { free: 'ran\n' }) });
    expect(told[1]).toContain('Not on a Friday');
    expect(told[3].includes('needs approval')).toBe(isPrompted);
    expect(told[7]).toContain('No decision came within 10 seconds');
    expect(told[8]).toContain('The Countersign hook failed');
    expect(previews[0]).toBe(`# in ${join(home, 'work')}\necho ran >> slow`);
    expect(previews[4]).toContain('\n-one\n+proposed\n');
    expect(rows.slice(0, 6).map(({ status }) => status)).toEqual([
      'ok',
      'denied',
      'ok',
      isPrompted ? 'unreported' : 'ok',
      'ok',
      'ok',
    ]);
    expect(open).toEqual([]);
  },
);
