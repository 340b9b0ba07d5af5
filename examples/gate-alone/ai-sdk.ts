// A Vercel AI SDK agent whose refunds wait for the people in a Countersign group, and are paid at most once.
import { randomUUID } from 'node:crypto';
import { openai } from '@ai-sdk/openai';
import { generateText, stepCountIs, type Tool, tool } from 'ai';
import { createClient, type GuardResult } from 'countersign-cdk';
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

export function refundTool(chatId: string): Tool<z.infer<typeof Refund>, GuardResult<string>> {
  return tool({
    description: 'Pay money back to a customer.',
    inputSchema: Refund,
    execute(args, { toolCallId, abortSignal: signal }) {
      // A history that is posted twice has the same key, and gets the first result.
      const idempotencyKey = `${chatId}:${toolCallId}`;
      // Stopping the chat withdraws the request.
      const request = { name: 'refund', args, approvers: 'finance', allowEdit: true, idempotencyKey, signal };
      return countersign.guard(request, pay);
    },
  });
}

export const settings = { model: openai.chat('gpt-6.1-terra'), stopWhen: stepCountIs(10) };

if (process.argv[1] === import.meta.filename) {
  const [prompt = 'Refund $40 for order A17', chatId = randomUUID()] = process.argv.slice(2);
  console.log((await generateText({ ...settings, tools: { refund: refundTool(chatId) }, prompt })).text);
}
