import { beforeAll, expect, test } from 'vitest';
import { measureCycle, startExampleStack } from './cycle.js';

let cycle: Awaited<ReturnType<typeof measureCycle>>;

beforeAll(async () => {
  const cloud = await startExampleStack();
  try {
    // The first cycle also fetches secrets.
    await measureCycle(cloud);
    cycle = await measureCycle(cloud);
  } finally {
    await cloud.close();
  }
});

test('one approval cycle uses what docs/cost.md prices', () => {
  expect(cycle.states.join(' ')).toBe('Begin Tools Route AwaitApproval Resume Model Route Done');
  expect(cycle.counts).toEqual({
    transitions: 10,
    apiRequests: 2,
    invocations: { Api: 2, Control: 1, Model: 2, Relay: 4, Tools: 2 },
    writeUnits: 15,
    readUnits: 18,
    publishes: 4,
    mails: 1,
    objectRequests: 0,
    queueRequests: 0,
    traces: 0,
  });
});

test('a pause is one task that waits a whole day, so nothing runs or is charged meanwhile', () => {
  expect(cycle.wait.resource).toBe('invoke.waitForTaskToken');
  expect(cycle.wait.timeoutInSeconds).toBeGreaterThan(86_000);
});
