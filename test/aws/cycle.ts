import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Run } from 'countersign-cdk';
import { type Reply, type SeenRequest, startModelServer } from '../support/model-server.js';
import { type Call, itemBytes } from './harness/calls.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { userArn } from './harness/gateway.js';
import type { Blueprint } from './harness/synth.js';

export const APPROVER = 'cfo@example.com';
export const PROMPT = 'My kettle arrived dented. Please refund order A17.';
export const REFUND = { calls: [{ name: 'refund', args: { order: 'A17', dollars: 40 } }] };

/** The functions that hold a caller's request. */
export const SERVING = ['Api', 'Stream'];

/** The example refund agent with one approver. By default it has no other props, and its model asks for one refund. */
export async function startExampleStack(
  reply: (request: SeenRequest) => Reply | Promise<Reply> = ({ replies }) =>
    replies === 0 ? REFUND : { text: 'We refunded $40.' },
  moreProps: Blueprint = () => ({}),
) {
  const model = await startModelServer(reply);
  const cloud = await startCloud(
    (stack, library) => ({
      entry: join(import.meta.dirname, '../../examples/refund/agent.ts'),
      approvers: { finance: [{ email: APPROVER, principals: [userArn(APPROVER)] }] },
      secrets: { OPENAI_API_KEY: Secret.fromSecretNameV2(stack, 'Key', 'model-key') },
      environment: { OPENAI_BASE_URL: model.url },
      ...moreProps(stack, library),
    }),
    { 'model-key': model.env.OPENAI_API_KEY },
  );
  return { ...cloud, close: () => cloud.close().then(model.close) };
}

export const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

function tally(names: string[]) {
  const counts: Record<string, number> = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** A consistent read costs a unit for each 4 KB begun, and one if it finds nothing. */
function readUnits({ output }: Call) {
  return Math.max(1, Math.ceil(sum((output.Items ?? [output.Item]).map(itemBytes)) / 4096));
}

/** A write costs a unit for each 1 KB begun. A delete goes by the item that it removes. */
function writeUnits(calls: Call[]) {
  const sizes = new Map<string, number>();
  return sum(
    calls.map(({ input: { Item, Key } }) => {
      const key = JSON.stringify([(Item ?? Key).pk, (Item ?? Key).sk]);
      const bytes = Item ? itemBytes(Item) : (sizes.get(key) ?? 0);
      sizes.set(key, Item ? bytes : 0);
      return Math.max(1, Math.ceil(bytes / 1024));
    }),
  );
}

/** The API reads the journal and drafts after its own write only to see whether the run has stopped. */
function isPoll(call: Call, calls: Call[]) {
  const write = calls.findIndex(({ invocation, input }) => invocation === call.invocation && input.Item);
  const pk = call.input.ExpressionAttributeValues?.[':pk'].S;
  return SERVING.includes(call.by) && /^(journal|draft)\//.test(pk) && calls.indexOf(call) > write;
}

/**
 * Lets one request's work finish before the relay hears of it. Left to race, the relay may repeat a wake-up and
 * Lambda may batch records, and the counts would depend on the machine.
 */
async function inTurn<T>(cloud: Cloud, request: () => Promise<T>, untilIdle: (result: T) => Promise<unknown>) {
  cloud.triggers.state.isHeld = true;
  const result = await request();
  await untilIdle(result);
  await cloud.settle();
  cloud.triggers.state.isHeld = false;
  await cloud.settle();
  return result;
}

/** How the two people of a cycle call the API. Each step returns once the run has paused or ended. */
export interface CycleCalls {
  ask(): Promise<Run>;
  approve(run: Run): Promise<Run>;
}

export const plainCalls = (cloud: Cloud, prompt = PROMPT): CycleCalls => ({
  ask: () => cloud.clientFor('customer').run(prompt),
  approve: (run) => cloud.clientFor(APPROVER).decide(run, [{ approved: true }]),
});

export type Cycle = Awaited<ReturnType<typeof measureCycle>>;

/** Runs one cycle (prompt, pause, mail, approval through the API, tool, answer) and counts what it used. */
export async function measureCycle(cloud: Cloud, { ask, approve } = plainCalls(cloud)) {
  const before = { calls: cloud.calls.length, invocations: cloud.lambdas.invocations.length };
  const reaches = async (runId: string, type: string) => {
    while ((await cloud.history(runId)).at(-1)?.type !== type) await sleep(100);
  };
  const run = await inTurn(cloud, ask, ({ run_id }) => reaches(run_id, 'TaskSubmitted'));
  const wait = (await cloud.history(run.run_id)).findLast(({ type }) => type === 'TaskScheduled')!;
  await inTurn(
    cloud,
    () => approve(run),
    ({ run_id }) => reaches(run_id, 'ExecutionSucceeded'),
  );

  const history = await cloud.history(run.run_id);
  const calls = cloud.calls.slice(before.calls);
  const invocations = cloud.lambdas.invocations.slice(before.invocations);
  const made = (pattern: RegExp) => calls.filter(({ operation }) => pattern.test(operation));
  const reads = made(/^dynamodb:(Query|GetItem)/);
  const polls = reads.filter((call) => isPoll(call, calls));
  const requests = invocations.filter(({ fn }) => fn.id === 'Api');
  // A client asks again each second while its run works, so the number of these follows the machine's speed.
  const repeats = requests.filter(({ event }) => JSON.parse(event).requestContext.http.method === 'GET');
  const records = invocations.filter(({ fn }) => fn.id === 'Relay').flatMap(({ event }) => JSON.parse(event).Records);
  const states = history.flatMap(({ stateEnteredEventDetails }) => stateEnteredEventDetails?.name ?? []);
  const journal = made(/PutItem/).filter(({ input }) => input.Item.pk.S.startsWith('journal/'));

  return {
    states,
    calls,
    wait: wait.taskScheduledEventDetails!,
    counts: {
      // Start and End are counted too, which is the dearest way to read the price list.
      transitions: states.length + 2,
      apiRequests: requests.length - repeats.length,
      invocations: {
        ...tally(invocations.filter((each) => !repeats.includes(each)).map(({ fn }) => fn.id)),
        // At worst each record is a batch of its own.
        Relay: records.length,
      },
      writeUnits: writeUnits(made(/^dynamodb:(Put|Delete)Item/)),
      readUnits: sum(reads.filter((call) => !polls.includes(call)).map(readUnits)),
      publishes: made(/^sns:Publish/).length,
      mails: made(/^sns:Publish/).filter(({ input }) => input.Subject).length,
      objectRequests: made(/^s3:/).length,
      queueRequests: made(/^sqs:/).length,
      traces: cloud.stack.at('Workflow/StateMachine').props.TracingConfiguration?.Enabled ? requests.length : 0,
    },
    timed: {
      repeatedRequests: repeats.length,
      pollUnits: sum(polls.map(readUnits)),
      logBytes: sum(invocations.map(({ log }) => Buffer.byteLength(log))),
      storedBytes: sum(journal.map(({ input }) => itemBytes(input.Item))),
      invocations: invocations.map(({ fn, ms }) => ({ id: fn.id, megabytes: fn.megabytes, seconds: ms! / 1000 })),
    },
    roundTrips: calls
      .filter((call) => call.invocation && !polls.includes(call))
      .map(({ by, operation, input }) => {
        const key = (input.Item ?? input.Key)?.pk ?? input.ExpressionAttributeValues?.[':pk'];
        return [by, operation, key?.S.split('/')[0], input.Item?.type?.S].filter(Boolean).join(' ');
      }),
  };
}
