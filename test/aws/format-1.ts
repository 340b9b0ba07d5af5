import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { verifyChain } from '../../lib/core/journal/chain.js';
import { CFO, CONTROLLER, converse } from '../scenarios/stage.js';
import { sdkOptions } from './harness/moto.js';
import type { AwsStage } from './stage.js';

/*
 * The table's items and the bucket's objects (gzipped) as format version 1 wrote them, never to be regenerated. The
 * session has a small and a large artifact, session and `user:` state, and a prompt too long for an item. It is paused
 * on a refund of $20,000, which the CFO has approved and which needs one more person.
 */
const FIXTURE = join(import.meta.dirname, '../fixtures/format-1-aws');
const SESSION = 's00000000000000f1';
const FROZEN_AT = Date.parse('2030-01-01T00:10:00Z');

export function frozenScenarios(stage: AwsStage) {
  async function restore() {
    const { motoUrl, table, bucket, triggers } = stage.cloud;
    const [dynamo, s3] = [new DynamoDB(sdkOptions(motoUrl)), new S3(sdkOptions(motoUrl))];
    for (const file of readdirSync(join(FIXTURE, 'objects'))) {
      const Key = file.replace(/\.gz$/, '').replaceAll('+', '/');
      await s3.putObject({ Bucket: bucket, Key, Body: gunzipSync(readFileSync(join(FIXTURE, 'objects', file))) });
    }
    for (const line of readFileSync(join(FIXTURE, 'items.jsonl'), 'utf8').trim().split('\n')) {
      const Item = JSON.parse(line, (key, value) => (key === 'B' ? Buffer.from(value, 'base64') : value));
      await dynamo.putItem({ TableName: table, Item });
    }
    // The run's execution is not part of the fixture. The relay starts one when it sees the run's first event.
    triggers.state.isBehind = true;
  }

  test('a paused session that format 1 stored opens whole, and resumes', async () => {
    const { lambdas, stack, settle } = stage.cloud;
    const setClocks = (skewMs: number) => {
      for (const { id } of stack.functions) lambdas.skewMs[id] = skewMs;
    };
    await settle();
    onTestFinished(() => settle().then(() => setClocks(0)));
    setClocks(FROZEN_AT - Date.now());
    const chat = converse(stage, [], 'frozen', SESSION);
    await restore();

    const bytesOf = async (name) => Buffer.from((await chat.client.downloadArtifact(SESSION, name)).bytes);
    expect((await bytesOf('reçu.png')).toString('hex')).toBe('fbfffe00');
    expect((await bytesOf('large.log')).equals(Buffer.alloc(100_000, 'log\n'))).toBe(true);
    const { state, messages } = await chat.client.getSession(SESSION);
    expect(state).toMatchObject({ cart: ['kettle'], 'user:plan': 'gold' });
    expect(messages[0]!.content.endsWith('long '.repeat(60_000))).toBe(true);

    const entry = (await stage.clientFor(CONTROLLER).approvals()).find(({ session_id }) => session_id === SESSION);
    expect(await chat.decide(CONTROLLER, entry, true)).toMatchObject({ status: 'complete' });
    expect(chat.effects()).toMatchObject([{ args: { dollars: 20_000 }, by: [CFO, CONTROLLER] }]);
    expect(verifyChain(await chat.events())).toMatchObject({ intact: true });
  });
}
