import { isDeepStrictEqual as same } from 'node:util';
import { chatBody } from '../../../lib/models/chat.js';
import { responsesBody } from '../../../lib/models/responses.js';
import { historyProblem } from '../../support/model-server.js';
import { REPEATABLE, ruleFor, UNGATED } from '../company.js';
import type { CallFacts, Facts } from './facts.js';

/** Whether a gated call ran again, after an attempt whose outcome is unknown, with nobody warned in between. */
function repeatsUnwarned(call: CallFacts, before: CallFacts[]): boolean {
  const args = call.effects[0]?.args;
  if (!args || UNGATED.includes(call.name) || ruleFor(args.amount as number) === false) return false;
  const twins = before.filter(
    (other) => other.epoch === call.epoch && other.name === call.name && same(other.effects[0]?.args, args),
  );
  // Two calls of one request are both in front of the approver before either runs.
  const asked = call.requests[0]?.index ?? Number.POSITIVE_INFINITY;
  const doubt = twins.findLastIndex(({ results: [result] }) => result?.status === 'unknown' && result.index < asked);
  return doubt >= 0 && ![...twins.slice(doubt), call].some(({ versions }) => versions.at(-1)?.warning);
}

export function* atMostOnce({ calls }: Facts) {
  for (const [index, call] of calls.entries()) {
    if (repeatsUnwarned(call, calls.slice(0, index)))
      yield `${call.id} repeated a doubtful call, and nobody was warned`;
  }
  for (const { id, name, effects, requests } of calls) {
    if (requests.length > 1) yield `${id} was put to people ${requests.length} times`;
    if (effects.length < 2) continue;
    if (!REPEATABLE.includes(name)) yield `${id} (${name}) ran ${effects.length} times`;
    else if (effects.some(({ overlaps }) => overlaps)) yield `${id} ran again while its first attempt was alive`;
    else if (effects.some(({ args }) => !same(args, effects[0]!.args))) yield `${id} ran again with other arguments`;
  }
}

export function* oneResultInOrder({ world, calls, endOf }: Facts) {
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

export function* validOnBothWires({ world }: Facts) {
  const settings = { model: 'gpt-5', source: 'simulated' };
  for (const request of world.prompts) {
    const problem =
      historyProblem('chat', chatBody(request, settings)) ??
      historyProblem('responses', responsesBody(request, settings));
    if (problem) yield problem;
  }
}
