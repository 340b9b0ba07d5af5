import {
  type AttributeValue,
  ConditionalCheckFailedException,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
} from '@aws-sdk/client-dynamodb';
import { randomId } from '../../core/base/ids.js';
import { TTL_ATTRIBUTE } from '../layout.js';
import { unless } from './errors.js';
import { CLIENT_TIMEOUTS } from './timeouts.js';

export type Item = Record<string, AttributeValue>;

export interface Range {
  readonly pk: string;
  /** A bound on the sort key. */
  readonly sk?: readonly ['<' | '>' | '>=', string];
  /** Starts with the highest sort key. */
  readonly backwards?: boolean;
}

export interface Page {
  readonly items: Item[];
  /** Where the next page starts. Items may follow only if this is set. */
  readonly next?: Item;
}

const DELETES_AT_ONCE = 25;

function keyOf(pk: string, sk: string): Item {
  return { pk: { S: pk }, sk: { S: sk } };
}

/** A string attribute that the item is known to have. */
export function textOf(item: Item, attribute: string): string {
  const text = item[attribute]?.S;
  if (text === undefined) throw new Error(`Item ${item.pk?.S} ${item.sk?.S} has no attribute "${attribute}"`);
  return text;
}

/** The stack's one table. Every read is consistent, and nothing is updated in place. */
export class Table {
  constructor(
    private readonly name: string,
    private readonly client = new DynamoDBClient({ ...CLIENT_TIMEOUTS, maxAttempts: 6 }),
  ) {}

  async get(pk: string, sk: string): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.name, Key: keyOf(pk, sk), ConsistentRead: true });
    return (await this.client.send(command)).Item;
  }

  async put(pk: string, sk: string, attributes: Item): Promise<void> {
    await this.client.send(new PutItemCommand({ TableName: this.name, Item: { ...keyOf(pk, sk), ...attributes } }));
  }

  /** Stores an item unless its key is taken, and returns the item that holds the key. */
  async claim(pk: string, sk: string, attributes: Item): Promise<Item> {
    const item = { ...keyOf(pk, sk), ...attributes };
    try {
      await this.client.send(
        new PutItemCommand({
          TableName: this.name,
          Item: item,
          ConditionExpression: 'attribute_not_exists(pk)',
          ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
        }),
      );
      return item;
    } catch (error) {
      if (error instanceof ConditionalCheckFailedException && error.Item) return error.Item;
      throw error;
    }
  }

  /** Stores an item that expires, unless a live one holds its key. True if it did. The times are in epoch seconds. */
  async claimUntil(pk: string, sk: string, time: { now: number; until: number }, attributes: Item): Promise<boolean> {
    const nonce = { S: randomId() };
    const command = new PutItemCommand({
      TableName: this.name,
      Item: { ...keyOf(pk, sk), ...attributes, nonce, [TTL_ATTRIBUTE]: { N: String(time.until) } },
      // By the nonce, a retry of the SDK recognises its own first write.
      ConditionExpression: 'attribute_not_exists(pk) OR #ttl <= :now OR #nonce = :nonce',
      ExpressionAttributeNames: { '#ttl': TTL_ATTRIBUTE, '#nonce': 'nonce' },
      ExpressionAttributeValues: { ':now': { N: String(time.now) }, ':nonce': nonce },
    });
    return (await unless(['ConditionalCheckFailedException'], this.client.send(command))) !== undefined;
  }

  /** Stores an item, unless the one that holds its key has the same or a higher version. */
  async putIfNewer(pk: string, sk: string, version: number, attributes: Item): Promise<void> {
    const value = { N: String(version) };
    const command = new PutItemCommand({
      TableName: this.name,
      Item: { ...keyOf(pk, sk), ...attributes, version: value },
      ConditionExpression: 'attribute_not_exists(pk) OR #version < :version',
      ExpressionAttributeNames: { '#version': 'version' },
      ExpressionAttributeValues: { ':version': value },
    });
    await unless(['ConditionalCheckFailedException'], this.client.send(command));
  }

  /** At most `limit` items, and at most the service's 1 MB. */
  async page({ pk, sk, backwards }: Range, limit = Number.POSITIVE_INFINITY, start?: Item): Promise<Page> {
    const { Items = [], LastEvaluatedKey } = await this.client.send(
      new QueryCommand({
        TableName: this.name,
        ConsistentRead: true,
        KeyConditionExpression: sk ? `pk = :pk AND sk ${sk[0]} :sk` : 'pk = :pk',
        ExpressionAttributeValues: { ':pk': { S: pk }, ...(sk && { ':sk': { S: sk[1] } }) },
        // The service takes a 32-bit number, and no page comes near it.
        Limit: limit < 2 ** 31 ? limit : undefined,
        ExclusiveStartKey: start,
        ScanIndexForward: backwards ? false : undefined,
      }),
    );
    return { items: Items, next: LastEvaluatedKey };
  }

  async *pages(range: Range, limit = Number.POSITIVE_INFINITY): AsyncGenerator<Item[]> {
    let start: Item | undefined;
    for (let left = limit; left > 0; ) {
      const { items, next } = await this.page(range, left, start);
      yield items;
      if (!next) return;
      start = next;
      left -= items.length;
    }
  }

  async remove(pk: string, sk: string): Promise<void> {
    await this.client.send(new DeleteItemCommand({ TableName: this.name, Key: keyOf(pk, sk) }));
  }

  /** One at a time rather than BatchWriteItem, whose permission would also allow unconditional puts. */
  async removeAll(range: Range): Promise<void> {
    for await (const items of this.pages(range)) {
      for (let from = 0; from < items.length; from += DELETES_AT_ONCE) {
        const batch = items.slice(from, from + DELETES_AT_ONCE);
        await Promise.all(batch.map((item) => this.remove(range.pk, textOf(item, 'sk'))));
      }
    }
  }
}
