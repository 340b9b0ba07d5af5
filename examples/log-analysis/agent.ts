import { defineAgent, defineTool } from 'countersign-cdk';
import * as z from 'zod';

const analyseLog = defineTool({
  name: 'analyse_log',
  description: 'Count the errors in an uploaded log, and save a report.',
  parameters: z.object({ name: z.string().describe("The file's name.") }),
  async execute({ name }, ctx) {
    const log = await ctx.loadArtifact(name);
    if (!log) throw new Error(`There is no file ${name}; the session has ${(await ctx.listArtifacts()).join(', ')}`);
    const counts = new Map<string, number>();
    for (const [, message = ''] of log.text.matchAll(/\bERROR\b[: ]*(.*)/g)) {
      counts.set(message, (counts.get(message) ?? 0) + 1);
    }
    const errors = [...counts].map(([message, count]) => ({ message, count })).sort((a, b) => b.count - a.count);
    const report = `reports/${name}.json`;
    const version = await ctx.saveArtifact(report, JSON.stringify(errors, null, 2), 'application/json');
    return { most_common: errors.slice(0, 5), report, version };
  },
});

export default defineAgent({
  name: 'analyst',
  model: 'openai:gpt-6.1-terra',
  instruction: 'Explain what went wrong in the logs that the user uploads.',
  tools: [analyseLog],
});
