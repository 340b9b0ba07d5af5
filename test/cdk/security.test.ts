import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Table } from 'aws-cdk-lib/aws-dynamodb';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, test } from 'vitest';
import { addAgent, newStack, permissionsOf, propertiesOf, resourceOf, synthesize } from './support.js';

describe('each function has only what it needs', () => {
  const stack = newStack();
  const agent = addAgent(stack, {
    toolSecrets: { STRIPE_KEY: Secret.fromSecretNameV2(stack, 'Stripe', 'stripe') },
    slack: Secret.fromSecretNameV2(stack, 'Slack', 'slack'),
    webhooks: ['https://hooks.example.com/approvals'],
    auditors: ['audit@example.com'],
  });
  Table.fromTableName(stack, 'Orders', 'orders').grantReadWriteData(agent);
  const template = Template.fromStack(stack);
  const names = ['api', 'model', 'tools', 'control', 'relay'];
  const whoMay = (matches) => names.filter((name) => permissionsOf(template, agent[`${name}Function`]).some(matches));
  const onOurTable = (action, prefix) => (allowed) =>
    allowed.resource.includes('SupportTable') &&
    allowed.action === `dynamodb:${action}` &&
    allowed.keys.includes(prefix);

  test('the table is reached only by key prefix, and never updated or scanned', () => {
    const onTable = names
      .flatMap((name) => permissionsOf(template, agent[`${name}Function`]))
      .filter(({ resource }) => resource.includes('SupportTable') && !resource.includes('StreamArn'));
    expect(new Set(onTable.map(({ action }) => action))).toEqual(
      new Set(['dynamodb:GetItem', 'dynamodb:Query', 'dynamodb:PutItem', 'dynamodb:DeleteItem']),
    );
    expect(onTable.filter(({ keys }) => !keys?.every((key) => /^[a-z]+\/\*$/.test(key)))).toEqual([]);
  });

  test('user code cannot read task tokens, wake a run, send mail or delete events', () => {
    expect(whoMay(onOurTable('Query', 'wait/*'))).toEqual(['api', 'control', 'relay']);
    expect(whoMay(({ action }) => action.startsWith('states:'))).toEqual(['api', 'control', 'relay']);
    expect(whoMay(({ action }) => action === 'sns:Publish')).toEqual(['api', 'control']);
    expect(whoMay(onOurTable('DeleteItem', 'journal/*'))).toEqual(['api', 'relay']);
    expect(whoMay(({ action }) => action === 's3:DeleteObject')).toEqual(['api', 'relay']);
  });

  test('only the API and the relay reach the log, and nobody can delete from it', () => {
    for (const action of ['Query', 'PutItem']) expect(whoMay(onOurTable(action, 'log/*'))).toEqual(['api', 'relay']);
    expect(whoMay(onOurTable('DeleteItem', 'log/*'))).toEqual([]);
  });

  test.each(['GetItem', 'PutItem', 'DeleteItem'])('only the API may call %s on the records of signing in', (action) => {
    expect(whoMay(onOurTable(action, 'signin/*'))).toEqual(['api']);
  });

  test("the API mails people's topics, and not the events topic", () => {
    const publishing = permissionsOf(template, agent.apiFunction).filter(({ action }) => action === 'sns:Publish');
    expect(publishing.map(({ resource }) => resource)).toEqual([
      expect.stringMatching(/^\{"Fn::Join".*-mail-\*"\]\]\}$/),
    ]);
  });

  test.each([
    ['SupportLinkKey', ['api', 'control']],
    ['secret:openai', ['model']],
    ['secret:stripe', ['tools']],
    ['secret:slack', ['control']],
    ['SupportWebhookSecret', ['control']],
    ['table/orders', ['tools']],
  ])('%s reaches %j', (part, expected) => {
    expect(whoMay(({ resource }) => resource.includes(part))).toEqual(expected);
  });

  test('no role has a managed policy, and no secret is resolved into the template', () => {
    expect(propertiesOf(template, 'AWS::IAM::Role').filter((role) => role.ManagedPolicyArns)).toEqual([]);
    expect(JSON.stringify(template.toJSON())).not.toMatch(/resolve:secretsmanager|hooks\.example\.com/);
  });

  test('logs hold neither a path, where links have their token, nor execution data, where task tokens are', () => {
    const [stage] = propertiesOf(template, 'AWS::ApiGatewayV2::Stage');
    expect(stage.AccessLogSettings.Format).toContain('$context.routeKey');
    expect(stage.AccessLogSettings.Format).not.toMatch(/path|query/i);
    expect(resourceOf(template, agent.stateMachine).Properties.LoggingConfiguration.IncludeExecutionData).toBe(false);
  });

  test('only the routes of links and of the inbox are open, and all routes are throttled', () => {
    const routes = propertiesOf(template, 'AWS::ApiGatewayV2::Route');
    expect(Object.fromEntries(routes.map((route) => [route.RouteKey, route.AuthorizationType]))).toEqual({
      'ANY /agent/{proxy+}': 'AWS_IAM',
      'GET /approvals/{proxy+}': 'NONE',
      'HEAD /approvals/{proxy+}': 'NONE',
      'POST /approvals/{proxy+}': 'NONE',
      'GET /approvals': 'NONE',
      'GET /inbox': 'NONE',
      'HEAD /inbox': 'NONE',
      'POST /inbox': 'NONE',
      'GET /inbox/{proxy+}': 'NONE',
      'HEAD /inbox/{proxy+}': 'NONE',
      'POST /inbox/{proxy+}': 'NONE',
    });
    const [stage] = propertiesOf(template, 'AWS::ApiGatewayV2::Stage');
    expect(stage.DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 100, ThrottlingBurstLimit: 200 });
  });

  test('data is retained and can be restored', () => {
    for (const construct of [agent.table, agent.bucket, agent.linkKey, agent.webhookSecret]) {
      expect(resourceOf(template, construct).DeletionPolicy).toBe('Retain');
    }
    expect(resourceOf(template, agent.table).Properties).toMatchObject({
      DeletionProtectionEnabled: true,
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    });
  });
});

test('DESTROY leaves nothing behind', () => {
  const { template } = synthesize({ removalPolicy: RemovalPolicy.DESTROY, webhooks: ['https://hooks.example.com/'] });
  expect(JSON.stringify(template.toJSON())).not.toMatch(/"Retain"|"DeletionProtectionEnabled":true/);
  template.resourceCountIs('Custom::S3AutoDeleteObjects', 1);
});

test('a key from another stack encrypts everything that holds content, with no cycle between the stacks', () => {
  const stack = newStack();
  const keys = new Stack(stack.node.scope, 'Keys');
  const agent = addAgent(stack, { encryptionKey: new Key(keys, 'Key'), webhooks: ['https://hooks.example.com/'] });
  const template = Template.fromStack(stack);
  for (const type of ['DynamoDB::Table', 'S3::Bucket', 'SNS::Topic', 'SecretsManager::Secret', 'Logs::LogGroup']) {
    const found = propertiesOf(template, `AWS::${type}`).map((each) => /Keys:Exports/.test(JSON.stringify(each)));
    expect([type, ...new Set(found)]).toEqual([type, true]);
  }
  expect(permissionsOf(template, agent.modelFunction).map(({ action }) => action)).toContain('kms:Decrypt');
  expect(JSON.stringify(Template.fromStack(keys).toJSON())).toContain('kms:EncryptionContext:aws:logs:arn');
});

describe("cdk-nag's AwsSolutions pack", () => {
  function findings(build) {
    const stack = newStack();
    build(stack);
    const { violations } = new AwsSolutionsChecks().validateScope(stack);
    return violations.map(({ ruleName }) => ruleName);
  }

  test('finds nothing by default, nor in a stack that serves only gates', () => {
    expect(findings((stack) => addAgent(stack))).toEqual([]);
    expect(findings((stack) => addAgent(stack, { entry: undefined }))).toEqual([]);
  });

  test('finds nothing with every option', () => {
    const found = findings((stack) =>
      addAgent(stack, {
        auth: { issuer: 'https://id.example.com', audience: 'shop' },
        encryptionKey: new Key(stack, 'Key', { enableKeyRotation: true }),
        vpc: Vpc.fromVpcAttributes(stack, 'Vpc', {
          vpcId: 'vpc-1',
          availabilityZones: ['a'],
          privateSubnetIds: ['s-1'],
        }),
        webhooks: ['https://hooks.example.com/'],
        removalPolicy: RemovalPolicy.DESTROY,
        retention: Duration.days(90),
        auditors: ['audit@example.com'],
        signIn: {
          issuer: 'https://id.example.com',
          clientId: 'inbox',
          clientSecret: Secret.fromSecretNameV2(stack, 'Oidc', 'oidc'),
        },
        tracing: true,
        alarms: true,
        dashboard: true,
      }),
    );
    expect(found).toEqual([]);
  });

  test("still reports a wildcard that the user grants to the tools' function", () => {
    const everything = new PolicyStatement({ actions: ['s3:GetObject'], resources: ['*'] });
    expect(findings((stack) => addAgent(stack).grantPrincipal.addToPrincipalPolicy(everything))).toEqual([
      'AwsSolutions-IAM5[Resource::*]',
    ]);
  });
});

test.each<[string, (stack: any) => object, string[]]>([
  ['no other channel', () => ({}), [expect.stringContaining('SupportEvents')]],
  ['a webhook', () => ({ webhooks: ['https://example.com/hook'] }), []],
  ['Slack', (stack) => ({ slack: Secret.fromSecretNameV2(stack, 'Slack', 'slack-url') }), []],
  [
    'the Slack app',
    (stack) => {
      const secret = Secret.fromSecretNameV2(stack, 'Slack', 'slack');
      return { slackApp: { botToken: secret, signingSecret: secret, channels: { finance: 'C123' } } };
    },
    [],
  ],
])('with %s, the relay may publish to the events topic only if it needs to', (_, channels, topics) => {
  const { template, agent } = synthesize((stack) => ({ entry: undefined, ...channels(stack) }));
  const publishing = permissionsOf(template, agent.relayFunction).filter(({ action }) => action === 'sns:Publish');
  expect(publishing.map(({ resource }) => resource)).toEqual(topics);
});
