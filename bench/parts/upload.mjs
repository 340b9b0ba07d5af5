import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { duration, size, timed } from '../support/numbers.mjs';
import { startServer } from '../support/server.mjs';

export async function measure() {
  const server = await startServer();
  const content = randomBytes(50 * 1024 * 1024);
  const beforeBytes = server.peakBytes();
  const ms = await timed(() => server.customer.uploadArtifact('files', 'large.bin', content));
  const peakBytes = server.peakBytes();
  assert.ok(content.equals((await server.customer.downloadArtifact('files', 'large.bin')).bytes));
  await server.kill();
  return { ms, beforeBytes, peakBytes };
}

export const table = ({ ms, beforeBytes, peakBytes }) => [
  ['Time', 'Peak memory before', 'Peak memory after'],
  [duration(ms), size(beforeBytes), size(peakBytes)],
];

export const targets = ({ peakBytes }) => [
  { what: '50 MiB upload, memory', value: peakBytes, most: 400e6, unit: size },
];
