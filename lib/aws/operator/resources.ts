import {
  type CloudFormationClient,
  DescribeStackResourceCommand,
  paginateListStackResources,
} from '@aws-sdk/client-cloudformation';

export interface Resource {
  readonly stack: string;
  readonly type?: string;
  readonly logicalId: string;
  readonly physicalId: string;
}

/** The resources of a deployed stack and of the stacks nested in it. */
export async function* resourcesOf(client: CloudFormationClient, stack: string): AsyncGenerator<Resource> {
  for await (const page of paginateListStackResources({ client }, { StackName: stack })) {
    for (const summary of page.StackResourceSummaries ?? []) {
      const { ResourceType: type, LogicalResourceId: logicalId, PhysicalResourceId: physicalId } = summary;
      if (!logicalId || !physicalId) continue;
      if (type === 'AWS::CloudFormation::Stack') yield* resourcesOf(client, physicalId);
      else yield { stack, type, logicalId, physicalId };
    }
  }
}

export async function metadataOf<T>(
  client: CloudFormationClient,
  { stack, logicalId }: Resource,
  key: string,
): Promise<T | undefined> {
  const command = new DescribeStackResourceCommand({ StackName: stack, LogicalResourceId: logicalId });
  return JSON.parse((await client.send(command)).StackResourceDetail?.Metadata || '{}')[key];
}
