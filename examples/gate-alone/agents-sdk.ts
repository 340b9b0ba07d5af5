// An OpenAI Agents SDK agent whose interruptions are answered by the people in a Countersign group.
import { Agent, type RunToolApprovalItem, run, tool } from '@openai/agents';
import { createClient, type GateOutput } from 'countersign-cdk';
import * as z from 'zod';

const countersign = createClient({ url: process.env.COUNTERSIGN_URL ?? 'http://127.0.0.1:4747' });

const refund = tool({
  name: 'refund',
  description: 'Pay money back to a customer.',
  parameters: z.object({ order: z.string(), dollars: z.number().positive() }),
  needsApproval: true,
  execute({ order, dollars }) {
    // Call your payment provider here, with an idempotency key.
    console.log(`Paid $${dollars} for order ${order}.`);
    return 'Refunded.';
  },
});

const agent = new Agent({ name: 'support', model: 'gpt-6.1-terra', tools: [refund] });

/** No `allowEdit`: `state.approve` runs the model's own arguments, so an edit would be shown and not obeyed. */
function ask(call: RunToolApprovalItem): Promise<GateOutput> {
  const args = JSON.parse(call.arguments ?? '{}');
  return countersign.requestApproval({ name: call.name ?? 'tool', args, approvers: 'finance' });
}

let result = await run(agent, process.argv[2] ?? 'Refund $40 for order A17');

while (result.interruptions.length > 0) {
  const { state, interruptions } = result;
  await Promise.all(
    interruptions.map(async (call) => {
      const { approved, reason } = await ask(call);
      if (approved) state.approve(call);
      else state.reject(call, { message: reason });
    }),
  );
  result = await run(agent, state);
}
console.log(result.finalOutput);
