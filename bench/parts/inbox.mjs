import assert from 'node:assert/strict';
import { join } from 'node:path';
import { duration, median, timed } from '../support/numbers.mjs';
import { startWorker } from '../support/processes.mjs';
import { repeat, startServer } from '../support/server.mjs';
import { BUILT, newFolder } from '../support/workspace.mjs';

const SETTLED = 10_000;
const OPEN = 100;
const READS = 100;

export async function measure() {
  const folder = newFolder();
  const filler = startWorker(join(BUILT, 'bench/ours/fill-inbox.mjs'));
  await filler.call('fill', join(folder, '.countersign'), SETTLED, OPEN);
  await filler.stop();

  const server = await startServer(folder);
  let page;
  const read = async () => {
    page = await server.approver.approvalsPage();
  };
  const ms = await repeat(READS, 1, () => timed(read));
  assert.equal((await server.approver.approvals()).length, OPEN);
  await server.kill();
  return { entries: page.approvals.length, firstMs: ms[0], ms: median(ms) };
}

export const table = ({ entries, firstMs, ms }) => [
  ['Requests on the page', 'First read after a restart', `Median of ${READS}`],
  [`${entries}`, duration(firstMs), duration(ms)],
];

export const targets = ({ ms }) => [{ what: "The inbox's first page, median", value: ms, most: 50, unit: duration }];
