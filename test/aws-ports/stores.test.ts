import { ConditionalCheckFailedException } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { describe, expect, test } from 'vitest';
import { AwsBlobs } from '../../lib/aws/ports/blobs.js';
import { Bucket } from '../../lib/aws/ports/bucket.js';
import { DynamoJournal } from '../../lib/aws/ports/journal.js';
import { DynamoRecords } from '../../lib/aws/ports/records.js';
import { Table } from '../../lib/aws/ports/table.js';
import { s3Transfers } from '../../lib/aws/ports/transfers.js';
import { seal } from '../../lib/core/journal/chain.js';
import { fakeClient } from './support.js';

/* What an emulator does not show: short pages, retried writes and what is signed. */

const eventAt = (seq, prompt = 'Refund A17') =>
  seal({ type: 'run_started', by: { id: 'shop' }, agent: 'support', prompt }, { seq: seq - 1, hash: null }, 0);

/** One partition, served in pages of at most `pageSize` items, and a bucket. */
function storesWith(pageSize = 100) {
  const items = [];
  const objects = new Map();
  const client = fakeClient((input, name) => {
    if (name === 'PutItemCommand') {
      const Item = items.find(({ sk }) => sk.S === input.Item.sk.S);
      if (Item) throw new ConditionalCheckFailedException({ $metadata: {}, message: '', Item });
      return items.push(input.Item);
    }
    const rest = items.filter(({ sk }) => sk.S > (input.ExclusiveStartKey?.sk.S ?? ''));
    const size = Math.min(pageSize, input.Limit ?? Infinity);
    const Items = rest.slice(0, size);
    return { Items, LastEvaluatedKey: Items.length === size ? Items.at(-1) : undefined };
  });
  const bucket = async () => ({
    put: async (key, body) => objects.set(key, Buffer.from(body)),
    get: async (key) => objects.get(key),
  });
  const table = new Table('t', client);
  return {
    client,
    items,
    objects,
    journal: new DynamoJournal(table, bucket),
    records: new DynamoRecords(table),
    blobs: new AwsBlobs(table, bucket),
  };
}

describe('the journal', () => {
  test("a retry that meets its own write has won, and another writer's has not", async () => {
    const { journal } = storesWith();
    const event = eventAt(1);
    expect(await journal.append('s', event)).toBe(true);
    expect(await journal.append('s', event)).toBe(true);
    expect(await journal.append('s', eventAt(1))).toBe(false);
  });

  test('a large event is measured in bytes, and a writer that loses does not replace its body', async () => {
    const { journal, items } = storesWith();
    const winner = eventAt(1, '€'.repeat(140_000));
    await journal.append('s', winner);
    await journal.append('s', eventAt(1, '£'.repeat(140_000)));
    expect(JSON.stringify(items).length).toBeLessThan(1_000);
    expect((await journal.read('s', 1, 10)).events).toEqual([winner]);
  });

  test('a page of large events stops at 3 MiB, but never before its first event', async () => {
    const pageOf = async (megabytes) => {
      const { journal } = storesWith();
      for (const seq of [1, 2, 3]) await journal.append('s', eventAt(seq, 'x'.repeat(megabytes * 1_000_000)));
      const { events, more } = await journal.read('s', 1, 10);
      return [events.length, more];
    };
    expect([await pageOf(1), await pageOf(1.5), await pageOf(4)]).toEqual([
      [3, false],
      [2, true],
      [1, true],
    ]);
  });

  test.each([
    [100, 3, 3, false],
    [100, 2, 2, true],
    [2, 3, 2, true],
    [100, Infinity, 3, false],
  ])(
    'of three events, in service pages of %d, a limit of %d gives %d and more: %s',
    async (size, limit, count, more) => {
      const { journal, client } = storesWith(size);
      for (const seq of [1, 2, 3]) await journal.append('s', eventAt(seq));
      const page = await journal.read('s', 1, limit);
      expect([page.events.length, page.more]).toEqual([count, more]);
      expect(client.sent.at(-1).ConsistentRead).toBe(true);
    },
  );
});

test("records are listed across the service's pages, and no further than the limit", async () => {
  const { records } = storesWith(2);
  for (const key of ['', 'a', 'b', 'c', 'd']) await records.put('state/app', key, '1');
  const keys = async (range) => (await records.list('state/app', range)).map(({ key }) => key);
  expect(await keys()).toEqual(['', 'a', 'b', 'c', 'd']);
  expect(await keys({ limit: 3 })).toEqual(['', 'a', 'b']);
});

test('blobs of up to 64 KiB are items, which readers rely on for ever', async () => {
  const { blobs, items, objects } = storesWith();
  await blobs.put('f/small', new Uint8Array(65_536));
  await blobs.put('f/large', new Uint8Array(65_537));
  expect(items.map(({ pk, sk }) => [pk.S, sk.S])).toEqual([['blob/f', 'small']]);
  expect([...objects.keys()]).toEqual(['blobs/f/large']);
});

test('an upload URL signs its length and "only if new", and no checksum of an empty body', async () => {
  const ticket = await s3Transfers(async () => new Bucket('files')).beginUpload('f/u1', 5_000_000);
  const { pathname, searchParams } = new URL(ticket.url);
  expect(pathname).toBe('/uploads/f/u1');
  expect(searchParams.get('X-Amz-SignedHeaders')).toBe('content-length;host;if-none-match');
  expect(ticket.url).not.toMatch(/checksum/i);
  expect(ticket.headers).toEqual({ 'If-None-Match': '*' });
});

test('a deletion fails when S3 answers 200 and keeps an object', async () => {
  const { send } = fakeClient((_input, name) =>
    name === 'DeleteObjectsCommand'
      ? { Errors: [{ Key: 'blobs/f/a', Code: 'InternalError' }] }
      : { Contents: [{ Key: 'blobs/f/a' }] },
  );
  const bucket = new Bucket('files', Object.assign(new S3Client(), { send }));
  await expect(bucket.removeAll('blobs/f/')).rejects.toThrow('blobs/f/a was not deleted');
});

test('a large event that is deleted between reading its item and its object is no error', async () => {
  const items = [{ sk: { S: '1' }, overflow: { S: 'events/s/1' }, size: { N: '1' } }];
  const table = new Table(
    't',
    fakeClient(() => ({ Items: items.splice(0) })),
  );
  const bucket = async () => ({ get: () => Promise.reject(new Error('NoSuchKey')) });
  expect(await new DynamoJournal(table, bucket).read('s', 1, 10)).toEqual({ events: [], more: false });
});
