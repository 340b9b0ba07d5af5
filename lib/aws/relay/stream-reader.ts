import { DynamoDBStreamsClient, GetRecordsCommand, GetShardIteratorCommand } from '@aws-sdk/client-dynamodb-streams';
import { CLIENT_TIMEOUTS } from '../ports/timeouts.js';
import type { FailedBatch, StreamRecord } from './inputs.js';

/** An open shard answers with empty pages for ever. */
const MOST_EMPTY_PAGES = 50;

/** Fetches a batch that Lambda gave up on, for which it sends only the place in the stream. That lasts 24 hours. */
export async function readBatch(
  { streamArn, shardId, startSequenceNumber, endSequenceNumber }: FailedBatch,
  client = new DynamoDBStreamsClient(CLIENT_TIMEOUTS),
): Promise<StreamRecord[]> {
  let { ShardIterator } = await client.send(
    new GetShardIteratorCommand({
      StreamArn: streamArn,
      ShardId: shardId,
      ShardIteratorType: 'AT_SEQUENCE_NUMBER',
      SequenceNumber: startSequenceNumber,
    }),
  );
  const end = BigInt(endSequenceNumber);
  const batch: StreamRecord[] = [];
  for (let emptyPages = 0; ShardIterator && emptyPages < MOST_EMPTY_PAGES; ) {
    const { Records = [], NextShardIterator } = await client.send(new GetRecordsCommand({ ShardIterator }));
    for (const record of Records) {
      const position = BigInt(record.dynamodb?.SequenceNumber ?? 0);
      if (position <= end) batch.push(record);
      if (position >= end) return batch;
    }
    if (Records.length === 0) emptyPages++;
    ShardIterator = NextShardIterator;
  }
  throw new Error(`Shard ${shardId} did not reach record ${endSequenceNumber}`);
}
