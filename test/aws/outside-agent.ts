import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineAgent, defineTool, mcpTools } from 'countersign-cdk';
import * as z from 'zod';

const FINANCE = { approvers: 'finance' };
const folder = process.env.SHARED_FOLDER ?? '.';

const refund = defineTool({
  name: 'refund',
  description: 'Pay money back.',
  parameters: z.object({ dollars: z.number() }),
  requireConfirmation: FINANCE,
  execute({ dollars }) {
    appendFileSync(join(folder, 'refunds'), `${dollars};`);
    return 'paid';
  },
});

const files = mcpTools({
  command: 'node',
  args: ['node_modules/@modelcontextprotocol/server-filesystem/dist/index.js', folder],
  only: ['write_file'],
  requireConfirmation: FINANCE,
});

export default defineAgent({
  name: 'desk',
  tools: [refund, files],
  expose: ['refund', 'write_file'],
  gates: {
    wire: FINANCE,
    pay: { gate: false, budgets: [{ name: 'payments', max: 200, amount: ({ dollars }) => dollars }] },
    deploy: () => existsSync(join(folder, 'freeze')) && FINANCE,
    '*': false,
  },
});
