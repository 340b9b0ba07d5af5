import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { openMcpDesk } from './desk.js';
import { serve } from './loopback.js';

/** A server on the official SDK that refuses every revision before 2026-07-28. */
async function connect(options = {}) {
  const store = new InMemoryTaskStore();
  onTestFinished(() => store.close());
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 1 });
  const calls: any[] = [];
  let settle: (() => Promise<void>) | undefined;

  function newServer() {
    const server = new McpServer({ name: 'bank', version: '1' }, { extensions: [tasks] });
    const inputSchema = z.object({ city: z.string().meta({ 'x-mcp-header': 'City' }) });
    server.registerTool('pay', { inputSchema }, ({ city }) => ({
      content: [{ type: 'text', text: `Paid in ${city}` }],
    }));
    server.registerTool('audit', { inputSchema: z.object({ fail: z.boolean() }) }, async ({ fail }, ctx) => {
      const task = await tasks.create(ctx);
      const work = store.handle(task.taskId);
      settle = () =>
        fail
          ? work.fail({ code: -32603, message: 'Books missing' })
          : work.complete({ content: [{ type: 'text', text: 'All in order' }] });
      return task;
    });
    return server;
  }

  const handler = createMcpHandler(newServer, { legacy: 'reject' });
  const { url } = await serve(async ({ method, headers }, response, body) => {
    if (body?.method === 'tools/call') calls.push(body.params);
    const answer = await handler.fetch(
      new Request(url, { method, headers: headers as any, body: JSON.stringify(body) }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
    // The work ends only once the client has seen it unfinished.
    if (body?.method === 'tasks/get') {
      await settle?.();
      settle = undefined;
    }
  });
  return { calls, ...(await openMcpDesk(url, options)) };
}

test('an approved call runs once, with its key and the arguments that the server wants in headers', async () => {
  const desk = await connect({ requireConfirmation: true });
  const run = await desk.start('pay', { city: 'Zürich' });
  expect(desk.calls).toEqual([]);
  expect(await desk.approve(run)).toBe('Paid in Zürich');
  expect(desk.calls).toMatchObject([{ _meta: { 'countersign/idempotencyKey': expect.stringMatching(/.{8}/) } }]);
});

test('a tool that answers with a task is waited for', async () => {
  const { call, calls } = await connect();
  expect(await call('audit', { fail: false })).toBe('All in order');
  expect(JSON.parse(await call('audit', { fail: true }))).toEqual({ status: 'error', error: 'Books missing' });
  expect(calls).toHaveLength(2);
});
