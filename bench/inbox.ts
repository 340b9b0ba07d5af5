/*
 * Loads and refreshes an inbox of 1,000 open requests in local mode, and counts the reads of the store. On AWS each of
 * those is one DynamoDB request. docs/inbox.md has the method.
 */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SqliteJournal } from '../lib/local/stores/journal.js';
import { SqliteRecords } from '../lib/local/stores/records.js';
import { CFO, openCompany } from '../test/inbox/company.js';

const REQUESTS = 1_000;
const ROUNDS = 5;
/** Each read is delayed by this much, to stand in for a network. */
const DELAY_MS = 10;

let reads = 0;
let delayMs = 0;
for (const [store, method] of [
  [SqliteJournal, 'read'],
  [SqliteRecords, 'list'],
] as any) {
  const original = store.prototype[method];
  store.prototype[method] = async function (...query: unknown[]) {
    reads += 1;
    if (delayMs) await sleep(delayMs);
    return original.apply(this, query);
  };
}

const data = mkdtempSync(join(tmpdir(), 'countersign-bench-'));
let company = await openCompany({ data });
let cookie = '';
const send = (path: string, init: RequestInit = {}) =>
  company.local.fetch(path, { ...init, redirect: 'manual', headers: { cookie, ...init.headers } });

async function signIn() {
  const keep = (reply: Response) => {
    cookie = reply.headers
      .getSetCookie()
      .map((line) => line.split(';')[0])
      .join('; ');
  };
  keep(await send('/inbox/sign-in', { method: 'POST', body: new URLSearchParams({ email: CFO }) }));
  keep(await send((await company.local.outbox()).at(-1)!.link, { method: 'POST', body: new URLSearchParams() }));
}

const results = new Map<string, { reads: number; bytes: number; times: number[][] }>();

async function measure(name: string, path: string, expected: string | 304, headers?: Record<string, string>) {
  reads = 0;
  const [start, usage] = [performance.now(), process.cpuUsage()];
  const reply = await send(path, { headers });
  const text = await reply.text();
  const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(usage)];
  if (expected === 304 ? reply.status !== 304 : !text.includes(expected)) throw new Error(`${name}: wrong reply`);
  const { times = [[], []] } = results.get(name) ?? {};
  times[0]!.push((user + system) / 1000);
  times[1]!.push(ms);
  // One more read finds the session.
  results.set(name, { reads: reads + 1, bytes: Buffer.byteLength(text), times });
  return text;
}

try {
  for (let n = 0; n < REQUESTS; n += 1) await company.refund(`ORDER-${n}-X`, 30 + (n % 400));
  await signIn();
  for (let round = 0; round < ROUNDS; round += 1) {
    delayMs = 0;
    await company.local.close();
    company = await openCompany({ data });
    // A start resumes every paused run, which is no part of a load.
    for (let before = -1; before !== reads; await sleep(300)) before = reads;
    delayMs = DELAY_MS;
    await measure('First load in a new process', '/inbox', '1,000 calls');
    const page = await measure('A later load', '/inbox?page=40', 'Page 40 of 40');
    await measure('A search with one match', '/inbox?q=order-999-x', '1 of 1,000 calls');
    const version = /data-version="([^"]+)"/.exec(page)![1];
    await measure('A refresh with no news', '/inbox', 304, { 'if-none-match': `"${version}"` });
  }
} finally {
  await company.local.close();
  rmSync(data, { recursive: true, force: true });
}

const median = (times: number[]) => Math.round(times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)]!);
console.log('| Request | Reads | Reply | CPU time | Elapsed |\n|---|--:|--:|--:|--:|');
for (const [name, { reads: count, bytes, times }] of results) {
  const cells = [
    name,
    count.toLocaleString('en-US'),
    `${Math.round(bytes / 1000)} kB`,
    ...times.map((each) => `${median(each)} ms`),
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
