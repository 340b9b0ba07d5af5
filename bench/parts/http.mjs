import { duration, median, percentile, size, timed } from '../support/numbers.mjs';
import { repeat, startServer } from '../support/server.mjs';

const CYCLES = 500;

export async function measure() {
  const server = await startServer();
  const ms = await repeat(CYCLES, 1, () => timed(() => server.cycle()));
  const peakBytes = server.peakBytes();
  await server.kill();
  return { ms: median(ms), p99: percentile(ms, 0.99), peakBytes };
}

export const table = ({ ms, p99, peakBytes }) => [
  [`Median of ${CYCLES}`, 'p99', 'Peak memory'],
  [duration(ms), duration(p99), size(peakBytes)],
];

export const targets = ({ ms, peakBytes }) => [
  { what: 'Approval cycle over HTTP, median', value: ms, most: 50, unit: duration },
  { what: 'Approval cycle over HTTP, memory', value: peakBytes, most: 200e6, unit: size },
];
