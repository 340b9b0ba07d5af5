import { defineAgent, defineTool, type Model } from 'countersign-cdk';
import * as z from 'zod';

const hang = defineTool({
  name: 'hang',
  description: 'Outlives its timeout.',
  parameters: z.object({ n: z.number() }),
  timeoutSeconds: 1,
  execute: () => new Promise(() => setInterval(() => {}, 1_000)),
});

/** Asks for as many calls as the prompt says, in one reply. */
const model: Model = {
  id: 'counter',
  async generate({ messages }) {
    const last = messages.at(-1)!;
    const length = last.role === 'user' ? Number(last.text) : 0;
    return { text: 'Done.', calls: Array.from({ length }, (_, n) => ({ name: 'hang', arguments: `{"n":${n}}` })) };
  },
};

export default defineAgent({
  name: 'slow',
  model,
  tools: [hang],
  subAgents: [defineAgent({ name: 'hosted', model: 'openai:scripted' })],
});
