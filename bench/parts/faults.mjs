import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONTESTANTS, startContestant } from '../support/processes.mjs';
import { newFolder } from '../support/workspace.mjs';

const TRIALS = 5;
const NAMES = ['full', 'langgraph', 'agents'];

export const needsPeers = true;
export const page = 'docs/comparison.md';

async function approveTwiceAtOnce(name, setting) {
  const worker = await startContestant(name, setting);
  const handle = await worker.call('pause');
  await Promise.all([worker.call('approve', handle), worker.call('approve', handle)]);
  await worker.stop();
}

async function approveAgainAfterCrash(name, setting) {
  const doomed = await startContestant(name, { ...setting, diesAfterPaying: true });
  const handle = await doomed.call('pause');
  await assert.rejects(doomed.call('approve', handle), /SIGKILL/);
  const next = await startContestant(name, setting);
  await next.call('approve', handle);
  await next.stop();
}

/** How many trials paid more than once. A trial that never paid has no file, and fails. */
async function trials(name, story) {
  let repeated = 0;
  for (let trial = 0; trial < TRIALS; trial++) {
    const payments = join(newFolder(), 'payments');
    await story(name, { folder: newFolder(), payments });
    if (readFileSync(payments, 'utf8').trimEnd().split('\n').length > 1) repeated += 1;
  }
  return repeated;
}

export async function measure() {
  const result = {};
  for (const name of NAMES) {
    result[name] = { race: await trials(name, approveTwiceAtOnce), crash: await trials(name, approveAgainAfterCrash) };
  }
  return result;
}

export function table(result) {
  const row = (story) => NAMES.map((name) => `${result[name][story]} of ${TRIALS}`);
  return [
    ['Trials that paid twice', ...NAMES.map((name) => CONTESTANTS[name].label)],
    ['The same approval arrives twice at once', ...row('race')],
    ['`kill -9` just after paying, a restart, and the approval is sent again', ...row('crash')],
  ];
}
