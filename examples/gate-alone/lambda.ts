// A Lambda function that never waits for people. Invoke it with a refund, and subscribe it to the stack's events topic.
import type { SNSEvent } from 'aws-lambda';
import { type Announcement, createClient, type GuardPending, type GuardResult } from 'countersign-cdk';

type Refund = { order: string; dollars: number };

const countersign = createClient({ url: process.env.COUNTERSIGN_URL ?? 'http://127.0.0.1:4747' });

function pay({ order, dollars }: Refund): string {
  // Call your payment provider here.
  console.log(`Paid $${dollars} for order ${order}.`);
  return `Refunded $${dollars}.`;
}

export async function handler(event: Refund | SNSEvent): Promise<GuardResult<string> | GuardPending | undefined> {
  if (!('Records' in event)) {
    const idempotencyKey = `refund-${event.order}`;
    return countersign.tryGuard({ name: 'refund', args: event, approvers: 'finance', idempotencyKey }, pay);
  }
  // SNS sends one message an invocation, and may send it twice.
  const { type, data }: Announcement = JSON.parse(event.Records[0]?.Sns.Message ?? '{}');
  // The topic tells of every run.
  if (type !== 'approval.decided' || data.tools[0]?.name !== 'refund') return undefined;
  return countersign.tryGuard({ run_id: data.run_id, name: 'refund' }, pay);
}
