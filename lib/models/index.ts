export { chatBody } from './chat.js';
export { openaiModel, resolveModel } from './openai-model.js';
export type { OpenAIModelOptions } from './options.js';
export { responsesBody } from './responses.js';
