import { isBedrockName } from '../core/agent/bedrock-use.js';
import { type AiSdkModel, type Model, modelLabel } from '../core/agent/model.js';
import { namedBedrockModel } from './bedrock/model.js';
import type { Environment } from './endpoint.js';
import { namedOpenaiModel } from './openai-model.js';

/** Its code is loaded when it is first asked, so that other agents start without it. */
function fromAiSdk(model: AiSdkModel, env: Environment): Model {
  return {
    id: modelLabel(model),
    generate: async (request) => (await import('./ai-sdk/model.js')).generate(model, env, request),
  };
}

/** The model that an agent's `model` stands for. `env` is read when a request is made, but not by the AWS SDK. */
export function resolveModel(choice: string | AiSdkModel, env: Environment = process.env): Model {
  if (typeof choice !== 'string') return fromAiSdk(choice, env);
  return isBedrockName(choice) ? namedBedrockModel(choice) : namedOpenaiModel(choice, env);
}
