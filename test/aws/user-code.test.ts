import { join } from 'node:path';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { beforeAll, describe, expect, test } from 'vitest';
import { CFO, eventually } from '../scenarios/stage.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { userArn } from './harness/gateway.js';
import { serve } from './harness/loopback.js';
import { sdkOptions } from './harness/moto.js';

let cloud: Cloud;

// The model's key is not in Secrets Manager until a test puts it there.
beforeAll(async () => {
  const provider = await serve(async ({ url, headers }) =>
    url === '/models/scripted' && headers.authorization === 'Bearer late-key'
      ? { status: 200, body: JSON.stringify({ id: 'scripted', shutdown_date: '2031-01-01' }) }
      : { status: 401 },
  );
  cloud = await startCloud((stack) => ({
    entry: join(import.meta.dirname, 'slow-agent.ts'),
    approvers: { finance: [{ email: CFO, principals: [userArn(CFO)] }] },
    secrets: { OPENAI_API_KEY: Secret.fromSecretNameV2(stack, 'Key', 'model-key') },
    environment: { OPENAI_BASE_URL: provider.url },
  }));
  return async () => {
    await cloud.close();
    provider.close();
  };
});

const checkModels = () => cloud.lambdas.invoke('Model', JSON.stringify({ step: 'checkModels' }));

test("while the model's key is unreadable a prompt fails, doctor's question says why, and a gate works", async () => {
  const script = cloud.clientFor('pipeline');
  expect(await script.run('0')).toMatchObject({ status: 'failed', error: { code: 'invalid_definition' } });
  expect(await checkModels()).toMatchObject({ failed: true, output: expect.stringContaining('OPENAI_API_KEY') });

  const run = await script.openGate({ name: 'deploy', args: { to: 'prod' }, approvers: 'finance' });
  await cloud.clientFor(CFO).decide(run, [{ approved: true }]);
  expect(await script.waitForGate(run)).toMatchObject({ approved: true, decided_by: [CFO] });
});

describe("with the model's key", () => {
  beforeAll(async () => {
    await new SecretsManager(sdkOptions(cloud.motoUrl)).createSecret({ Name: 'model-key', SecretString: 'late-key' });
  });

  test("the model's function asks the provider about its models", async () => {
    expect(JSON.parse((await checkModels()).output)).toContainEqual({
      model: 'openai:scripted',
      status: 'listed',
      shutdown_date: '2031-01-01',
    });
  });

  test('each process in which a tool outlived its timeout ends, more often than a step is retried', async () => {
    const { lambdas } = cloud;
    // Time for one call in each invocation.
    lambdas.find('Tools')!.seconds = 30;
    const client = cloud.clientFor('customer');
    const run = await client.run('7');
    expect(run).toMatchObject({ status: 'complete' });
    const results = (await client.events(run.session_id)).filter(({ type }) => type === 'call_finished');
    expect(results).toMatchObject(Array(7).fill({ status: 'unknown' }));

    const used = lambdas.invocations.filter(({ fn, event }) => fn.id === 'Tools' && event.includes(run.run_id));
    expect(used.map(({ failed }) => failed)).toEqual(Array(7).fill(undefined));
    await eventually(() => expect(used.filter((invocation) => invocation.isAlive())).toEqual([]));
  }, 300_000);

  test('a process whose work is all done is kept', async () => {
    const run = await cloud.clientFor('customer').run('0');
    await eventually(async () => expect((await cloud.execution(run.run_id)).status).toBe('SUCCEEDED'));
    expect(cloud.lambdas.invocations.findLast(({ fn }) => fn.id === 'Tools')!.isAlive()).toBe(true);
  });
});
