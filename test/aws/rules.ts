import { beforeAll, expect, test } from 'vitest';
import { LIMITS } from '../../lib/core/base/limits.js';
import { CFO, call, converse, eventually } from '../scenarios/stage.js';
import { type Call, itemBytes } from './harness/calls.js';
import { lintTemplate } from './harness/moto.js';
import type { AwsStage } from './stage.js';

const KIB = 1024;
const HISTORY_EVENTS = 25_000;

const bytesOf = (text = '') => Buffer.byteLength(text);

/** Also fails on an empty list, which would pass any limit. */
function expectAtMost(sizes: number[], limit: number) {
  expect(sizes).not.toEqual([]);
  expect(sizes.filter((size) => size > limit)).toEqual([]);
}

/** What AWS enforces and moto does not, checked over everything that the stack has done. */
export function serviceRules(stage: AwsStage) {
  const made = (operation: string) => stage.cloud.calls.filter((each) => each.operation === operation);
  const invocations = () => stage.cloud.lambdas.invocations;

  beforeAll(() => stage.cloud.settle());

  test("every call was allowed by its caller's role in the template", () => {
    const { calls, refusedCalls } = stage.cloud;
    expect(refusedCalls()).toEqual([]);
    expect([...new Set(calls.map(({ operation }) => operation))]).toEqual(
      expect.arrayContaining([
        ...['GetItem', 'Query', 'PutItem', 'DeleteItem', 'GetRecords'].map((name) => `dynamodb:${name}`),
        ...['GetObject', 'PutObject', 'ListBucket', 'DeleteObjects'].map((name) => `s3:${name}`),
        ...['states:StartExecution', 'states:SendTaskSuccess', 'sns:Publish', 'sqs:SendMessage'],
        ...['lambda:InvokeFunction', 'secretsmanager:GetSecretValue'],
      ]),
    );
  });

  test.each<[string, string, (call: Call) => boolean]>([
    ['Tools', 'read a task token', ({ input }) => input.ExpressionAttributeValues?.[':pk'].S.startsWith('wait/')],
    ['Tools', 'wake a run', ({ operation }) => operation === 'states:SendTaskSuccess'],
    ['Tools', 'read the link key', ({ input }) => input.SecretId?.includes('LinkKey')],
    ['Tools', "read the model's key", ({ input }) => input.SecretId === 'model-key'],
    ['Tools', 'delete an event', ({ input }) => input.Key?.pk.S.startsWith('journal/')],
    ['Model', 'write shared state', ({ input }) => input.Item?.pk.S.startsWith('state/')],
    ['Relay', 'list staged uploads', ({ input }) => input.prefix?.startsWith('uploads/')],
    ['Api', 'announce an event', ({ operation, input }) => operation === 'sns:Publish' && !input.Subject],
    ['Tools', 'send mail', ({ input }) => input.Subject],
  ])("the same check refuses %s another function's call to %s", (by, _, isWanted) => {
    const { calls, refusedCalls } = stage.cloud;
    expect(refusedCalls([{ ...calls.find(isWanted)!, by }])).toHaveLength(1);
  });

  test('every function ran on Node 24, which is the runtime in the template', () => {
    const answered = invocations().filter(({ nodeVersion }) => nodeVersion);
    const seen = answered.map(({ fn, nodeVersion }) => `${fn.id}: ${fn.runtime} on ${nodeVersion!.split('.')[0]}`);
    expect(new Set(seen)).toEqual(new Set(stage.cloud.stack.functions.map(({ id }) => `${id}: nodejs24.x on 24`)));
  });

  test('items, keys, payloads, replies and environments fit their limits', () => {
    const items = made('dynamodb:PutItem').map(({ input }) => input.Item);
    expectAtMost(items.map(itemBytes), 400 * KIB);
    expectAtMost(
      items.flatMap(({ pk, sk }) => [bytesOf(pk.S), bytesOf(sk.S)]),
      KIB,
    );
    expectAtMost(
      invocations().flatMap(({ event, output }) => [bytesOf(event), bytesOf(output)]),
      6 * KIB * KIB,
    );
    // Far below the 256 KiB of Step Functions and of an asynchronous invocation: only ids travel.
    const steps = invocations().filter(({ event }) => /^\{"step": ?"(?!checkEdit)/.test(event));
    expectAtMost(
      steps.flatMap(({ event, output }) => [bytesOf(event), bytesOf(output)]),
      4 * KIB,
    );
    expectAtMost(
      stage.cloud.stack.functions.map(({ environment }) => bytesOf(JSON.stringify(environment))),
      4 * KIB,
    );
    for (const { input } of made('states:StartExecution')) expect(input.name).toMatch(/^[\w-]{1,80}$/);
  });

  test('SNS would take every subject and message', () => {
    const published = made('sns:Publish').map(({ input }) => input);
    expectAtMost(
      published.map((input) => bytesOf(Object.values(input).join(''))),
      256 * KIB,
    );
    const mails = published.filter(({ TopicArn }) => TopicArn.includes('-mail-'));
    expect(mails).not.toEqual([]);
    for (const { Subject } of mails) expect(Subject).toMatch(/^[!-~][ -~]{0,98}$/);
  });

  test('every read was consistent, none was a scan, and some were cut short by the size of a page', () => {
    const reads = [...made('dynamodb:Query'), ...made('dynamodb:GetItem')];
    expect(reads.filter(({ input }) => input.ConsistentRead !== true)).toEqual([]);
    expect(made('dynamodb:Scan')).toEqual([]);
    expect(reads.some(({ input, output }) => output?.LastEvaluatedKey && output.Count < input.Limit)).toBe(true);
  });

  test('no log holds a task token, a link or a key', async () => {
    const tokens = made('states:SendTaskSuccess').map(({ input }) => input.taskToken);
    const links = (await stage.mails()).map(({ text }) => /approvals\/(\S+)/.exec(text)![1]);
    const secrets = [...tokens, ...links, await stage.cloud.secret('LinkKey'), stage.webhookSecret, 'test-key'];
    const logs = invocations().reduce((all, { log }) => all + log, '');
    expect(logs).toContain('approval_decided');
    expect(secrets.filter((secret) => logs.includes(secret))).toEqual([]);
  });

  test('a run of 500 steps fits the history, even if every one of them pauses', async () => {
    async function measure(steps: number) {
      const chat = converse(stage, Array(steps).fill(call('refund', { dollars: 40 })));
      let run = await chat.ask();
      while (run.status === 'pending_approval') run = await chat.decide(CFO, run, true);
      const { output } = await eventually(async () => {
        const execution = await stage.cloud.execution(run.run_id);
        expect(execution.status).toBe('SUCCEEDED');
        return execution;
      });
      return { events: (await stage.cloud.history(run.run_id)).length, hops: JSON.parse(output!).hops };
    }
    const [one, two, four] = [await measure(1), await measure(2), await measure(4)];
    const step = { events: two.events - one.events, hops: two.hops - one.hops };
    expect(four).toEqual({ events: one.events + 3 * step.events, hops: one.hops + 3 * step.hops });
    expect(one.events + 499 * step.events).toBeLessThan(HISTORY_EVENTS);
    expect(one.hops + 499 * step.hops).toBeLessThan(LIMITS.hops);
  });

  test('on every path taken, the limit on hops would end a run before its history filled', async () => {
    const started = made('states:StartExecution').map(({ input }) => JSON.parse(input.input).runId);
    const projected: number[] = [];
    for (const runId of new Set(started)) {
      const { status, output } = await stage.cloud.execution(runId);
      if (status !== 'SUCCEEDED') continue;
      const history = await stage.cloud.history(runId);
      // Retries add events and no hops. What they may use is the room that is left.
      const events = history.filter(({ type }) => !/^(Execution|Succeed)/.test(type!));
      if (events.some(({ type }) => type === 'TaskFailed')) continue;
      projected.push((events.length / JSON.parse(output!).hops) * LIMITS.hops);
    }
    expectAtMost(projected, 0.8 * HISTORY_EVENTS);
  });

  test('nothing ended in the dead-letter queue', async () => {
    await eventually(() => expect(stage.cloud.backlog()).toBe(0));
    expect(await stage.cloud.triggers.deadLetters()).toEqual([]);
  });

  test('cfn-lint finds nothing in the template', async () => {
    expect(await lintTemplate(stage.cloud.assembly.file)).toEqual([]);
  });
}
