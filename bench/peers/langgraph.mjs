import assert from 'node:assert/strict';
import { join } from 'node:path';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { Command } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { AIMessage, createAgent, humanInTheLoopMiddleware, tool } from 'langchain';
import * as z from 'zod';
import { ANSWER, INSTRUCTION, nextCall, PROMPT, READ_PAGE, REFUND } from '../support/workload.mjs';

class ScriptedModel extends BaseChatModel {
  constructor(steps) {
    super({});
    this.steps = steps;
  }

  _llmType() {
    return 'scripted';
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    const results = messages.filter((message) => message.type === 'tool').length;
    const call = nextCall(results, this.steps);
    const message = new AIMessage(call ? { content: '', tool_calls: [{ id: `call_${results}`, ...call }] } : ANSWER);
    return { generations: [{ text: message.text, message }] };
  }
}

export async function open({ folder, steps, pay, readPage }) {
  const checkpointer = SqliteSaver.fromConnString(join(folder, 'checkpoints.db'));
  checkpointer.db.pragma('synchronous = NORMAL');
  const agent = createAgent({
    model: new ScriptedModel(steps),
    systemPrompt: INSTRUCTION,
    tools: [
      tool(pay, { ...REFUND, schema: z.object({ order: z.string(), dollars: z.number() }) }),
      tool(readPage, { ...READ_PAGE, schema: z.object({ page: z.number() }) }),
    ],
    middleware: [humanInTheLoopMiddleware({ interruptOn: { [REFUND.name]: true } })],
    checkpointer,
  });
  const invoke = (input, id) => agent.invoke(input, { configurable: { thread_id: id }, recursionLimit: 10_000 });
  const start = (id) => invoke({ messages: [{ role: 'user', content: PROMPT }] }, id);
  return {
    async pause(id) {
      assert.equal((await start(id)).__interrupt__.length, 1);
      return id;
    },
    async approve(id) {
      return (await invoke(new Command({ resume: { decisions: [{ type: 'approve' }] } }), id)).messages.at(-1).text;
    },
    complete: async (id) => (await start(id)).messages.at(-1).text,
    close: () => checkpointer.db.close(),
  };
}
