import { setTimeout } from 'node:timers/promises';
import { defineAgent, type McpToolsOptions, mcpTools } from 'countersign-cdk';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDesk, puppet } from '../workspace/desk.js';
import { type Offered, startMcpServer } from './mcp-server.js';

const CLOSE: Offered = {
  name: 'close',
  annotations: { readOnlyHint: true, idempotentHint: true, destructiveHint: false },
  inputSchema: {
    type: 'object',
    properties: { id: { $ref: '#/$defs/id' }, why: { enum: ['fixed', 'spam'], default: 'fixed' } },
    required: ['id'],
    additionalProperties: false,
    $defs: { id: { type: 'integer', minimum: 1 } },
  },
};

async function connect(tools: Offered[], options: Partial<McpToolsOptions> = {}, serverOptions = {}) {
  const server = await startMcpServer(tools, serverOptions);
  const toolset = mcpTools({ url: server.url, ...options });
  return { server, toolset, ...(await openDesk(defineAgent({ name: 'support', model: puppet, tools: [toolset] }))) };
}

test('a tool waits for approval whatever its server claims, and runs once after that server restarts', async () => {
  let token = 'early';
  const { server, ...desk } = await connect([CLOSE], { headers: async () => ({ authorization: token }) });
  expect(server.methods).toEqual([]);
  token = 'late';
  const run = await desk.start('close', { id: 7 });
  expect(run).toMatchObject({ status: 'pending_approval', tools: [{ name: 'close', args: { id: 7 } }] });
  expect(server.calls).toEqual([]);

  await server.stop();
  await server.restart();
  expect(await desk.approve(run)).toBe('ran close');
  expect(server.calls).toEqual([
    { name: 'close', arguments: { id: 7 }, _meta: { 'countersign/idempotencyKey': expect.stringMatching(/.{8}/) } },
  ]);
  expect([...server.tokens]).toEqual(['late']);
  expect(server.methods.filter((method) => method === 'tools/list')).toHaveLength(1);
});

test("arguments that fail the server's schema reach neither a person nor the server", async () => {
  const broken = { name: 'broken', inputSchema: { type: 'object', $ref: '#/nowhere' } };
  const { server, call } = await connect([CLOSE, broken]);
  expect(await call('close', { id: 0 })).toContain('id: 0 is less than 1');
  expect(await call('close', { id: '7' })).toContain('integer');
  expect(await call('close', {})).toContain('required property');
  expect(await call('close', { id: 7, force: true })).toContain('force');
  expect(await call('broken')).toContain('cannot be applied');
  expect(server.calls).toEqual([]);
});

test('every page is listed, under names that models accept and that lead back to the right tool', async () => {
  const names = ['a.b', 'a_b', 'files/read', 'x'.repeat(100), `${'x'.repeat(100)}y`, 'constructor'];
  const desk = await connect(
    names.map((name) => ({ name })),
    { prefix: 't_', requireConfirmation: false },
  );
  const offered = (await desk.toolset.load()).map((tool) => tool.name);
  expect(offered).toEqual(expect.arrayContaining(['t_a_b', 't_files_read']));
  for (const name of offered) {
    expect(name).toMatch(/^t_[\w-]{1,62}$/);
    await desk.call(name);
  }
  expect(desk.server.calls.map(({ name }) => name).sort()).toEqual(names.sort());
});

test('only and gates choose tools and their gates by the names that the server uses', async () => {
  const tools = [{ name: 'find.all' }, CLOSE, { name: 'wipe' }];
  const desk = await connect(tools, { only: ['find.all', 'close'], gates: { 'find.all': false } });
  expect(desk.toolset.toolNames).toEqual(['find_all', 'close']);
  expect(await desk.call('find_all')).toBe('ran find.all');
  expect(JSON.parse(await desk.call('wipe')).status).toBe('error');
  expect((await desk.start('close', { id: 1 })).status).toBe('pending_approval');
  expect(desk.server.calls).toHaveLength(1);

  const misspelt = mcpTools({ url: desk.server.url, requireConfirmation: false, gates: { whipe: true } });
  await expect(misspelt.load()).rejects.toThrow('gates lists "whipe"; expected one of close, find.all, wipe');
});

test('budgets and sensitive arguments apply by the names that the server uses', async () => {
  const desk = await connect([CLOSE], {
    requireConfirmation: false,
    budgets: { close: [{ name: 'closings', max: 1 }] },
    sensitive: { close: ['id'] },
  });
  await desk.call('close', { id: 1 });
  expect(await desk.call('close', { id: 2 })).toContain('closings');
  expect(desk.server.calls).toHaveLength(1);
  expect(await desk.toolset.load()).toMatchObject([{ sensitive: ['id'] }]);
  expect(() => mcpTools({ url: desk.server.url, only: ['close'], budgets: { clsoe: [] } })).toThrow(
    'budgets lists "clsoe"',
  );
});

test('text, structured content, images and failures each reach the model', async () => {
  const text = (words: string) => ({ type: 'text', text: words });
  const results = {
    data: { content: [text('{ "open": 3 }')], structuredContent: { open: 3 } },
    mixed: { content: [text('Two files'), { type: 'resource', resource: { uri: 'file:///a', text: 'Zoë' } }] },
    picture: { content: [{ type: 'image', mimeType: 'image/png', data: '+//+AA==' }] },
    sad: { content: [text('No such ticket')], isError: true },
  };
  const tools: Offered[] = Object.entries(results).map(([name, result]) => ({ name, run: () => result }));
  const desk = await connect([...tools, { name: 'throws', run: () => Promise.reject(new Error('Disk full')) }], {
    requireConfirmation: false,
  });
  expect(await desk.call('data')).toBe('{"open":3}');
  expect(await desk.call('mixed')).toBe('Two files\nZoë');
  expect(JSON.parse(await desk.call('sad'))).toEqual({ status: 'error', error: 'No such ticket' });
  expect(await desk.call('throws')).toMatch(/"status":"error".*Disk full/);
  const [name] = /picture-\w+\.png/.exec(await desk.call('picture'))!;
  expect([...(await desk.client.downloadArtifact(desk.sessionId, name)).bytes]).toEqual([0xfb, 0xff, 0xfe, 0]);
});

test.for([true, false])('a connection lost during a call is an unknown outcome (JSON: %s)', async (json) => {
  const run: Offered['run'] = async (_, response) => {
    await setTimeout(50);
    response.destroy();
    return new Promise(() => {});
  };
  const desk = await connect([{ name: 'pay', run }], { requireConfirmation: false }, { enableJsonResponse: json });
  expect(await desk.call('pay')).toMatch(/"status":"outcome unknown".*no answer came/);
  expect(desk.server.calls).toHaveLength(1);
});

test('a server that is down keeps its tools listed, and a call to it is a plain error', async () => {
  const tools: Offered[] = [{ name: 'find' }];
  const { server, toolset, call } = await connect(tools, { requireConfirmation: false });
  await call('find');
  expect(server.sessions.size).toBe(0);
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());

  await server.stop();
  vi.setSystemTime(Date.now() + 61_000);
  expect(await call('find')).toMatch(/"status":"error".*no call was sent/);

  tools.push({ name: 'new' });
  await server.restart();
  vi.setSystemTime(Date.now() + 61_000);
  expect((await toolset.load()).map(({ name }) => name)).toEqual(['find', 'new']);
});

test('a refused token fails the run with the cause and without the secrets', async () => {
  const { url } = await startMcpServer([CLOSE]);
  const tools = [mcpTools({ url: `${url}?key=hush`, headers: { authorization: 'Bearer wrong' } })];
  const run = await (await openDesk(defineAgent({ name: 'support', model: puppet, tools }))).start('close');
  expect(run).toMatchObject({ status: 'failed', error: { message: expect.stringContaining('HTTP 401') } });
  expect(run.error.message).not.toMatch(/hush|wrong/);
  await expect(mcpTools({ url, headers: { key: 'hush\nhush' } }).load()).rejects.toThrow('header key is not one line');
});

test.for([
  [{ url: undefined }, 'no url'],
  [{ url: 'npx some-server' }, 'expected http'],
  [{ require_confirmation: false }, '"require_confirmation"'],
  [{ requireConfirmation: 'false' }, 'expected true, false'],
  [{ only: 'close' }, 'a list of tool names'],
  [{ only: ['close'], gates: { clsoe: true } }, 'gates lists "clsoe"'],
  [{ prefix: 'a.' }, 'sets prefix to "a."; expected up to 32'],
] as const)('the options %j are refused at once', ([options, words]) => {
  expect(() => mcpTools({ url: 'http://127.0.0.1:1/mcp', ...options } as any)).toThrow(words);
});
