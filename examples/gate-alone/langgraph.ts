// A LangGraph agent whose interrupts are answered by the people in a Countersign group.
import { randomUUID } from 'node:crypto';
import { Command, MemorySaver } from '@langchain/langgraph';
import { createClient } from 'countersign-cdk';
import {
  type ActionRequest,
  createAgent,
  type Decision,
  type HITLRequest,
  humanInTheLoopMiddleware,
  tool,
} from 'langchain';
import * as z from 'zod';

const countersign = createClient({ url: process.env.COUNTERSIGN_URL ?? 'http://127.0.0.1:4747' });

const refund = tool(
  ({ order, dollars }) => {
    // Call your payment provider here, with an idempotency key.
    console.log(`Paid $${dollars} for order ${order}.`);
    return 'Refunded.';
  },
  {
    name: 'refund',
    description: 'Pay money back to a customer.',
    schema: z.object({ order: z.string(), dollars: z.number().positive() }),
  },
);

const agent = createAgent({
  model: 'openai:gpt-6.1-terra',
  tools: [refund],
  middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
  checkpointer: new MemorySaver(),
});

async function ask({ name, args }: ActionRequest): Promise<Decision> {
  const answer = await countersign.requestApproval({ name, args, approvers: 'finance', allowEdit: true });
  // Always resumed as an edit, so that what runs is what the approver saw last.
  return answer.approved
    ? { type: 'edit', editedAction: { name, args: answer.args } }
    : { type: 'reject', message: answer.reason };
}

const thread = { configurable: { thread_id: randomUUID() } };
const prompt = process.argv[2] ?? 'Refund $40 for order A17';
let result = await agent.invoke({ messages: [{ role: 'user', content: prompt }] }, thread);

while (result.__interrupt__?.[0]) {
  const { actionRequests } = result.__interrupt__[0].value as HITLRequest;
  const decisions = await Promise.all(actionRequests.map(ask));
  result = await agent.invoke(new Command({ resume: { decisions } }), thread);
}
console.log(result.messages.at(-1)?.text);
