import assert from 'node:assert/strict';
import { duration, median, timed } from '../support/numbers.mjs';
import { repeat, startServer } from '../support/server.mjs';

const SETTLED = 10_000;
const OPEN = 100;
const READS = 100;

export async function measure() {
  const first = await startServer();
  // The open requests lie scattered among the settled ones.
  await repeat(SETTLED + OPEN, 8, async (index) => {
    const run = await first.pause();
    if (index % (SETTLED / OPEN + 1) !== 0) await first.approve(run);
  });
  await first.kill();

  const server = await startServer(first.folder);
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
