import { type AiSdkModel, type ModelReply, type ModelRequest, modelLabel } from '../../core/agent/model.js';
import type { Environment } from '../endpoint.js';
import { explain } from '../explain.js';
import type { Failure } from '../failure.js';
import { objectOf } from '../fields.js';
import { type Attempt, generateWithRetries } from '../retries.js';
import { refusesConverseStream } from '../streaming/refusals.js';
import type { Reading } from '../wire.js';
import { factsOf, failureOfThrown } from './failures.js';
import { callOptionsOf } from './prompt.js';
import { readResult } from './reply.js';
import { joinParts } from './stream.js';

/** Asks a language model of the AI SDK. `env` is read only to keep its keys out of error messages. */
export function generate(model: AiSdkModel, env: Environment, request: ModelRequest): Promise<ModelReply> {
  const id = modelLabel(model);
  let streams = request.stream !== undefined;

  async function attempt({ source, signal, stream, ...conversation }: Attempt): Promise<Reading> {
    const options = { ...callOptionsOf(conversation, model, source), abortSignal: signal } as never;
    try {
      if (!stream || !streams) return readResult(objectOf(await model.doGenerate(options)));
      const { stream: parts } = (await model.doStream(options)) as { stream: ReadableStream<unknown> };
      return readResult(await joinParts(parts, stream, signal));
    } catch (error) {
      throw failureOfThrown(error);
    }
  }

  /** A run must not fail only because someone watches it. The provider may be Bedrock's. */
  function adapt(failure: Failure): boolean {
    if (!streams || !(refusesConverseStream(failure) || failure.kind === 'bad_request')) return false;
    streams = false;
    return true;
  }

  return generateWithRetries(request, {
    source: `ai-sdk:${id}`,
    attempt,
    adapt,
    explain: (failure, attempts) => explain(id, factsOf(model, env), failure, attempts),
  });
}
