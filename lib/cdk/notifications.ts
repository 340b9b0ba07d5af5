import { Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import { Alias } from 'aws-cdk-lib/aws-kms';
import type { ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { type CfnTopic, Subscription, SubscriptionProtocol, Topic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { approverId } from '../aws/layout.js';
import type { ControlSettings } from '../aws/settings.js';
import { ApproverDirectory } from '../core/agent/people.js';
import { acknowledge, grantSecret, type StackSettings, secretIdOf } from './deployment.js';
import { generatedSecret } from './storage.js';

/** A topic for each person who gets mail, the events topic, and what webhooks and Slack need. */
export class Notifications {
  readonly events: Topic;
  readonly webhookSecret?: ISecret;
  readonly settings: Pick<ControlSettings, 'mailTopicPrefix' | 'eventsTopic' | 'webhooks' | 'slack'>;
  private readonly secrets = new Set<ISecret>();

  constructor(scope: Construct, deployment: StackSettings) {
    const masterKey = deployment.encryptionKey ?? Alias.fromAliasName(scope, 'SnsKey', 'alias/aws/sns');
    this.events = new Topic(scope, 'Events', { masterKey });

    // Named after the address, so that neither the function's environment nor its role grows with the list, and
    // nobody must confirm again because someone else came or went.
    const prefix = `${deployment.name}-mail-`;
    // An auditor's only mail is the sign-in link.
    const directory = new ApproverDirectory(deployment.approvers, deployment.signIn ? [] : deployment.auditors);
    for (const person of directory.peopleAndAuditors) {
      const id = approverId(person);
      const topic = new Topic(scope, `Approver${id}`, {
        topicName: prefix + id,
        displayName: 'Countersign',
        masterKey,
      });
      (topic.node.defaultChild as CfnTopic).addMetadata('countersign:approver', person);
      new Subscription(topic, 'Mail', { topic, protocol: SubscriptionProtocol.EMAIL, endpoint: person });
    }

    const webhooks: ControlSettings['webhooks'][number][] = [];
    for (const webhook of deployment.webhooks ?? []) {
      const { url, secret } = typeof webhook === 'string' ? { url: webhook, secret: undefined } : webhook;
      const signer = secret ?? this.webhookSecret ?? sharedWebhookSecret(scope, deployment);
      if (!secret) this.webhookSecret = signer;
      this.secrets.add(signer);
      webhooks.push({ url, secret: secretIdOf(scope, signer) });
    }
    if (deployment.slack) this.secrets.add(deployment.slack);

    this.settings = {
      mailTopicPrefix: Stack.of(scope).formatArn({ service: 'sns', resource: prefix }),
      eventsTopic: this.events.topicArn,
      webhooks,
      slack: deployment.slack && secretIdOf(scope, deployment.slack),
    };
  }

  /** The people's topics alone. */
  grantMail(grantee: IGrantable): void {
    Grant.addToPrincipal({ grantee, actions: ['sns:Publish'], resourceArns: [`${this.settings.mailTopicPrefix}*`] });
  }

  grantSend(grantee: IGrantable): void {
    const resourceArns = [this.events.topicArn, `${this.settings.mailTopicPrefix}*`];
    Grant.addToPrincipal({ grantee, actions: ['sns:Publish'], resourceArns });
    for (const secret of this.secrets) grantSecret(secret, grantee);
  }
}

function sharedWebhookSecret(scope: Construct, deployment: StackSettings): Secret {
  const secret = generatedSecret(scope, 'WebhookSecret', 'Signs Countersign webhooks', deployment);
  acknowledge(secret, 'SMG4', 'Receivers hold a copy, so it can only be rotated together with them.');
  return secret;
}
