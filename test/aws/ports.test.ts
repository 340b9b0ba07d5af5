import { randomBytes } from 'node:crypto';
import { beforeAll, expect, test, vi } from 'vitest';
import { StepFunctionsScheduler } from '../../lib/aws/ports/scheduler.js';
import { DynamoSignInStore } from '../../lib/aws/ports/sign-in.js';
import { openStores } from '../../lib/aws/ports/stores.js';
import { Table } from '../../lib/aws/ports/table.js';
import { s3Transfers } from '../../lib/aws/ports/transfers.js';
import { signInContract } from '../contract/sign-in.js';
import { type Stores, storesContract } from '../contract/stores.js';
import { eventually } from '../scenarios/stage.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { sdkEnvironment } from './harness/moto.js';

const stores = {} as Stores;
let cloud: Cloud;

beforeAll(async () => {
  cloud = await startCloud(() => ({}));
  cloud.triggers.state.isHeld = true;
  for (const [name, value] of Object.entries(sdkEnvironment(cloud.motoUrl))) vi.stubEnv(name, value);
  Object.assign(stores, openStores(cloud, s3Transfers));
  return cloud.close;
});

storesContract(stores);
signInContract((clock) => new DynamoSignInStore(new Table(cloud.table), clock));

test.each([10, 100_000])('an upload of %i bytes is adopted once it is there, and again', async (size) => {
  const transfers = stores.blobs.transfers!;
  const [staged, key, bytes] = [`staged/${size}`, `folder/${size}`, randomBytes(size)];
  const { url, headers } = await transfers.beginUpload(staged, size);
  // moto checks no signature. S3 refuses a URL that signs the checksum of an empty body.
  expect(new URL(url).searchParams.get('X-Amz-SignedHeaders')).toBe('content-length;host;if-none-match');
  expect(url).not.toMatch(/checksum/i);
  expect(await transfers.adoptUpload(staged, key)).toBeUndefined();

  const put = async (body: Buffer) => (await fetch(url, { method: 'PUT', headers, body })).status;
  expect([await put(bytes), await put(randomBytes(size))]).toEqual([200, 412]);
  expect(await transfers.adoptUpload(staged, key)).toEqual({ key, size });
  expect(await transfers.adoptUpload(staged, key)).toEqual({ key, size });
  expect(bytes.equals(await stores.blobs.get({ key, size }))).toBe(true);
});

test('an execution starts once, even after it has ended, and a dead token is no error', async () => {
  const scheduler = new StepFunctionsScheduler(cloud.stack.at('Workflow/StateMachine').ref);
  const payload = { runId: `run_1_${'s'.repeat(128)}`, hops: 0, next: 'tools' } as const;
  expect(await scheduler.status(payload.runId)).toBe('missing');
  await Promise.all([scheduler.start(payload), scheduler.start(payload)]);
  await eventually(async () => expect(await scheduler.status(payload.runId)).toBe('ended'));
  await scheduler.start(payload);
  await scheduler.resume('never-issued');
  expect(await scheduler.status(payload.runId)).toBe('ended');
  expect(cloud.lambdas.invocations).toHaveLength(1);
});
