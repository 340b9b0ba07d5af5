import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { chatBody, responsesBody } from '../../lib/models/index.js';
import { historyProblem, viewOf } from '../support/model-server.js';
import { chatSays, provider, refundTool, request, responsesSays, user, WIRES, withReply } from './support.js';

const BUILDERS = { chat: chatBody, responses: responsesBody };
const refund = { name: 'refund', args: { dollars: 40 } };
const scripted = { text: '', calls: [{ name: 'refund', arguments: '{}' }] };
const reasoning = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' };
const callItem = { type: 'function_call', id: 'fc_1', call_id: 'call_a', name: 'refund', arguments: '{}' };

/** Asks `turns` times, answering every call. */
async function converse(model, turns, messages: any[] = [user('Go')]) {
  if (turns === 0) return messages;
  return converse(model, turns - 1, withReply(messages, await model.generate(request(messages))));
}

describe.each(WIRES)('on %s', (wire) => {
  test('a call is proposed, answered and followed by text', async () => {
    const { model, requests } = await provider(wire, [
      { text: 'One moment.', calls: [{ ...refund, id: 'abc' }] },
      { text: 'Done.' },
    ]);
    const first = await model.generate(request());
    const second = await model.generate(request(withReply([user('Refund order A17')], first)));

    expect(first).toMatchObject({
      text: 'One moment.',
      calls: [{ provider_id: 'abc', name: 'refund', arguments: '{"dollars":40}' }],
      usage: { input_tokens: 10, output_tokens: 5, cached_input_tokens: 0 },
    });
    expect(second).toMatchObject({ text: 'Done.', calls: [] });
    expect(requests[1]).toMatchObject({
      instruction: 'Help customers.',
      tools: ['refund'],
      messages: [
        { role: 'user', text: 'Refund order A17' },
        { role: 'assistant', text: 'One moment.', calls: [{ id: 'abc', arguments: '{"dollars":40}' }] },
        { role: 'tool', callId: 'abc', text: 'result 0' },
      ],
    });
  });

  test('empty and repeated ids are replaced, and keep their replacements', async () => {
    const calls = ['call_0', 'call_0', ''].map((id) => ({ ...refund, id }));
    const { model, requests, problems } = await provider(wire, [{ calls }]);
    await converse(model, 3);

    const ids = requests.map(({ messages }) => messages.flatMap((message) => message.calls.map(({ id }) => id)));
    expect(problems).toEqual([]);
    expect(new Set(ids[2]).size).toBe(6);
    expect(ids[2].slice(0, 3)).toEqual(ids[1]);
    expect(ids[1][0]).toBe('call_0');
  });

  test('broken arguments reach the workflow as written, and go back as valid JSON', async () => {
    const calls = ['{"dollars": 4', '', '[1]'].map((text) => ({ name: 'refund', arguments: text }));
    const { model, requests } = await provider(wire, [{ calls }, { text: 'Sorry.' }]);
    const history = await converse(model, 2);

    expect(history[1].calls.map((call) => call.arguments)).toEqual(['{"dollars": 4', '{}', '[1]']);
    expect(requests[1].messages[1].calls.map((call) => JSON.parse(call.arguments))).toEqual([
      { invalid_arguments: '{"dollars": 4' },
      {},
      { invalid_arguments: '[1]' },
    ]);
  });

  test('an image goes with its message', async () => {
    const { model, requests } = await provider(wire, [{ text: 'A dent.' }]);
    const bytes = new Uint8Array([9, 0xfb, 0xff, 0xfe, 0, 9]).subarray(1, 5);
    await model.generate(
      request([{ ...user('What is this?'), images: [{ name: 'x.png', mimeType: 'image/png', bytes }] }]),
    );

    expect(requests[0].last).toMatchObject({ text: 'What is this?', images: ['data:image/png;base64,+//+AA=='] });
  });

  test('no instruction, no tools and an empty reply are left out, and nothing is put between turns', () => {
    const history = [
      ...withReply([user('One')], scripted),
      user('Two'),
      ...withReply([], { text: ' ', calls: [] }),
      user('Three'),
    ];
    const body: any = BUILDERS[wire](request(history, { instruction: '', tools: [] }), { model: 'gpt-5' });

    expect(viewOf(wire, body).messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user', 'user']);
    expect((body.messages ?? body.input)[0]).toEqual({ role: 'user', content: 'One' });
    expect(body).not.toHaveProperty('tools');
  });

  test('any history is valid, and each request begins with the bytes of the one before', () => {
    const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 5 }), fc.constantFrom('', ' ', 'half \ud83d'));
    const call = fc.record({
      provider_id: fc.constantFrom(undefined, '', ' ', 'call_0', 'KikbB849t'),
      name: fc.constantFrom('refund', '', 'multi_tool_use.parallel', 'x'.repeat(80)),
      arguments: fc.oneof(text, fc.json({ maxDepth: 1 })),
    });
    const reply = fc.record({
      text,
      calls: fc.array(call, { maxLength: 3 }),
      source: fc.constantFrom('mine', 'other', ''),
    });
    const rawOf = ({ calls, source }) => {
      const data = wire === 'chat' ? { reasoning: source } : [reasoning, ...calls.map(() => callItem)];
      return source && (calls.length > 0 || wire === 'chat') ? { source, data } : undefined;
    };
    const models = fc.constantFrom('gpt-5', 'mistral-large', 'gemini-3-pro', 'deepseek-chat');

    fc.assert(
      fc.property(fc.array(fc.oneof(text, reply), { maxLength: 8 }), models, (steps, model) => {
        let history: any[] = [user('Go')];
        let before = '';
        for (const step of steps) {
          history =
            typeof step === 'string' ? [...history, user(step)] : withReply(history, { ...step, raw: rawOf(step) });
          const body = BUILDERS[wire](request(history), { model, source: 'mine' });
          const sent = JSON.stringify(body.messages ?? body.input).slice(0, -1);
          expect(historyProblem(wire, body)).toBeUndefined();
          expect(sent.slice(0, before.length)).toBe(before);
          expect(sent).not.toContain('"other"');
          before = sent;
        }
      }),
      { seed: 7, numRuns: 200 },
    );
  });

  test.each([
    ['a call with no result', (items) => items.slice(0, -1), /has no result/],
    ['a second result', (items) => [...items, items.at(-1)], /Got a result/],
    ['results out of order', (items) => [...items.slice(0, -2), items.at(-1), items.at(-2)], /Got a result/],
    ['a repeated id', (items) => [...items, ...items.slice(2)], /used twice/],
    ['an empty id', (items) => JSON.parse(JSON.stringify(items).replace(/"c\w{8}"/g, '""')), /no id/],
  ])('the test provider refuses %s', (_, spoil, problem) => {
    const history = withReply([user('Go')], { text: '', calls: [...scripted.calls, ...scripted.calls] });
    const body = BUILDERS[wire](request(history), { model: 'gpt-5' });
    const key = wire === 'chat' ? 'messages' : 'input';

    expect(historyProblem(wire, { ...body, [key]: spoil(body[key]) })).toMatch(problem);
  });
});

test('Responses stores nothing, asks for its reasoning and keeps optional parameters optional', () => {
  const tools = [{ ...refundTool, parameters: { $schema: 'draft', ...refundTool.parameters } }];
  const body = responsesBody(request(undefined, { tools }), { model: 'gpt-5' });

  expect(body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'] });
  expect(body.tools).toEqual([{ type: 'function', ...refundTool, strict: false }]);
});

test('reasoning goes back to the model and endpoint that wrote it, and to no other', async () => {
  const writer = await provider('responses', [responsesSays([reasoning, callItem]), { text: 'Done.' }]);
  const otherEndpoint = await provider('responses', [{ text: 'Done.' }]);
  const otherModel = await provider('responses', [], { model: 'another', baseURL: writer.url });
  const otherWire = await provider('chat', [], { baseURL: writer.url });
  const history = await converse(writer.model, 1);
  for (const { model } of [writer, otherModel, otherWire, otherEndpoint]) await model.generate(request(history));

  const sent = [...writer.requests.slice(1), ...otherEndpoint.requests];
  expect(sent.map(({ body }) => /sealed|fc_1/.test(JSON.stringify(body)))).toEqual([true, false, false, false]);
  expect(sent.map(({ results }) => results)).toEqual(Array(4).fill(['result 0']));
});

test.each([
  ['has no encrypted content', [{ ...reasoning, encrypted_content: null }, callItem]],
  ['is followed by nothing', [callItem, reasoning]],
])('reasoning that %s is not sent back, nor are the ids that refer to it', async (_, output) => {
  const { model, requests } = await provider('responses', [responsesSays(output), { text: 'Done.' }]);
  await converse(model, 2);

  expect(requests[1].body.input.slice(2, -1)).toEqual([{ ...callItem, id: undefined }]);
});

test('commentary is not part of the answer', async () => {
  const says = (phase, text) => ({
    type: 'message',
    role: 'assistant',
    phase,
    content: [{ type: 'output_text', text }],
  });
  const { model } = await provider('responses', [
    responsesSays([says('commentary', 'Adding.'), says('final_answer', '8')]),
  ]);

  expect(await model.generate(request())).toMatchObject({ text: '8' });
});

test('a signature stays on its call when the id is repaired, and parsed arguments are accepted', async () => {
  const extra_content = { google: { thought_signature: 'signed' } };
  const tool_calls = [{ extra_content, function: { name: 'refund', arguments: { dollars: 40 } } }];
  const { model, requests } = await provider('chat', [chatSays({ tool_calls }), { text: 'Done.' }], {
    model: 'gemini-3-pro',
  });
  await converse(model, 2);

  expect(requests[1].body.messages[2].tool_calls).toEqual([
    {
      id: requests[1].last.callId,
      type: 'function',
      extra_content,
      function: { name: 'refund', arguments: '{"dollars":40}' },
    },
  ]);
});

describe("after another model's call and a new prompt", () => {
  const foreign = { text: '', calls: [{ provider_id: 'toolu_01ADw53o3', name: 'refund', arguments: '{}' }] };
  const messagesFor = (model): any =>
    chatBody(request([...withReply([user('One')], foreign), user('Two')]), { model }).messages;

  test('Mistral gets an id of nine characters, and a turn between result and prompt', () => {
    const messages = messagesFor('mistral-large-latest');
    expect(messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool', 'assistant', 'user']);
    expect(messages[3].tool_call_id).toMatch(/^[A-Za-z0-9]{9}$/);
  });

  test('Gemini and DeepSeek get their stand-ins for reasoning, and others get neither', () => {
    expect(messagesFor('gemini-3-pro')[2].tool_calls[0].extra_content).toEqual({
      google: { thought_signature: 'skip_thought_signature_validator' },
    });
    expect(messagesFor('deepseek-reasoner')[2].reasoning_content).toBe('');
    expect(JSON.stringify(messagesFor('claude-sonnet-4-5'))).not.toMatch(/extra_content|reasoning_content/);
  });
});
