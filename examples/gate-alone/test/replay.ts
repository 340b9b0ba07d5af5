// Makes the framework that is named run one tool call twice, in its own way, and prints the answer each time.
const prompt = 'Refund $40 for order A17';

const replays = {
  /** Goes back to the checkpoint before the tools' node. */
  async 'langgraph.ts'() {
    const { agent } = await import('../langgraph.js');
    const thread = { configurable: { thread_id: 'thread' } };
    const results = [await agent.invoke({ messages: [{ role: 'user', content: prompt }] }, thread)];
    for await (const { next, config } of agent.graph.getStateHistory(thread)) {
      if (next.includes('tools')) results.push(await agent.invoke(null, config));
    }
    return results.map(({ messages }) => messages.at(-1).text);
  },

  /** Saves the run's state before the call, and resumes it twice. */
  async 'agents-sdk.ts'() {
    const { RunState, run } = await import('@openai/agents');
    const { agent, refund } = await import('../agents-sdk.js');
    const pausing = agent.clone({ tools: [{ ...refund, needsApproval: async () => true }] });
    const { state, interruptions } = await run(pausing, prompt, { context: { id: 'conversation' } });
    state.approve(interruptions[0]);
    const saved = state.toString();
    const resume = async () => (await run(pausing, await RunState.fromString(pausing, saved))).finalOutput;
    return [await resume(), await resume()];
  },

  /** Posts twice a history that ends with the user's consent to the call. */
  async 'ai-sdk.ts'() {
    const { generateText } = await import('ai');
    const { refundTool, settings } = await import('../ai-sdk.js');
    const tools = { refund: { ...refundTool('chat'), needsApproval: true } };
    const { content, response } = await generateText({ ...settings, tools, prompt });
    const { approvalId } = content.find(({ type }) => type === 'tool-approval-request');
    const consent = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] };
    const messages = [{ role: 'user', content: prompt }, ...response.messages, consent];
    const post = async () => (await generateText({ ...settings, tools, messages })).text;
    return [await post(), await post()];
  },
};

for (const answer of await replays[process.argv[2]]()) console.log(`Answer: ${answer}`);
