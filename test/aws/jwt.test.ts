import { createClient } from 'countersign-cdk';
import { beforeAll, expect, test } from 'vitest';
import { CFO } from '../scenarios/stage.js';
import { type Cloud, startCloud } from './harness/cloud.js';
import { tokenFor } from './harness/gateway.js';
import { lintTemplate } from './harness/moto.js';

const auth = { issuer: 'https://login.example.com', audience: 'approvals' };

let cloud: Cloud;

beforeAll(async () => {
  cloud = await startCloud(() => ({ auth, approvers: { finance: [CFO] } }));
  return cloud.close;
});

const as = (claims: object) =>
  createClient({ url: cloud.url, token: tokenFor({ iss: auth.issuer, aud: auth.audience, ...claims }) });

test('a stack with no agent serves gates to holders of a JWT, and only a verified address decides', async () => {
  const script = as({ sub: 'pipeline' });
  const run = await script.openGate({ name: 'deploy', args: { to: 'prod' }, approvers: 'finance', allowEdit: true });
  const decide = (claims: object) => as(claims).decide(run, [{ approved: true, args: { to: 'staging' } }]);
  const cfo = { sub: 'u1', email: 'CFO@example.com', email_verified: true };

  await expect(decide({ ...cfo, aud: 'another-app' })).rejects.toMatchObject({ status: 401 });
  await expect(decide({ ...cfo, email_verified: false })).rejects.toMatchObject({ status: 404 });
  await decide(cfo);
  expect(await script.waitForGate(run)).toEqual({ approved: true, args: { to: 'staging' }, decided_by: [CFO] });

  await cloud.settle();
  expect(cloud.refusedCalls()).toEqual([]);
  expect(await lintTemplate(cloud.assembly.file)).toEqual([]);
});
