/* Runs in a contestant's own process, and puts each of them through the same motions. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { timed } from './numbers.mjs';
import { ANSWER, pageOf } from './workload.mjs';

const PAYMENT_MS = 50;

let contestant;
let settings;
let calls = 0;

/** With a `payments` file, a payment takes a moment and leaves a line there that outlives the process. */
async function pay() {
  calls += 1;
  if (settings.payments) {
    appendFileSync(settings.payments, 'paid\n');
    if (settings.diesAfterPaying) process.kill(process.pid, 'SIGKILL');
    await sleep(PAYMENT_MS);
  }
  return 'Paid.';
}

async function readPage({ page }) {
  calls += 1;
  return pageOf(page);
}

export async function open(options) {
  settings = options;
  contestant = await (await import(pathToFileURL(options.module))).open({ ...options, pay, readPage });
}

export const pause = () => contestant.pause(randomUUID());
export const approve = (handle) => contestant.approve(handle);
export const close = async () => void (await contestant.close());

export async function cycles(count) {
  const times = [];
  calls = 0;
  for (let done = 0; done < count; done++) {
    times.push(await timed(async () => assert.equal(await approve(await pause()), ANSWER)));
  }
  assert.equal(calls, count);
  return times;
}

export async function longRun() {
  calls = 0;
  const ms = await timed(async () => assert.equal(await contestant.complete(randomUUID()), ANSWER));
  assert.equal(calls, settings.steps);
  return { ms, counts: contestant.counts };
}
