import { ConfirmSubscriptionCommand, GetSubscriptionAttributesCommand, SNSClient } from '@aws-sdk/client-sns';

/** What the link in SNS's confirmation mail holds. */
export interface Confirmation {
  readonly topicArn: string;
  readonly region: string;
  readonly token: string;
}

/** Reads a confirmation link without following it. Mail filters wrap a link in a parameter of their own URL. */
export function readConfirmationLink(link: string): Confirmation | undefined {
  if (!URL.canParse(link)) return undefined;
  const query = new URL(link).searchParams;
  const [topicArn, region] = /^arn:[\w-]+:sns:([a-z\d-]+):\d{12}:[\w-]+$/.exec(query.get('TopicArn') ?? '') ?? [];
  const token = query.get('Token');
  if (topicArn && region && token) return { topicArn, region, token };
  return [...query.values()].map(readConfirmationLink).find(Boolean);
}

/** Confirms a subscription so that unsubscribing takes AWS credentials. `locked` is SNS's word that it now does. */
export async function confirmSubscription({ topicArn, region, token }: Confirmation): Promise<{
  address?: string;
  subscription_arn?: string;
  locked: boolean;
}> {
  const client = new SNSClient({ region });
  const { SubscriptionArn } = await client.send(
    new ConfirmSubscriptionCommand({ TopicArn: topicArn, Token: token, AuthenticateOnUnsubscribe: 'true' }),
  );
  const { Attributes = {} } = await client.send(new GetSubscriptionAttributesCommand({ SubscriptionArn }));
  const locked = Attributes.ConfirmationWasAuthenticated === 'true';
  return { address: Attributes.Endpoint, subscription_arn: SubscriptionArn, locked };
}
