import { defineAgent, defineTool } from 'countersign-cdk';
import * as z from 'zod';
import { INSTRUCTION, READ_PAGE, REFUND } from '../support/workload.mjs';

export function supportAgent({ model, gate, pay, readPage }) {
  return defineAgent({
    name: 'support',
    model,
    instruction: INSTRUCTION,
    maxSteps: 1_000,
    tools: [
      defineTool({
        ...REFUND,
        parameters: z.object({ order: z.string(), dollars: z.number() }),
        requireConfirmation: gate,
        execute: pay,
      }),
      defineTool({ ...READ_PAGE, parameters: z.object({ page: z.number() }), execute: readPage }),
    ],
  });
}
