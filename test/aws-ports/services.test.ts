import { expect, test } from 'vitest';
import { runErrorOf } from '../../lib/aws/caught.js';
import { StepFunctionsScheduler } from '../../lib/aws/ports/scheduler.js';
import { topicChannel } from '../../lib/aws/ports/topics.js';
import { readBatch } from '../../lib/aws/relay/stream-reader.js';
import { fakeClient, serviceError } from './support.js';

const MACHINE = 'arn:aws:states:us-east-1:123456789012:stateMachine:Support';

function refusing(name) {
  return new StepFunctionsScheduler(
    MACHINE,
    fakeClient(() => Promise.reject(serviceError(name))),
  );
}

test("the longest run id gives an execution's name that fits, and its status is asked under that name", async () => {
  const client = fakeClient(() => ({ status: 'ABORTED' }));
  const scheduler = new StepFunctionsScheduler(MACHINE, client);
  const runId = `run_1_${'s'.repeat(128)}`;
  await scheduler.start({ runId, hops: 0, next: 'model' });
  expect(await scheduler.status(runId)).toBe('ended');
  const [{ name }, { executionArn }] = client.sent;
  expect(name).toMatch(/^\w{1,80}$/);
  expect(executionArn).toBe(`arn:aws:states:us-east-1:123456789012:execution:Support:${name}`);
});

test('a second start and a closed token are no errors, and a throttle is', async () => {
  await refusing('ExecutionAlreadyExists').start({ runId: 'run_1_s' });
  for (const name of ['TaskTimedOut', 'InvalidToken', 'TaskDoesNotExist']) await refusing(name).resume('token');
  expect(await refusing('ExecutionDoesNotExist').status('run_1_s')).toBe('missing');
  await expect(refusing('ThrottlingException').resume('token')).rejects.toThrow();
  await expect(refusing('ThrottlingException').start({ runId: 'run_1_s' })).rejects.toThrow();
});

test('an announcement too long for SNS is sent without its arguments, and says so', async () => {
  const client = fakeClient(() => ({}));
  const announce = (note) =>
    topicChannel(client, 'topic').send('msg_1', {
      type: 'approval.requested',
      data: { request_id: 'req_3_s', tools: [{ id: 'call_2_0', name: 'refund', args: { note } }] },
    });
  await announce('short');
  await announce('€'.repeat(100_000));
  expect(client.sent.map(({ Message }) => JSON.parse(Message).data)).toEqual([
    { request_id: 'req_3_s', tools: [{ id: 'call_2_0', name: 'refund', args: { note: 'short' } }] },
    { request_id: 'req_3_s', tools: [{ id: 'call_2_0', name: 'refund' }], abridged: true },
  ]);
});

test.each([
  ['DefinitionError', 'invalid_definition', /^thrown text$/],
  ['AccessDeniedException', 'step_failed', /^A step kept failing with AccessDeniedException; the stack's logs/],
  ['constructor', 'step_failed', /^A step kept failing/],
  ['Sandbox.Timedout', 'step_failed', /raise its function's timeout$/],
])("a caught %s reaches the run's owner as %s", (name, code, message) => {
  const Cause = JSON.stringify({ errorMessage: 'thrown text', trace: ['at /var/task'] });
  expect(runErrorOf({ error: { Error: name, Cause } })).toEqual({ code, message: expect.stringMatching(message) });
});

test('a failed batch is read again across empty pages, up to its last record and no further', async () => {
  const at = (n) => ({ dynamodb: { SequenceNumber: `${10n ** 25n + BigInt(n)}` } });
  const pages = [[at(1)], [], [at(2), at(3)]];
  const client = fakeClient(({ ShardIterator }) =>
    ShardIterator ? { Records: pages.shift(), NextShardIterator: 'next' } : { ShardIterator: 'first' },
  );
  const batch = {
    startSequenceNumber: at(1).dynamodb.SequenceNumber,
    endSequenceNumber: at(2).dynamodb.SequenceNumber,
  };
  expect(await readBatch(batch, client)).toEqual([at(1), at(2)]);
  await expect(readBatch(batch, client)).rejects.toThrow('did not reach');
});
