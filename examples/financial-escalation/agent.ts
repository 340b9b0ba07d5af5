import { defineAgent, defineTool, type ToolContext } from 'countersign-cdk';
import * as z from 'zod';

const SUPERVISOR_ABOVE_DOLLARS = 10_000;

const parameters = z.object({ to: z.string().describe('The account to pay.'), dollars: z.number().positive() });

function send({ to, dollars }: z.output<typeof parameters>, ctx: ToolContext): object {
  // Call your bank here, and pass it ctx.idempotencyKey.
  ctx.state.set('user:sent_dollars', (ctx.state.get<number>('user:sent_dollars') ?? 0) + dollars);
  return { sent: dollars, to, approved_by: ctx.approval?.decidedBy };
}

const transferMoney = defineTool({
  name: 'transfer_money',
  description: 'Send money to an account.',
  parameters,
  requireConfirmation: { approvers: 'owner' },
  execute(args, ctx) {
    if (args.dollars <= SUPERVISOR_ABOVE_DOLLARS) return send(args, ctx);
    ctx.state.set('temp:escalated', args);
    ctx.actions.transferToAgent = 'supervisor';
    return 'Nothing was sent: a sum this large goes to a supervisor.';
  },
});

const releaseTransfer = defineTool({
  name: 'release_transfer',
  description: 'Send a large sum, once two people in finance agree.',
  parameters,
  requireConfirmation: { approvers: 'finance', quorum: 2, excludeRequester: true },
  execute: send,
});

export default defineAgent({
  name: 'teller',
  description: 'Everyday transfers.',
  model: 'openai:gpt-6.1-terra',
  instruction: 'Help the user move money.',
  tools: [transferMoney],
  subAgents: [
    defineAgent({
      name: 'supervisor',
      description: 'Transfers above $10,000.',
      instruction: 'Review the escalated transfer {temp:escalated?} and release it if it is sound.',
      tools: [releaseTransfer],
    }),
  ],
});
