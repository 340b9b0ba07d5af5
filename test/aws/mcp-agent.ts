import { randomUUID } from 'node:crypto';
import { defineAgent, defineTool } from 'countersign-cdk';
import * as z from 'zod';

const refund = defineTool({
  name: 'refund',
  description: 'Pays money back.',
  parameters: z.object({ dollars: z.number() }),
  requireConfirmation: { approvers: 'finance' },
  execute: ({ dollars }) => `Paid ${dollars}`,
});

const ticket = defineTool({
  name: 'ticket',
  description: 'Gives a new id each time that it runs.',
  parameters: z.object({}),
  execute: () => randomUUID(),
});

export default defineAgent({ name: 'payments', tools: [refund, ticket], expose: true });
