// A stub model on loopback that speaks the wire of each coding agent, and proposes a fixed list of calls, one a turn.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** For each wire: the tool results in a request, and the events of a reply that makes `call`, or ends the turn. */
const WIRES = {
  claude: {
    results: ({ messages = [] }) => messages.flatMap(({ content }) => content).filter(({ tool_use_id }) => tool_use_id),
    events: (call, id) => [
      {
        type: 'message_start',
        message: { id: `msg_${id}`, role: 'assistant', content: [], usage: { input_tokens: 1, output_tokens: 1 } },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: call ? { type: 'tool_use', id, name: call.name, input: {} } : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: call
          ? { type: 'input_json_delta', partial_json: JSON.stringify(call.args) }
          : { type: 'text_delta', text: 'Done.' },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
      { type: 'message_stop' },
    ],
  },
  codex: {
    results: ({ input = [] }) => input.filter(({ type }) => type?.endsWith('_call_output')),
    events(call, id) {
      let item = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] };
      if (call?.text) item = { type: 'custom_tool_call', call_id: id, name: call.name, input: call.text };
      else if (call)
        item = { type: 'function_call', call_id: id, name: call.name, arguments: JSON.stringify(call.args) };
      return [
        { type: 'response.created', response: { id } },
        { type: 'response.output_item.done', item },
        { type: 'response.completed', response: { id } },
      ];
    },
  },
  gemini: {
    results: ({ contents = [] }) => contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse),
    events: (call) => [
      {
        candidates: [
          {
            content: { role: 'model', parts: [call ? { functionCall: call } : { text: 'Done.' }] },
            finishReason: 'STOP',
          },
        ],
      },
    ],
  },
};

/** `told` holds what the agent has told the model of each call. */
export async function startModel(host, calls) {
  const { results, events } = WIRES[host];
  const told = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || '{}');
    const seen = results(body);
    told.push(...seen.slice(told.length).map((result) => JSON.stringify(result)));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of events(calls[seen.length], `call_${seen.length}`))
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, told };
}
