import { isDeepStrictEqual as same } from 'node:util';
import { chatBody } from '../../../lib/models/chat.js';
import { responsesBody } from '../../../lib/models/responses.js';
import { historyProblem } from '../../support/model-server.js';
import type { History } from './history.js';

export function* oneResultInOrder({ world, calls, endOf }: History) {
  for (const { id, name, run, key, effects, results } of calls.filter((call) => call.key)) {
    const [result] = results;
    if (results.length > 1 || (!result && endOf(run))) yield `${id} has ${results.length} results`;
    if (!result || name === 'transfer_to_agent') continue;
    if (result.status === 'ok' && (effects.length === 0 || result.value !== `done ${key}`)) {
      yield `${id} has a result that its tool never returned`;
    }
    const deniesRunning = ['denied', 'expired', 'skipped'].includes(result.status);
    if (deniesRunning && effects.length > 0) yield `${id} ran, but its result is ${result.status}`;
  }
  for (const { messages, written } of world.prompts) {
    const asked = messages.flatMap((message) =>
      message.role === 'assistant' ? message.calls.map(({ id }) => id) : [],
    );
    const told = messages.filter((message) => message.role === 'tool');
    const answered = told.map(({ callId }) => callId);
    if (!same(asked, answered)) yield `The model asked for ${asked} and was told of ${answered}`;
    for (const { callId, text } of told) {
      const result = calls.find(({ id }) => id === callId)?.results[0];
      const gist = JSON.stringify(result?.value ?? result?.reason ?? '').slice(1, -1);
      if (!result || result.index >= written || !text.includes(gist)) yield `The model was told ${text} of ${callId}`;
    }
  }
}

export function* validOnBothWires({ world }: History) {
  const settings = { model: 'gpt-5', source: 'simulated' };
  for (const request of world.prompts) {
    const problem =
      historyProblem('chat', chatBody(request, settings)) ??
      historyProblem('responses', responsesBody(request, settings));
    if (problem) yield problem;
  }
}
