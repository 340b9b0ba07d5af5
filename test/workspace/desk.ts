import { type Agent, createDeepAgent, type DeepAgentOptions, type Model } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { onTestFinished } from 'vitest';

/** Makes the call that the prompt spells out, then answers with the result exactly as it read it. */
export const puppet: Model = {
  id: 'puppet',
  async generate({ messages }) {
    const prompt = messages.findLastIndex((message) => message.role === 'user' && message.text.includes('{"call":'));
    const result = messages.slice(prompt).find((message) => message.role === 'tool');
    if (result) return { text: result.text, calls: [] };
    const { call, args } = JSON.parse(/\{"call":.*/.exec(messages[prompt]!.text)![0]);
    return { text: '', calls: [{ name: call, arguments: JSON.stringify(args) }] };
  },
};

/** One session of an agent whose model is `puppet`, closed when the test ends. */
export async function openDesk(agent: Agent) {
  const local = await startLocal({ agent, durability: 'normal' });
  onTestFinished(() => local.close());
  const { client } = local;
  const sessionId = 'desk';
  const outputOf = (run: any): string => {
    if (run.status !== 'complete') throw new Error(`The run stopped as ${JSON.stringify(run)}`);
    return run.output;
  };
  const start = (call: string, args: object = {}): Promise<any> =>
    client.run(JSON.stringify({ call, args }), { sessionId });
  const call = async (name: string, args?: object) => outputOf(await start(name, args));
  return {
    client,
    sessionId,
    start,
    call,
    approve: async (run: any) => outputOf(await client.decide(run, [{ approved: true }])),
    write: (path: string, content: string) => call('write_file', { path, content }),
    sh: (command: string, timeout?: number) => call('execute', { command, timeout }),
    paths: async () => (await client.listFiles(sessionId)).map((file) => file.path),
    stored: async (path: string) => Buffer.from(await client.readFile(sessionId, path)).toString(),
  };
}

export function openCodingDesk(options: DeepAgentOptions = {}) {
  return openDesk(createDeepAgent({ model: puppet, ...options }));
}
