import { createClient } from 'countersign-cdk';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../scenarios/stage.js';
import { APPROVER, PROMPT, startExampleStack } from './cycle.js';
import { signedAs } from './harness/gateway.js';
import { approveOnPage, FEW_FUNCTIONS, openGates, startWaiter, untilAnswered, WAITERS } from './waiters.js';

let cloud: Awaited<ReturnType<typeof startExampleStack>>;

beforeAll(async () => {
  cloud = await startExampleStack();
  cloud.lambdas.concurrency = FEW_FUNCTIONS;
});

afterAll(() => cloud?.close());

test('with ten functions in the account, 100 waiters leave room for the approval page and get their answers', async () => {
  // More than there are functions, so callers who were held until their gates had paused would keep them from pausing.
  const runs = await openGates(cloud, 12);
  await eventually(async () => expect(await cloud.mails()).toHaveLength(runs.length));
  const ways = Object.values(WAITERS);
  const waiters = Array.from({ length: 100 }, (_, n) =>
    startWaiter(cloud, createClient, ways[n % ways.length]!, runs[n % runs.length]!),
  );
  await untilAnswered(waiters, 2);
  expect(cloud.lambdas.throttled).toContain('Api');

  // A poll reads the journal once and answers, and the next comes no sooner than six seconds later.
  for (const { invocations } of waiters) {
    const polls = invocations().filter(({ event, output }) => output && !event.includes('/stream"'));
    const times = polls.map(({ event }) => JSON.parse(event).requestContext.timeEpoch);
    for (const poll of polls) expect(cloud.calls.filter(({ invocation }) => invocation === poll)).toHaveLength(1);
    for (const [n, time] of times.slice(1).entries()) expect(time - times[n]).toBeGreaterThan(5_900);
  }

  const [first, ...others] = runs;
  await approveOnPage(cloud, first);
  await Promise.all(others.map((run) => cloud.clientFor(APPROVER).decide(run, [{ approved: true }])));
  for (const { answer } of waiters) {
    expect((await answer).ended).toMatchObject({ status: 'complete', output: { approved: true } });
  }
  await cloud.settle();
  expect(await cloud.triggers.deadLetters()).toEqual([]);
}, 600_000);

test.each(['until=end', 'until=result', 'after=REQUEST'])(
  'a caller that knows nothing of pacing is not held through a pause by %s either',
  async (query) => {
    const [run]: any[] = await openGates(cloud, 1);
    await cloud.settle();
    const before = cloud.calls.length;
    const url = `${cloud.url}/agent/runs/${run.run_id}?wait=20&${query.replace('REQUEST', run.request_id)}`;
    const reply = await fetch(url, { headers: signedAs('script') });
    expect([reply.status, reply.headers.get('retry-after')]).toEqual([200, '6']);
    expect(cloud.calls.slice(before).filter(({ by }) => by === 'Api')).toHaveLength(1);
  },
);

test("a paced caller is not held for an agent's model, and any other is", async () => {
  async function start(query: string) {
    await cloud.settle();
    const before = cloud.calls.length;
    const init = { method: 'POST', headers: signedAs('script'), body: JSON.stringify({ prompt: PROMPT }) };
    const reply = await fetch(`${cloud.url}/agent/run${query}`, init);
    const reads = cloud.calls.slice(before).filter(({ by, operation }) => by === 'Api' && operation.endsWith('Query'));
    return { status: (await reply.json()).status, pace: reply.headers.get('retry-after'), reads: reads.length };
  }
  // One read is of the session, and the other of the new run.
  expect(await start('?paced=true')).toEqual({ status: 'running', pace: '1', reads: 2 });
  expect(await start('')).toMatchObject({ status: 'pending_approval', pace: '6' });
});

test('a step that Lambda throttles is tried again by the state machine', async () => {
  const [run] = await openGates(cloud, 1);
  await cloud.settle();
  const wakeUp = async ({ operation }: { operation: string }) => {
    if (operation === 'states:SendTaskSuccess') cloud.lambdas.concurrency = 0;
    return undefined;
  };
  cloud.interceptors.add(wakeUp);
  await cloud.clientFor(APPROVER).sendDecisions(run!, [{ approved: true }]);
  cloud.interceptors.delete(wakeUp);
  await eventually(async () =>
    expect(JSON.stringify(await cloud.history(run!.run_id))).toContain('Lambda.TooManyRequestsException'),
  );
  cloud.lambdas.concurrency = FEW_FUNCTIONS;
  expect(await cloud.clientFor('script').waitForGate(run!)).toMatchObject({ approved: true });
});
