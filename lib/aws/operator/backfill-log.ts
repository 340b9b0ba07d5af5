import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { LOG_METADATA, nameIn } from '../layout.js';
import type { RelayInput, RelayOutput } from '../relay/inputs.js';
import type { RelayJob } from '../relay/jobs.js';
import { metadataOf, type Resource, resourcesOf } from './resources.js';

/*
 * No function may scan the table, so the operator's own credentials list the sessions. The Relay function writes the
 * rows, since it knows which tools are guarded and which arguments are sensitive.
 */

/** An agent that has auditors: the names of its table and of its Relay function. */
export interface LoggedAgent {
  readonly table: string;
  readonly relay: string;
}

export interface BackfillResult {
  /** How many sessions have all their rows in the log. */
  logged: number;
  /** The ids of the others. */
  readonly failed: string[];
}

const SESSIONS_AT_ONCE = 10;

/** The agents with auditors, in a stack and the stacks nested in it. */
export async function findLoggedAgents(stack: string, region?: string): Promise<LoggedAgent[]> {
  const client = new CloudFormationClient({ region });
  const resources: Resource[] = [];
  for await (const resource of resourcesOf(client, stack)) resources.push(resource);
  const agents: LoggedAgent[] = [];
  for (const relay of resources) {
    if (relay.type !== 'AWS::Lambda::Function' || !relay.logicalId.includes('RelayFunction')) continue;
    const tableId = await metadataOf<string>(client, relay, LOG_METADATA);
    const table = resources.find((each) => each.stack === relay.stack && each.logicalId === tableId);
    if (table) agents.push({ table: table.physicalId, relay: relay.physicalId });
  }
  return agents;
}

/** The ids of the sessions that have a run, each once, a page of the table at a time. */
async function* sessionsIn(client: DynamoDBClient, table: string): AsyncGenerator<string[]> {
  const seen = new Set<string>();
  const scan = {
    TableName: table,
    ConsistentRead: true,
    ProjectionExpression: 'pk',
    FilterExpression: '#type = :type',
    ExpressionAttributeNames: { '#type': 'type' },
    ExpressionAttributeValues: { ':type': { S: 'run_started' } },
  };
  for await (const { Items = [] } of paginateScan({ client }, scan)) {
    const ids = new Set(Items.flatMap(({ pk }) => nameIn('journal', pk?.S ?? '') ?? []));
    yield [...ids].filter((id) => !seen.has(id));
    for (const id of ids) seen.add(id);
  }
}

/** Hands the relay one job for each session, in the form in which its queue would. Returns the sessions that failed. */
async function logSessions(client: LambdaClient, relay: string, sessionIds: readonly string[]): Promise<string[]> {
  const input: RelayInput = {
    Records: sessionIds.map((sessionId) => ({
      messageId: sessionId,
      body: JSON.stringify({ job: 'backfill', sessionId } satisfies RelayJob),
    })),
  };
  const answer = await client.send(new InvokeCommand({ FunctionName: relay, Payload: JSON.stringify(input) }));
  if (!answer.FunctionError) {
    const output: RelayOutput = JSON.parse(answer.Payload?.transformToString() ?? '');
    return output.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
  }
  if (sessionIds.length === 1) return [...sessionIds];
  // The function ran out of time or memory. One long session must not keep the others out of the log.
  const failed: string[] = [];
  for (const sessionId of sessionIds) failed.push(...(await logSessions(client, relay, [sessionId])));
  return failed;
}

/** Writes the log's rows for every stored session. Safe to repeat, and to run while the stack is in use. */
export async function backfillAgents(
  agents: readonly LoggedAgent[],
  region: string | undefined,
  onProgress: (soFar: BackfillResult) => void,
): Promise<BackfillResult> {
  const dynamo = new DynamoDBClient({ region });
  const lambda = new LambdaClient({ region });
  const result: BackfillResult = { logged: 0, failed: [] };
  for (const { table, relay } of agents) {
    for await (const sessionIds of sessionsIn(dynamo, table)) {
      for (let start = 0; start < sessionIds.length; start += SESSIONS_AT_ONCE) {
        const batch = sessionIds.slice(start, start + SESSIONS_AT_ONCE);
        const failed = await logSessions(lambda, relay, batch);
        result.logged += batch.length - failed.length;
        result.failed.push(...failed);
        onProgress(result);
      }
    }
  }
  return result;
}
