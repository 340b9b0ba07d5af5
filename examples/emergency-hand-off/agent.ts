import { defineAgent, defineTool } from 'countersign-cdk';
import * as z from 'zod';

const assess = defineTool({
  name: 'assess',
  description: 'Record how urgent the situation is.',
  parameters: z.object({ level: z.int().min(1).max(10), summary: z.string() }),
  execute({ level, summary }, ctx) {
    ctx.state.set('incident', { level, summary });
    // The tool decides on the hand-off, so it does not depend on the model choosing to.
    if (level > 9) ctx.actions.transferToAgent = 'emergency';
    return { recorded: true, level };
  },
});

const pageOnCall = defineTool({
  name: 'page_on_call',
  description: 'Wake the engineer on call.',
  parameters: z.object({ message: z.string() }),
  execute({ message }, ctx) {
    // Call your paging service here. The caller gets this result as it is, with no further model call.
    ctx.actions.skipSummarization = true;
    return { paged: true, message };
  },
});

export default defineAgent({
  name: 'triage',
  description: 'First contact.',
  model: 'openai:gpt-6.1-terra',
  instruction: 'Assess each report from 1 to 10, then advise the user.',
  tools: [assess],
  subAgents: [
    defineAgent({
      name: 'emergency',
      description: 'Incidents of level 10.',
      instruction: 'Page the engineer on call about this incident: {incident}',
      tools: [pageOnCall],
    }),
  ],
});
