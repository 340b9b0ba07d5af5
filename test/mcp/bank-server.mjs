// A stdio server of both revisions, on the official SDK. It adds a line to the file in its argument for each effect.
import { appendFileSync } from 'node:fs';
import { acceptedContent, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

const inputSchema = z.looseObject({});
const record = (name, args) => appendFileSync(process.argv[2], `${name} ${JSON.stringify(args)}\n`);
const says = (text) => ({ content: [{ type: 'text', text }] });
const requestedSchema = { type: 'object', properties: { memo: { type: 'string' } } };
const askForMemo = { memo: inputRequired.elicit({ message: 'Memo?', requestedSchema }) };
const store = new InMemoryTaskStore();

serveStdio(() => {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 100 });
  const server = new McpServer({ name: 'bank', version: '1' }, { extensions: process.argv[3] ? [tasks] : [] });
  const tool = (name, run) =>
    server.registerTool(name, { inputSchema }, (args, ctx) => {
      record(name, args);
      return run(args, ctx);
    });
  tool('pay', () => says('paid'));
  tool('decline', () => ({ ...says('Card declined'), isError: true }));
  // As a relay to a remote server would, it passes on that server's JSON-RPC error.
  tool('relay', ({ code }, { mcpReq }) => {
    console.log(JSON.stringify({ jsonrpc: '2.0', id: mcpReq.id, error: { code, message: 'From afar' } }));
    return new Promise(() => {});
  });
  tool('crash', () => process.exit(7));
  tool('hang', (_, ctx) => new Promise(() => ctx.mcpReq.signal.addEventListener('abort', () => record('stopped', {}))));
  tool('ask', (_, { mcpReq }) => {
    const answer = acceptedContent(mcpReq.inputResponses, 'memo');
    return answer ? says(`memo ${answer.memo}`) : inputRequired({ inputRequests: askForMemo });
  });
  tool('later', async (_, ctx) => {
    const task = await tasks.create(ctx);
    const handle = store.handle(task.taskId);
    handle.requireInput(askForMemo).then(({ memo }) => handle.complete(says(`later ${memo.content.memo}`)));
    return task;
  });
  return server;
});
