import { type Agent, createDeepAgent, type DeepAgentOptions, type Model } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { onTestFinished } from 'vitest';

/** Makes the calls that the prompt spells out, one a line, then answers with the first result exactly as it read it. */
export const puppet: Model = {
  id: 'puppet',
  async generate({ messages }) {
    const prompt = messages.findLastIndex((message) => message.role === 'user' && message.text.includes('{"call":'));
    const result = messages.slice(prompt).find((message) => message.role === 'tool');
    if (result) return { text: result.text, calls: [] };
    const calls = messages[prompt]!.text.match(/\{"call":.*/g)!.map((line) => JSON.parse(line));
    return { text: '', calls: calls.map(({ call, args }) => ({ name: call, arguments: JSON.stringify(args) })) };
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
    startAll: (...calls: [string, object][]): Promise<any> =>
      client.run(calls.map(([call, args]) => JSON.stringify({ call, args })).join('\n'), { sessionId }),
    close: () => local.close(),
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
