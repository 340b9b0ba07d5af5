// An OpenAI Agents SDK agent whose refunds wait for the people in a Countersign group, and are paid at most once.
import { randomUUID } from 'node:crypto';
import { Agent, run, tool } from '@openai/agents';
import { createClient } from 'countersign-cdk';
import * as z from 'zod';

interface Conversation {
  readonly id: string;
}

const countersign = createClient({ url: process.env.COUNTERSIGN_URL ?? 'http://127.0.0.1:4747' });
const Refund = z.object({ order: z.string(), dollars: z.number().positive() });

function pay(approved: unknown): string {
  // An approver may have edited the arguments.
  const { order, dollars } = Refund.parse(approved);
  // Call your payment provider here.
  console.log(`Paid $${dollars} for order ${order}.`);
  return `Refunded $${dollars}.`;
}

export const refund = tool<typeof Refund, Conversation>({
  name: 'refund',
  description: 'Pay money back to a customer.',
  parameters: Refund,
  execute(args, runContext, details) {
    // A saved run state that is resumed twice has the same key, and gets the first result.
    const idempotencyKey = `${runContext?.context.id}:${details?.toolCall?.callId}`;
    return countersign.guard({ name: 'refund', args, approvers: 'finance', allowEdit: true, idempotencyKey }, pay);
  },
});

export const agent = new Agent<Conversation>({ name: 'support', model: 'gpt-6.1-terra', tools: [refund] });

if (process.argv[1] === import.meta.filename) {
  const [prompt = 'Refund $40 for order A17', id = randomUUID()] = process.argv.slice(2);
  console.log((await run(agent, prompt, { context: { id } })).finalOutput);
}
