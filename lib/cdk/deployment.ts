import { Aws, Fn, type RemovalPolicy, Stack, Validations } from 'aws-cdk-lib';
import { Grant, type IGrantable, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct, IConstruct } from 'constructs';
import type { CountersignAgentProps } from './props.js';

/** The construct's props with what every part needs filled in. */
export interface StackSettings extends CountersignAgentProps {
  /** Unique in the account and region, and known at synth. */
  readonly name: string;
  readonly removalPolicy: RemovalPolicy;
}

/** Tells cdk-nag's AwsSolutions pack why a rule does not apply to `scope`. */
export function acknowledge(scope: IConstruct, rule: string, reason: string): void {
  Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}

/** Names the one resource, as cdk-nag spells it, so that wildcards which users grant to the role are still reported. */
export function acknowledgeWildcard({ role }: Pick<IFunction, 'role'>, resource: string, reason: string): void {
  if (role) acknowledge(role, `IAM5[Resource::${resource}]`, reason);
}

export function logGroup(scope: Construct, id: string, deployment: StackSettings, logGroupName?: string): LogGroup {
  const { logRetention = RetentionDays.ONE_YEAR, removalPolicy, encryptionKey } = deployment;
  return new LogGroup(scope, id, { logGroupName, retention: logRetention, removalPolicy, encryptionKey });
}

/**
 * A log group that a service writes to. Outside /aws/vendedlogs each adds to one policy of the account, which soon
 * fills. The stack's id keeps a retained group from blocking a new stack of the same name.
 */
export function vendedLogGroup(scope: Construct, id: string, deployment: StackSettings): LogGroup {
  const stackId = Fn.select(2, Fn.split('/', Aws.STACK_ID));
  return logGroup(scope, id, deployment, `/aws/vendedlogs/${deployment.name}/${id}-${stackId}`);
}

/** By name where it can be: Secrets Manager misreads a partial ARN that ends like `-apikey` as a whole one. */
export function secretIdOf(scope: Construct, secret: ISecret): string {
  const { account, region } = Stack.of(scope);
  const isHere = secret.env.account === account && secret.env.region === region;
  // Not `secretName`, which makes the same mistake.
  const [, name] = secret.secretArn.split(':secret:');
  return secret.secretFullArn ?? ((isHere && name) || secret.secretArn);
}

/** Not `secret.grantRead`, which names the role in the key's policy: a cycle when the key is in another stack. */
export function grantSecret(secret: ISecret, grantee: IGrantable): void {
  const resourceArns = [secret.secretFullArn ?? `${secret.secretArn}-??????`];
  Grant.addToPrincipal({ grantee, actions: ['secretsmanager:GetSecretValue'], resourceArns });
  secret.encryptionKey?.grantDecrypt(grantee);
}

/** CloudWatch Logs uses a key in its own name. For an imported key this does nothing, and its owner must allow it. */
export function allowLogs(scope: Construct, { encryptionKey }: StackSettings): void {
  const stack = Stack.of(scope);
  const groups = stack.formatArn({ service: 'logs', resource: 'log-group:*' });
  encryptionKey?.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal(`logs.${stack.region}.amazonaws.com`)],
      actions: ['kms:Decrypt', 'kms:DescribeKey', 'kms:Encrypt', 'kms:GenerateDataKey*', 'kms:ReEncrypt*'],
      resources: ['*'],
      conditions: { ArnLike: { 'kms:EncryptionContext:aws:logs:arn': groups } },
    }),
  );
}
