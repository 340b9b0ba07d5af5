// A LangGraph agent whose refunds wait for the people in a Countersign group, and are paid at most once.
import { randomUUID } from 'node:crypto';
import { MemorySaver } from '@langchain/langgraph';
import { createClient } from 'countersign-cdk';
import { createAgent, type ToolRuntime, tool } from 'langchain';
import * as z from 'zod';

const countersign = createClient({ url: process.env.COUNTERSIGN_URL ?? 'http://127.0.0.1:4747' });
const Refund = z.object({ order: z.string(), dollars: z.number().positive() });

function pay(approved: unknown): string {
  // An approver may have edited the arguments.
  const { order, dollars } = Refund.parse(approved);
  // Call your payment provider here.
  console.log(`Paid $${dollars} for order ${order}.`);
  return `Refunded $${dollars}.`;
}

const refund = tool(
  async (args, { configurable, toolCallId }: ToolRuntime) => {
    // A node that is retried, resumed or replayed has the same key, and gets the first result.
    const idempotencyKey = `${configurable?.thread_id}:${toolCallId}`;
    const request = { name: 'refund', args, approvers: 'finance', allowEdit: true, idempotencyKey };
    return JSON.stringify(await countersign.guard(request, pay));
  },
  { name: 'refund', description: 'Pay money back to a customer.', schema: Refund },
);

export const agent = createAgent({ model: 'openai:gpt-6.1-terra', tools: [refund], checkpointer: new MemorySaver() });

if (process.argv[1] === import.meta.filename) {
  const [prompt = 'Refund $40 for order A17', thread_id = randomUUID()] = process.argv.slice(2);
  const result = await agent.invoke({ messages: [{ role: 'user', content: prompt }] }, { configurable: { thread_id } });
  console.log(result.messages.at(-1)?.text);
}
