import {
  CloudFormationClient,
  DescribeStackResourceCommand,
  paginateListStackResources,
} from '@aws-sdk/client-cloudformation';
import { paginateListSubscriptionsByTopic, SNSClient } from '@aws-sdk/client-sns';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';

/** `missing`: the approver unsubscribed, or SNS dropped a subscription that was never confirmed. */
export type SubscriptionStatus = 'confirmed' | 'unconfirmed' | 'missing';

export interface ApproverHealth {
  readonly address: string;
  readonly topic_arn: string;
  readonly status: SubscriptionStatus;
  /** Whoever else is subscribed gets this approver's links, and can decide in their name. */
  readonly other_subscribers: readonly string[];
}

export interface StackHealth {
  readonly approvers: readonly ApproverHealth[];
  readonly dead_letters: readonly { readonly queue_url: string; readonly messages: number }[];
}

interface Resource {
  readonly stack: string;
  readonly type?: string;
  readonly logicalId: string;
  readonly physicalId: string;
}

/** The construct writes the address here, where it outlives the subscription. */
const ADDRESS_METADATA = 'countersign:approver';

async function* resourcesOf(client: CloudFormationClient, stack: string): AsyncGenerator<Resource> {
  for await (const page of paginateListStackResources({ client }, { StackName: stack })) {
    for (const summary of page.StackResourceSummaries ?? []) {
      const { ResourceType: type, LogicalResourceId: logicalId, PhysicalResourceId: physicalId } = summary;
      if (!logicalId || !physicalId) continue;
      if (type === 'AWS::CloudFormation::Stack') yield* resourcesOf(client, physicalId);
      else yield { stack, type, logicalId, physicalId };
    }
  }
}

async function addressOf(client: CloudFormationClient, { stack, logicalId }: Resource): Promise<string | undefined> {
  const command = new DescribeStackResourceCommand({ StackName: stack, LogicalResourceId: logicalId });
  return JSON.parse((await client.send(command)).StackResourceDetail?.Metadata || '{}')[ADDRESS_METADATA];
}

async function examineTopic(client: SNSClient, topicArn: string, address: string): Promise<ApproverHealth> {
  let status: SubscriptionStatus = 'missing';
  const others: string[] = [];
  for await (const page of paginateListSubscriptionsByTopic({ client }, { TopicArn: topicArn })) {
    // Until it is confirmed a subscription has a word where its ARN belongs, and again once it is deleted.
    for (const { SubscriptionArn: arn = '', Protocol: protocol, Endpoint: endpoint = '' } of page.Subscriptions ?? []) {
      const active = arn.startsWith('arn:');
      if (endpoint.toLowerCase() !== address.toLowerCase()) {
        if (active) others.push(`${protocol}:${endpoint}`);
      } else if (active) status = 'confirmed';
      else if (arn === 'PendingConfirmation' && status === 'missing') status = 'unconfirmed';
    }
  }
  return { address, topic_arn: topicArn, status, other_subscribers: others };
}

async function countMessages(client: SQSClient, queueUrl: string): Promise<number> {
  const command = new GetQueueAttributesCommand({
    QueueUrl: queueUrl,
    AttributeNames: ['ApproximateNumberOfMessages'],
  });
  return Number((await client.send(command)).Attributes?.ApproximateNumberOfMessages ?? 0);
}

/** Reads what fails silently in a deployed stack and the stacks nested in it. It changes nothing. */
export async function examineStack(stack: string, region?: string): Promise<StackHealth> {
  const cloudFormation = new CloudFormationClient({ region });
  const sns = new SNSClient({ region });
  const sqs = new SQSClient({ region, useQueueUrlAsEndpoint: false });
  const approvers: ApproverHealth[] = [];
  const deadLetters: StackHealth['dead_letters'][number][] = [];
  for await (const resource of resourcesOf(cloudFormation, stack)) {
    const { type, logicalId, physicalId } = resource;
    if (type === 'AWS::SQS::Queue' && logicalId.includes('DeadLetters')) {
      deadLetters.push({ queue_url: physicalId, messages: await countMessages(sqs, physicalId) });
    }
    const address = type === 'AWS::SNS::Topic' ? await addressOf(cloudFormation, resource) : undefined;
    if (address) approvers.push(await examineTopic(sns, physicalId, address));
  }
  return { approvers, dead_letters: deadLetters };
}
