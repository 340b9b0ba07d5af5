/* Compares a local log of a thousand rows with one of a million. docs/audit.md has the method and the figures. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { LogQuery } from '../lib/client/log.js';
import { type Local, startLocal } from '../lib/local/index.js';
import { Database } from '../lib/local/stores/database.js';
import { SqliteLog } from '../lib/local/stores/log-store.js';
import { testClock } from '../lib/testing/index.js';

const ROOT = join(import.meta.dirname, '..');
const AUDITOR = 'audit@example.com';
const START_MS = Date.UTC(2026, 0, 1);
const SIZES = [1_000, 1_000_000];
const PAGE_ROWS = 100;
const READS = 50;

/** One row a second. Tools, statuses and deciders take turns, so that each filter fills a page of the small log too. */
function fill(folder: string, rows: number): void {
  const database = new Database(folder, 'normal');
  new SqliteLog(database, testClock());
  database.write('PRAGMA cache_size = -200000');
  database.transaction(() => {
    database.write(`WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${rows - 1}),
      calls AS (SELECT n, printf('%014d_000000002_000_s%07d', ${START_MS} + n * 1000, n) AS id, printf('s%07d', n) AS session,
        'tool' || (n % 4) AS name, iif(n % 5 = 0, 'denied', 'ok') AS status FROM numbers)
      INSERT INTO log SELECT id, session, name, status, 5, json_object('version', 5, 'requester', json_object('id', 'local'),
        'row', json_object('id', id, 'at', strftime('%Y-%m-%dT%H:%M:%fZ', ${START_MS / 1000} + n, 'unixepoch'),
          'session_id', session, 'run_id', 'run_1_' || session, 'kind', 'agent', 'agent', 'support', 'requester', 'local',
          'user_id', 'local', 'name', name, 'args', json_object('order', 'A' || n, 'dollars', n % 500), 'gate', 'ask',
          'status', status, 'approvers', json_array('finance'), 'decided_by', json_array('p' || (n % 8) || '@example.com'),
          'journal_hash', printf('%064d', n), 'journal_seq', 5)) FROM calls`);
    database.write("INSERT INTO log_deciders SELECT id, 'p' || (substr(session, 2) % 8) || '@example.com' FROM log");
  });
  database.close();
}

/** Each filter, and how many rows its first page must hold. */
function filtersFor(rows: number): [name: string, query: LogQuery, found: number][] {
  return [
    ['tool', { tool: 'tool1' }, PAGE_ROWS],
    ['status', { status: 'denied' }, PAGE_ROWS],
    ['decider', { decidedBy: 'p3@example.com' }, PAGE_ROWS],
    ['time', { since: new Date(START_MS + rows * 500) }, PAGE_ROWS],
    ['a tool with no rows', { tool: 'absent' }, 0],
    ['a common tool with a status that has no rows', { tool: 'tool1', status: 'expired' }, 0],
    ['a common status with a tool that has no rows', { tool: 'absent', status: 'ok' }, 0],
    ['a common tool and a common decider that never meet', { tool: 'tool0', decidedBy: 'p3@example.com' }, 0],
  ];
}

/** The fastest of many reads, which is the one least disturbed by other work on the machine. */
async function firstPageMs(local: Local, query: LogQuery, found: number): Promise<number> {
  const times: number[] = [];
  const stopAt = performance.now() + 5_000;
  while (times.length < READS && (times.length < 3 || performance.now() < stopAt)) {
    const began = performance.now();
    const { calls } = await local.clientFor(AUDITOR).logPage({ ...query, limit: PAGE_ROWS });
    times.push(performance.now() - began);
    assert.equal(calls.length, found);
  }
  return Math.min(...times);
}

/** It prints `VmHWM` among the rest. `maxRSS` would not do: Linux starts it at the size of the parent process. */
const REPORT_PEAK =
  'data:text/javascript,import fs from "node:fs";process.on("exit",()=>console.error(fs.readFileSync("/proc/self/status","utf8")))';

/** The peak resident memory of `countersign log` while it exports the first `rows` rows. */
async function exportPeakMb(url: string, rows: number): Promise<number> {
  const until = new Date(START_MS + rows * 1000).toISOString();
  const flags = ['--format', 'jsonl', '--until', until, '--url', url, '--user', AUDITOR];
  const child = spawn(process.execPath, ['--import', 'tsx', '--import', REPORT_PEAK, 'bin/cli.ts', 'log', ...flags], {
    cwd: ROOT,
  });
  let [lines, errors] = [0, ''];
  child.stdout.on('data', (chunk: Buffer) => {
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
  });
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  assert.deepEqual([(await once(child, 'close'))[0], lines], [0, rows], errors);
  return Number(/VmHWM:\s+(\d+)/.exec(errors)?.[1]) / 1024;
}

mkdirSync(join(ROOT, '.cache'), { recursive: true });
const scratch = mkdtempSync(join(ROOT, '.cache', 'log-bench-'));
const logs: Local[] = [];
try {
  for (const rows of SIZES) {
    const [data, before] = [join(scratch, String(rows)), process.cpuUsage()];
    fill(data, rows);
    const { user, system } = process.cpuUsage(before);
    console.log(`Filled ${rows} rows in ${((user + system) / 1e6).toFixed(1)} s of CPU`);
    logs.push(await startLocal({ data, auditors: [AUDITOR], port: 0 }));
  }
  const times: Record<string, number[]> = {};
  // The first round only warms the compiler, which would otherwise favour the log that is read second.
  for (let round = 0; round < 2; round++) {
    for (const [index, local] of logs.entries()) {
      for (const [name, query, found] of filtersFor(SIZES[index] ?? 0)) {
        times[name] ??= [];
        times[name][index] = await firstPageMs(local, query, found);
      }
    }
  }
  for (const [name, [small = 0, large = 0]] of Object.entries(times)) {
    console.log(
      `First page by ${name}: ${small.toFixed(2)} ms, ${large.toFixed(2)} ms, ${(large / small).toFixed(2)}×`,
    );
  }
  for (const rows of [1_000, 100_000, 1_000_000]) {
    console.log(`Export of ${rows} rows: peak ${(await exportPeakMb(logs[1]?.url ?? '', rows)).toFixed(0)} MB`);
  }
} finally {
  for (const local of logs) await local.close();
  rmSync(scratch, { recursive: true, force: true });
}
