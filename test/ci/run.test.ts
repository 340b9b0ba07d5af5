import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

const CHECKOUT = join(import.meta.dirname, '../..');

const bash = (...args: string[]) => spawnSync('bash', args, { cwd: CHECKOUT, encoding: 'utf8' });

/** Runs .ci/run in a folder of its own, where commands are listed and not run. The checks end with `checksStatus`. */
function dryRun({ hasRecordings = false, checksStatus = 0 }) {
  const parent = mkdtempSync(join(tmpdir(), 'ci-'));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  if (hasRecordings) mkdirSync(join(parent, 'shared/recorded-replies'), { recursive: true });
  cpSync(join(CHECKOUT, '.ci/run'), join(parent, 'clone/.ci/run'));
  const lister = `printf '%s\\n' "$@"; [ "$1" = 'npm ci' ] || exit ${checksStatus}`;
  writeFileSync(join(parent, 'clone/.ci/side-by-side'), lister);
  const { status, stdout } = bash(join(parent, 'clone/.ci/run'));
  return { status, lines: stdout.split('\n') };
}

test('CI runs every suite in package.json except the live one', () => {
  const { scripts } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
  const suites = Object.keys(scripts).filter((name) => /^(test|simulate)\b/.test(name));
  const ran = dryRun({ hasRecordings: true }).lines.map((line) => /^npm (?:run )?(\S+)/.exec(line)?.[1]);
  expect(suites.filter((name) => !ran.includes(name))).toEqual(['test:live']);
});

test.each([0, 1])(
  'without the recordings CI says what it left out, and ends with the status %i of its checks',
  (end) => {
    const { status, lines } = dryRun({ checksStatus: end });
    expect(status).toBe(end);
    expect(lines.filter((line) => line.includes('test:recordings'))).toEqual([expect.stringMatching(/^Left out: /)]);
  },
);

test('commands that run side by side keep their output apart, and one failure fails them all', () => {
  const slowly = 'echo one; sleep 0.2; echo two >&2';
  const { status, stdout } = bash('.ci/side-by-side', slowly, 'echo broken; exit 255', 'kill -9 $$', 'echo last');
  expect(status).toBe(1);
  expect(stdout).toContain('\none\ntwo\n');
  expect(stdout).toContain('\nbroken\n');
  const verdicts = stdout.trim().split('\n').slice(-4);
  expect(verdicts.map((line) => line.split(' ')[0])).toEqual(['passed', 'FAILED', 'FAILED', 'passed']);
  expect(bash('.ci/side-by-side', 'true', 'true').status).toBe(0);
});
