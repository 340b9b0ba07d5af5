import { Duration, Stack } from 'aws-cdk-lib';
import type { CfnTable } from 'aws-cdk-lib/aws-dynamodb';
import { Policy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { CfnFunction, IFunction, Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsDestination } from 'aws-cdk-lib/aws-lambda-destinations';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { LOG_METADATA } from '../aws/layout.js';
import type { ApiSettings, ControlSettings, RelaySettings } from '../aws/settings.js';
import { ApproverDirectory } from '../core/agent/people.js';
import type { AgentParts } from './agent-functions.js';
import { acknowledge, grantSecret, secretIdOf } from './deployment.js';
import { stackFunction } from './function.js';
import { allow, allowWaking, LOG_ACCESS, logSettings } from './grants.js';
import type { Gateway } from './http-api.js';
import type { Notifications } from './notifications.js';
import { RELAY_TIMEOUT, type RelayQueues } from './relay.js';
import { allowRoutes, allowStaffRoutes, type RouteParts, routeSettings } from './routes.js';
import { allowClicks, allowPosting, slackSettings } from './slack.js';

/* The three functions of every stack that hold none of the user's code. */

export interface ServiceParts extends AgentParts {
  readonly gateway: Gateway;
  readonly linkKey: ISecret;
  readonly notifications: Notifications;
  readonly queues: RelayQueues;
}

export function controlFunction(parts: ServiceParts): LambdaFunction {
  const { scope, deployment, storage, gateway, linkKey, notifications, queues } = parts;
  const settings: ControlSettings = {
    ...parts.settings,
    ...notifications.settings,
    slackApp: slackSettings(scope, deployment.slackApp),
    approvers: deployment.approvers ?? {},
    apiUrl: gateway.url,
    linkKey: linkKey.secretArn,
  };
  const lambda = stackFunction(scope, 'Control', deployment, {
    name: 'control',
    description: 'Countersign: waits, expires, fails and notifies',
    settings,
    memorySize: 256,
    // A webhook is tried for up to 75 s.
    timeout: Duration.minutes(2),
  });
  lambda.configureAsyncInvoke({ retryAttempts: 2, onFailure: new SqsDestination(queues.deadLetters) });
  storage.grant(lambda, {
    read: ['journal', 'events', 'wait'],
    put: ['journal', 'events', 'wait', 'inbox'],
    remove: ['wait', 'inbox'],
  });
  allowWaking(lambda);
  grantSecret(linkKey, lambda);
  notifications.grantSend(lambda);
  if (deployment.slackApp) allowPosting(lambda, deployment.slackApp, storage);
  if (lambda.role) acknowledge(lambda.role, 'IAM5', "The approvers' topics are granted by their shared prefix.");
  return lambda;
}

/**
 * No other function reaches the records of signing in, and this one does only where someone can sign in.
 * Returns whether they sign in by mail.
 */
function allowSignIn({ deployment, storage, notifications }: ServiceParts, api: IFunction): boolean {
  const { approvers, auditors, signIn } = deployment;
  if (signIn) grantSecret(signIn.clientSecret, api);
  if (new ApproverDirectory(approvers, auditors).peopleAndAuditors.length === 0) return false;
  storage.grant(api, { read: ['signin'], put: ['signin'], remove: ['signin'] });
  if (!signIn) notifications.grantMail(api);
  return !signIn;
}

/** The Api function invokes itself to finish a click in Slack, or to mail a sign-in link, after it has answered. */
function allowLaterWork(api: LambdaFunction): void {
  // A function depends on its role's default policy, so that policy cannot name the function.
  new Policy(api, 'LaterWork', {
    roles: api.role && [api.role],
    statements: [new PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [api.functionArn] })],
  });
  // A vote must not turn up long after its clicker gave up on it.
  api.configureAsyncInvoke({ maxEventAge: Duration.minutes(1), retryAttempts: 0 });
}

export function apiFunction(parts: ServiceParts & RouteParts): LambdaFunction {
  const { scope, deployment, gateway, linkKey, notifications } = parts;
  const { signIn, customers } = deployment;
  const settings: ApiSettings = {
    ...routeSettings(parts),
    linkKey: linkKey.secretArn,
    slackApp: slackSettings(scope, deployment.slackApp),
    customers: customers && { issuer: customers.issuer },
    mailTopicPrefix: notifications.settings.mailTopicPrefix,
    signIn: signIn && {
      issuer: signIn.issuer,
      clientId: signIn.clientId,
      clientSecret: secretIdOf(scope, signIn.clientSecret),
    },
  };
  const lambda = stackFunction(scope, 'Api', deployment, {
    name: 'api',
    description: 'Countersign: serves the HTTP API, the approval page and the inbox',
    settings,
    memorySize: 512,
    timeout: Duration.seconds(29),
  });
  allowRoutes(parts, lambda);
  allowStaffRoutes(parts, lambda);
  grantSecret(linkKey, lambda);
  const mailsLinks = allowSignIn(parts, lambda);
  if (mailsLinks || deployment.slackApp) allowLaterWork(lambda);
  if (deployment.slackApp) allowClicks(lambda, deployment.slackApp);
  gateway.route(lambda);
  return lambda;
}

export function relayFunction(parts: ServiceParts, machine: StateMachine, control: IFunction): LambdaFunction {
  const { scope, deployment, storage, queues, notifications } = parts;
  const { eventsTopic, webhooks, slack } = notifications.settings;
  const settings: RelaySettings = {
    ...parts.settings,
    stateMachine: machine.stateMachineArn,
    controlFunction: control.functionName,
    retryQueue: queues.retries.queueUrl,
    eventsTopic: webhooks.length > 0 || slack || deployment.slackApp ? undefined : eventsTopic,
    retentionSeconds: deployment.retention?.toSeconds(),
    hasSlackApp: deployment.slackApp && true,
    log: logSettings(parts),
  };
  const lambda = stackFunction(scope, 'Relay', deployment, {
    name: 'relay',
    description: 'Countersign: finishes what a crash left undone, and deletes idle sessions',
    settings,
    // Retention reads a whole session, and so does the log before a session is purged.
    memorySize: deployment.retention || settings.log ? 512 : 256,
    timeout: RELAY_TIMEOUT,
  });
  storage.grant(lambda, {
    read: ['journal', 'events', 'blob', 'wait'],
    put: ['journal', 'events', 'retention'],
    remove: ['journal', 'events', 'blob', 'blobs', 'inbox', 'wait'],
    list: ['events', 'blobs'],
  });
  if (settings.log) {
    storage.grant(lambda, LOG_ACCESS);
    const tableId = Stack.of(scope).getLogicalId(storage.table.node.defaultChild as CfnTable);
    (lambda.node.defaultChild as CfnFunction).addMetadata(LOG_METADATA, tableId);
  }
  allow(lambda, 'states:StartExecution', machine.stateMachineArn);
  allow(lambda, 'lambda:InvokeFunction', control.functionArn);
  if (settings.eventsTopic) allow(lambda, 'sns:Publish', settings.eventsTopic);
  allow(lambda, 'sqs:SendMessage', queues.retries.queueArn);
  allowWaking(lambda);
  queues.feed(lambda, storage.table, machine, {
    hasRetention: deployment.retention !== undefined,
    hasLog: settings.log !== undefined,
  });
  return lambda;
}
