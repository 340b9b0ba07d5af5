import { expect, test } from 'vitest';
import { request, user, withReply } from '../models/support.js';
import { AFTERWARDS, FAILURES, KEY, RECORDINGS, recordingsIn, replay, UNDERSTOOD } from './recordings.js';

test('every recording has an expectation, and every expectation a recording', () => {
  expect(RECORDINGS.map(({ name }) => name).sort()).toEqual(Object.keys({ ...UNDERSTOOD, ...FAILURES }).sort());
});

test.each(recordingsIn(UNDERSTOOD))('$name is understood, and goes back as its provider needs', async (recording) => {
  const { model, requests, problems } = await replay(recording);
  let history: any[] = [user('Begin.')];
  for (const [calls, text, tokens] of UNDERSTOOD[recording.name]) {
    const reply = await model.generate(request(history));
    const { input_tokens, output_tokens, cached_input_tokens } = reply.usage!;

    expect(reply.calls.map(({ name }) => name)).toEqual(calls);
    expect(reply.text.slice(0, text.length || 1)).toBe(text);
    expect([input_tokens, output_tokens, cached_input_tokens]).toEqual(tokens);
    history = [...withReply(history, reply), ...(calls.length === 0 ? [user('Go on.')] : [])];
  }
  expect(await model.generate(request(history))).toMatchObject({ text: AFTERWARDS });
  expect(problems).toEqual([]);

  const replies = recording.exchanges.filter(({ status }) => status === 200).map(({ response }) => response);
  const { body } = requests.at(-1)!;
  if (recording.wire === 'responses') {
    expect(body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'] });
    expect(body.input.filter(({ id }) => id)).toEqual(replies.flatMap(({ output }) => output));
  } else {
    const sent = body.messages.filter(({ role }) => role === 'assistant');
    expect(sent).toEqual(replies.map(({ choices }) => neededBack(choices[0].message)));
  }
});

/** Everything that the provider must see again, and none of the blanks that it would refuse. */
function neededBack(message) {
  const kept = ['reasoning', 'reasoning_content', 'reasoning_details', 'extra_content', 'thought_signature'];
  return {
    role: 'assistant',
    content: message.content || null,
    ...Object.fromEntries(kept.map((field) => [field, message[field] ?? undefined])),
    tool_calls: message.tool_calls?.map((call) => ({
      id: call.id || expect.stringMatching(/^\w{9}$/),
      type: 'function',
      function: { arguments: '{}', ...call.function },
    })),
  };
}

test.each(recordingsIn(FAILURES))('$name ends with its cause and without the key', async (recording) => {
  const { model, requests } = await replay(recording);
  const [code, message] = FAILURES[recording.name];
  const error = await model.generate(request()).catch((thrown) => thrown);

  expect(error).toMatchObject({ name: 'ModelError', code, message: expect.stringMatching(message) });
  expect(error.message).not.toContain(KEY);
  expect(requests).toHaveLength(code === 'model_rate_limited' ? 5 : 1);
});
