import { join } from 'node:path';
import { CfnParameter, Duration, RemovalPolicy } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Alias } from 'aws-cdk-lib/aws-kms';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { describe, expect, test, vi } from 'vitest';
import { secretIdOf } from '../../lib/cdk/deployment.js';
import { addAgent, entryOf, folderWith, newStack, refundAgent, synthesize } from './support.js';

/** Variables whose name and value take `bytes` together. */
function variables(count, bytes) {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`V${n + 100}`, 'x'.repeat(bytes - 4)]));
}

describe('a mistake in the agent fails synth and says what to do', () => {
  test.each([
    [
      'an unknown group',
      { tool: "requireConfirmation: { approvers: 'finanse' }" },
      /"finanse"; expected one of finance/,
    ],
    ['a quorum too large', { tool: "requireConfirmation: { approvers: 'finance', quorum: 3 }" }, /needs 3 .* has 2/],
    ['an unknown interruptOn key', { agent: 'interruptOn: { refnud: true }' }, /refnud.*expected.*refund/],
    ['a duplicate tool', { agent: 'tools: [refund, refund]' }, /two tools named "refund".*rename one/],
    ['an unknown provider', { agent: "model: 'opnai:gpt-6.1-terra'" }, /opnai.*expected 'provider:name'/],
    ['a missing key', { agent: "model: 'anthropic:claude-sonnet-4-5'" }, /expected ANTHROPIC_API_KEY in secrets/],
    ['a model on localhost', { agent: "model: 'ollama:llama3'" }, /set environment.OLLAMA_BASE_URL/],
    [
      'a sensitive path that the schema lacks',
      { tool: "sensitive: ['iban']" },
      /"iban" as sensitive.*correct the path/,
    ],
    [
      'two tools that disagree on a budget',
      {
        tool: "budgets: [{ name: 'daily', max: 5 }]",
        agent: `tools: [refund, countersign.defineTool({ name: 'pay', description: 'Pay.', parameters: z.object({}),
          execute: () => 'paid', budgets: [{ name: 'daily', max: 6 }] })]`,
      },
      /budget "daily" has .* expected the same in both/,
    ],
    ['a syntax error', { before: 'const = 1;' }, /cannot be bundled[\s\S]*agent\.ts:4:/],
    ['a package that is not installed', { before: "import 'not-installed';" }, /Could not resolve "not-installed"/],
    ['a module that throws', { before: "throw new Error('no database');" }, /failed to load: no database/],
    ['a module that exits', { before: 'process.exit(3);' }, /exited with code 3/],
  ])('%s', (_name, parts, message) => {
    expect(() => addAgent(newStack(), { entry: entryOf(refundAgent(parts)) })).toThrow(message);
  });

  test('no default export, in a message that names which agent of the stack', () => {
    expect(() => addAgent(newStack(), { entry: entryOf('export const agent = 1;') })).toThrow(
      /^Shop\/Support: The module has no default export/,
    );
  });

  test('a variable that only the shell has, since Lambda will not have it', () => {
    vi.stubEnv('SHOP_NAME', 'kettles');
    const entry = entryOf(
      refundAgent({ before: "if (!process.env.SHOP_NAME) throw new Error('SHOP_NAME is unset');" }),
    );
    expect(() => addAgent(newStack(), { entry })).toThrow(/SHOP_NAME is unset[\s\S]*only the variables in environment/);
    expect(() => addAgent(newStack(), { entry, environment: { SHOP_NAME: 'kettles' } })).not.toThrow();
  });
});

describe('a mistake in the props fails synth', () => {
  test.each([
    ['a missing entry', () => ({ entry: join(folderWith(), 'agent.ts') }), /agent\.ts, which is no file/],
    ['a misspelt prop', () => ({ approver: {} }), /option "approver"; expected one of/],
    ['a bad address', () => ({ approvers: { finance: ['cfo'] } }), /expected one address/],
    [
      'an address from a parameter',
      (stack) => ({ approvers: { finance: [new CfnParameter(stack, 'Cfo').valueAsString] } }),
      /only known at deploy/,
    ],
    ['a webhook that is no URL', () => ({ webhooks: ['hooks.example.com'] }), /webhooks\[0\]\.url .*expected a URL/],
    ['a retention in bare numbers', () => ({ retention: 30 }), /sets retention to 30; expected a fixed Duration/],
    ['a timeout that no tool fits', () => ({ timeout: Duration.seconds(60) }), /expected at least 105 s/],
    ['a JWT issuer with no audience', () => ({ auth: { issuer: 'https://id.example.com' } }), /issuer, audience/],
    ['an issuer that is no URL', () => ({ auth: { issuer: 'example.com', audience: 'a' } }), /add https:/],
    ['a policy that tables lack', () => ({ removalPolicy: RemovalPolicy.SNAPSHOT }), /expected RETAIN or DESTROY/],
    [
      'a key by its alias',
      (stack) => ({ encryptionKey: Alias.fromAliasName(stack, 'A', 'alias/a') }),
      /Key.fromKeyArn/,
    ],
    ['a large environment', () => ({ environment: { BIG: 'x'.repeat(4000) } }), /bytes as JSON.* limit is 4096/],
    ['many small variables', () => ({ environment: variables(100, 35) }), /about 4\d{3} bytes as JSON/],
    ['a value that grows when escaped', () => ({ environment: { RULES: '"'.repeat(2100) } }), /limit is 4096/],
    ['a name that Lambda refuses', () => ({ environment: { 'SHOP-NAME': 'x' } }), /"SHOP-NAME"; expected a letter/],
    ['one principal for a list', () => ({ approvers: { a: [{ email: 'a@example.com', principals: 'p' }] } }), /a list/],
    ['subnets with no VPC', () => ({ vpcSubnets: {} }), /expected vpc too/],
    ["the construct's own variable", () => ({ environment: { COUNTERSIGN_TABLE: 'x' } }), /set by the construct/],
    ['a variable given twice', () => ({ environment: { OPENAI_API_KEY: 'x' } }), /both environment and secrets/],
    [
      'more deploy-time principals than the environment holds',
      (stack) => {
        const assumedBy = new ServicePrincipal('ec2.amazonaws.com');
        const principals = Array.from({ length: 25 }, (_, n) => new Role(stack, `R${n}`, { assumedBy }).roleArn);
        return { approvers: { finance: [{ email: 'cfo@example.com', principals }] } };
      },
      /the limit is 24.*write the ARNs out/,
    ],
  ])('%s', (_name, propsFor, message) => {
    const stack = newStack();
    expect(() => addAgent(stack, propsFor(stack))).toThrow(message);
  });

  test.each([{ secrets: { OPENAI_API_KEY: 'sk-live-123' } }, { slack: 'https://hooks.example.com/sk-live-123' }])(
    'a secret given as text, without repeating it',
    (props) => {
      const adding = () => addAgent(newStack(), props);
      expect(adding).toThrow(/expected a Secrets Manager secret/);
      expect(adding).not.toThrow(/sk-live/);
    },
  );
});

test("a gate that leaves the decision to the run's owner is a warning", () => {
  const { stack } = synthesize({ entry: entryOf(refundAgent({ tool: 'requireConfirmation: true' })) });
  Annotations.fromStack(stack).hasWarning('/Shop/Support', Match.stringLikeRegexp("the run's owner confirms it"));
});

test('a key in the plain environment is a warning', () => {
  const { stack } = synthesize({ secrets: {}, environment: { OPENAI_API_KEY: 'x' } });
  Annotations.fromStack(stack).hasWarning('/Shop/Support', Match.stringLikeRegexp('move it to secrets'));
});

test('an environment that fits only if its deploy-time values are short is a warning', () => {
  const warningsAt = (bytes) => {
    const { stack } = synthesize({ entry: undefined, environment: variables(1, bytes) });
    return Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('limit is 4096'));
  };
  expect(warningsAt(3_500)).toHaveLength(0);
  expect(warningsAt(3_850)).toHaveLength(1);
});

test('a module that prints, keeps a timer and makes a client from a secret still synthesizes', () => {
  const before = `console.log('hello'); setInterval(() => {}, 1000); new URL(process.env.DATABASE_URL);`;
  const { agent } = synthesize((stack) => ({
    entry: entryOf(refundAgent({ before })),
    toolSecrets: { DATABASE_URL: new Secret(stack, 'Database') },
  }));
  expect(agent.modelFunction).toBeDefined();
});

test('a secret whose name ends like the suffix of an ARN keeps its whole name', () => {
  const stack = newStack({ env: { account: '123456789012', region: 'eu-west-1' } });
  const arn = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:slack-alerts';
  expect(secretIdOf(stack, Secret.fromSecretPartialArn(stack, 'Partial', arn))).toBe('slack-alerts');
  expect(secretIdOf(stack, Secret.fromSecretNameV2(stack, 'Named', 'slack-alerts'))).toBe('slack-alerts');
  expect(secretIdOf(stack, Secret.fromSecretCompleteArn(stack, 'Whole', `${arn}-AbCdEf`))).toBe(`${arn}-AbCdEf`);
});

test.each([
  [{ auditors: ['audit'] }, /An auditor.*"audit"/],
  [{ auditors: ['audit@example.com'], logKeepDays: 0 }, /logKeepDays/],
])('the log props %j fail synth', (props, message) => {
  expect(() => addAgent(newStack(), { entry: undefined, ...props })).toThrow(message);
});
