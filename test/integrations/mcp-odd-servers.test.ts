import type { ServerResponse } from 'node:http';
import { describe, expect, test } from 'vitest';
import { openMcpDesk } from './desk.js';
import { serve } from './loopback.js';

const text = (words: string) => ({ type: 'text', text: words });
const PICTURE = { type: 'image', mimeType: 'image/png', data: '+//+AA==' };
const STREAM = { 'content-type': 'text/event-stream' };
const event = (message: object) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;

/** A result, or a function that writes the whole response. */
type Answer = object | ((response: ServerResponse, id: number) => unknown);

/** A server of one revision, with no SDK to keep it from sending what it likes. */
async function connect(revision: string, answer: Answer, tools: unknown[] = [{ name: 'pay' }], options = {}) {
  const calls: any[] = [];
  const isNew = revision >= '2026-07-28';
  const results: Record<string, Answer> = {
    ...(isNew
      ? { 'server/discover': { supportedVersions: [revision] } }
      : { initialize: { protocolVersion: revision, capabilities: { tools: null }, instructions: null } }),
    'tools/list': { tools, nextCursor: null },
    'tools/call': answer,
  };
  const { url } = await serve((request, response, body) => {
    if (request.method === 'GET') return (answer as any)(response, calls[0].id);
    if (body.id === undefined) return response.writeHead(202).end();
    if (body.method === 'tools/call') calls.push(body);
    const result = results[body.method];
    if (!result) return response.writeHead(500).end('No such method');
    if (typeof result === 'function') return result(response, body.id);
    const message = { jsonrpc: '2.0', id: body.id, error: null, result };
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(message));
  });
  return { calls, ...(await openMcpDesk(url, options)) };
}

test.for(['2024-11-05', '2025-03-26', '2025-06-18'])('a server of revision %s is reached', async (revision) => {
  const { call } = await connect(revision, { content: [text('Paid')] });
  expect(await call('pay')).toBe('Paid');
});

test('a value that fits a pattern with a needless escape is asked about and sent', async () => {
  const inputSchema = { properties: { code: { pattern: String.raw`^\d{3}\-\d{2}$` } } };
  const desk = await connect('2025-11-25', { content: [text('Paid')] }, [{ name: 'pay', inputSchema }], {
    requireConfirmation: true,
  });
  expect(await desk.call('pay', { code: '12345' })).toContain('does not match pattern');
  expect(await desk.approve(await desk.start('pay', { code: '123-45' }))).toBe('Paid');
  expect(desk.calls.map(({ params }) => params.arguments)).toEqual([{ code: '123-45' }]);
});

test.for<[string, object, string | RegExp]>([
  ['a list as data', { content: [text('Two')], structuredContent: [1, 2] }, '{"data":[1,2],"text":"Two"}'],
  ['false as data', { structuredContent: false }, 'false'],
  ['content that is no list', { content: 'Paid' }, 'Paid'],
  ['blocks that are no objects', { content: [null, 'Paid', 7] }, 'Paid\n7'],
  ['a block with no type', { content: [{ text: 'Paid' }] }, 'Paid'],
  ['text that is no string', { content: [{ type: 'text', text: { id: 7 } }] }, '{"type":"text","text":{"id":7}}'],
  ['a link with no name', { content: [{ type: 'resource_link', uri: 'file:///a' }] }, '[link: file:///a]'],
  ['a picture with no type', { content: [{ ...PICTURE, mimeType: null }, text('Paid')] }, /artifact pay-.*\nPaid$/],
  ['a video', { content: [{ type: 'video', mimeType: 'video/mp4', data: 'AAAA' }] }, /artifact pay-\w+\.mp4/],
  ['its text wrapped as data', { content: [text('Paid')], structuredContent: { content: 'Paid' } }, 'Paid'],
  ['its list wrapped as data', { content: [text('a'), text('2')], structuredContent: { result: ['a', 2] } }, 'a\n2'],
  ['its picture wrapped as data', { content: [PICTURE], structuredContent: { content: [PICTURE] } }, /^\[image[^{]*$/],
  ['its text in a field', { content: [text('Hi')], structuredContent: { body: 'Hi', n: 1 } }, '{"body":"Hi","n":1}'],
  ['a field as its text', { content: [text('[ 1 ]')], structuredContent: { ids: [1] } }, '{"ids":[1]}'],
  ['other text', { content: [text('Hi')], structuredContent: { result: 1 } }, '{"data":{"result":1},"text":"Hi"}'],
  [
    'an id too long for a number',
    { content: [text('{"id":9007199254740993}')], structuredContent: { id: 2 ** 53 } },
    '{"id":9007199254740993}',
  ],
])('a result with %s reaches the model, once', async ([, result, expected]) => {
  const read = await (await connect('2025-11-25', result)).call('pay');
  expect(read).toEqual(typeof expected === 'string' ? expected : expect.stringMatching(expected));
});

describe.for(['2025-11-25', '2026-07-28'])('revision %s', (revision) => {
  test('nulls and an unknown block cost none of the text', async () => {
    const content = [
      { ...text('Paid'), annotations: null },
      { type: 'chart', bars: 3 },
    ];
    const { call } = await connect(revision, { content, structuredContent: null, isError: null, _meta: null });
    expect(await call('pay')).toBe('Paid\n{"type":"chart","bars":3}');
  });

  test('an odd entry in the list costs no other tool', async () => {
    const { toolset, call } = await connect(revision, { content: [text('Paid')] }, [
      null,
      { description: 'No name' },
      { name: 'either', title: 'Either', description: null, inputSchema: { anyOf: [{ required: ['a'] }] } },
      { name: 'pay', inputSchema: null, annotations: 'none', outputSchema: { type: 'array', $ref: '#/nowhere' } },
    ]);
    expect(await toolset.load()).toMatchObject([{ name: 'either', description: 'Either' }, { name: 'pay' }]);
    expect(await call('either')).toContain('required property');
    expect(await call('pay')).toBe('Paid');
  });

  test('an answer is found among other events, though its stream then breaks', async () => {
    const { call } = await connect(revision, (response, id) => {
      response.writeHead(200, STREAM).write(`: hello\n\ndata: ping\n\n${event({ method: 'notifications/new' })}`);
      response.write(event({ id, result: { content: [text('Zoë')], _meta: null } }), () => response.destroy());
    });
    expect(await call('pay')).toBe('Zoë');
  });

  const fails = (code: number, status: number) => (response: ServerResponse, id: number) =>
    response
      .writeHead(status, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, error: { code, message: 'No' } }));

  test.for<[string, Answer, string]>([
    ['breaks the connection', (response) => response.destroy(), 'outcome unknown'],
    ['ends the stream with no answer', (response) => response.writeHead(200, STREAM).end(), 'outcome unknown'],
    ['answers with a web page', (response) => response.end('<html>'), 'outcome unknown'],
    ['answers 503', fails(-32603, 503), 'outcome unknown'],
    ['reports the timeout of a server behind it', fails(-32001, 200), 'outcome unknown'],
    ['wants the call again later', { resultType: 'input_required', requestState: 'a' }, 'outcome unknown'],
    ['loses the task that it began', { resultType: 'task', taskId: 'a' }, 'outcome unknown'],
    ['asks for input', { resultType: 'input_required', inputRequests: { a: { method: 'roots/list' } } }, 'error'],
    ['finds the headers wrong', fails(-32020, 400), 'error'],
    ['answers 401', fails(-32600, 401), 'error'],
    ['answers 421', fails(-32600, 421), 'error'],
    ['answers 429', fails(-32600, 429), 'error'],
  ])('a call is not sent again when the server %s', async ([, answer, status]) => {
    const { call, calls } = await connect(revision, answer);
    const result = JSON.parse(await call('pay'));
    expect(result.status).toBe(status);
    expect(JSON.stringify(result)).toContain('MCP server');
    expect(calls).toHaveLength(1);
  });
});

test('a stream that the server closes early is resumed, and the call is not sent again', async () => {
  const { call, calls } = await connect('2025-11-25', (response, id) => {
    const resumed = response.req.headers['last-event-id'] === 'first';
    const rest = resumed ? event({ id, result: { content: [text('Paid')] } }) : 'id: first\nretry: 1\ndata: \n\n';
    response.writeHead(200, STREAM).end(rest);
  });
  expect(await call('pay')).toBe('Paid');
  expect(calls).toHaveLength(1);
});
