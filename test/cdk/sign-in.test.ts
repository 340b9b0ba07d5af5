import { CfnParameter } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { expect, test } from 'vitest';
import { permissionsOf, propertiesOf, synthesize } from './support.js';

const GATES_ONLY = { entry: undefined, auditors: ['audit@example.com', 'CFO@example.com'] };
const PROVIDER = { issuer: 'https://login.example.com', clientId: 'inbox' };

const mailed = (template) => propertiesOf(template, 'AWS::SNS::Subscription').map(({ Endpoint }) => Endpoint);

test('auditors get a topic for their sign-in links, and someone who also approves keeps the one they have', () => {
  const { template } = synthesize(GATES_ONLY);
  expect(mailed(template)).toEqual(['cfo@example.com', 'controller@example.com', 'audit@example.com']);
});

test("with signIn only the API reads the client's secret, and it sends no mail", () => {
  const { template, agent } = synthesize((stack) => ({
    ...GATES_ONLY,
    signIn: {
      issuer: new CfnParameter(stack, 'Issuer').valueAsString,
      clientId: new CfnParameter(stack, 'Client').valueAsString,
      clientSecret: Secret.fromSecretNameV2(stack, 'Oidc', 'oidc-client'),
    },
  }));
  const readers = ['api', 'tools', 'control', 'relay'].filter((name) =>
    permissionsOf(template, agent[`${name}Function`]).some(({ resource }) => resource.includes('secret:oidc-client')),
  );
  expect(readers).toEqual(['api']);
  expect(permissionsOf(template, agent.apiFunction).map(({ action }) => action)).not.toContain('sns:Publish');
  expect(mailed(template)).not.toContain('audit@example.com');
  expect(JSON.stringify(template.toJSON())).not.toContain('resolve:secretsmanager');
});

test('where nobody can sign in, the API is granted nothing for it', () => {
  const { template, agent } = synthesize({ entry: undefined, approvers: undefined });
  expect(JSON.stringify(permissionsOf(template, agent.apiFunction))).not.toMatch(/sns:Publish|signin\//);
});

test('a secret given as text is refused, and not repeated', () => {
  const attempt = () => synthesize({ ...GATES_ONLY, signIn: { ...PROVIDER, clientSecret: 'hunter2' } });
  expect(attempt).toThrow(/sets signIn\.clientSecret to a value of type string; expected a Secrets Manager secret/);
});

test("an auditor's address must be known at synth, since it names their topic", () => {
  const attempt = () =>
    synthesize((stack) => ({
      ...GATES_ONLY,
      auditors: [`${new CfnParameter(stack, 'Name').valueAsString}@example.com`],
    }));
  expect(attempt).toThrow(/auditors has an address that is only known at deploy/);
});
