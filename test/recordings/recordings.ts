import { readdirSync, readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { openaiModel } from '../../lib/models/index.js';
import { startModelServer } from '../support/model-server.js';

/** Replies of real providers, under others' licences. They are read from beside the repository and never copied. */
const FOLDER = new URL('../../../shared/recorded-replies/', import.meta.url);

export const RECORDINGS = readdirSync(FOLDER)
  .filter((file) => file.endsWith('.json'))
  .map((file) => ({ name: file.replace(/\.json$/, ''), ...JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8')) }));

/** The key that one of the recorded errors quotes back. */
export const KEY = 'invalid-key';
export const AFTERWARDS = 'The recording is over.';

/** For each reply that we accept: the tools called, the start of the text, and input, output and cached tokens. */
type Understood = [calls: string[], text: string, tokens: number[]];

export const UNDERSTOOD: Record<string, Understood[]> = {
  'azure-responses-encrypted-reasoning': [
    [['weather'], '', [85, 123, 0]],
    [[], 'Current weather', [240, 283, 0]],
  ],
  'deepseek-chat-reasoning-content': [
    [['load_capability'], 'Let me load', [563, 116, 512]],
    [['get_player_name', 'roll_dice'], 'Let me get', [875, 79, 0]],
    [[], '🎉', [976, 61, 896]],
  ],
  'gemini-chat-empty-call-id': [
    [['get_current_time'], '', [35, 74, 0]],
    [[], 'The current time', [66, 34, 0]],
  ],
  'groq-chat-400-tool-use-failed': [
    [['get_something_by_name'], '', [301, 52, 0]],
    [[], 'The first call', [336, 96, 256]],
  ],
  'mistral-chat-call-without-type': [
    [['get_weather'], '', [77, 12, 76]],
    [[], 'The current weather', [100, 29, 99]],
  ],
  'mistral-chat-content-array': [
    [[], '5 + 3', [23, 32, 0]],
    [[], '8 × 2', [63, 44, 0]],
  ],
  'ollama-chat-plain-call': [
    [['weather'], '', [195, 144, 0]],
    [[], 'The current weather', [381, 173, 0]],
  ],
  'openai-chat-parallel-calls': [
    [['delete_file', 'create_file'], '', [71, 46, 0]],
    [[], 'The file', [133, 19, 0]],
  ],
  'openai-responses-reasoning-text-and-call': [
    [['get_capital'], "I'll check", [63, 72, 0]],
    [[], 'The capital', [150, 16, 0]],
  ],
  'openrouter-chat-missing-arguments': [[['find_education_content'], "I'll search", [568, 48, 0]]],
  'openrouter-chat-reasoning-details': [
    [['reasoning_weather'], '', [626, 113, 0]],
    [[], 'The current weather', [762, 34, 0]],
    [[], 'Yes', [751, 100, 0]],
  ],
  'snowflake-chat-empty-fields': [
    [['get_weather'], '', [568, 55, 0]],
    [[], 'The weather', [642, 21, 0]],
  ],
  'xai-responses-parallel-calls': [
    [['weather', 'best_language_to_learn'], '', [396, 240, 192]],
    [[], 'The weather', [671, 97, 192]],
  ],
};

export const FAILURES: Record<string, [code: string, message: RegExp]> = {
  'azure-chat-429-rate-limit': ['model_rate_limited', /rate limit.*HTTP 429, 5 attempts/],
  'deepseek-chat-400-context-overflow': ['context_overflow', /maximum context length/],
  'groq-chat-404-unknown-model': ['model_not_found', /does not exist/],
  'openai-chat-length-empty': ['model_cut_off', /cut off/],
  'openai-chat-refusal': ['model_refused', /refused.*very sorry/],
  'openai-responses-401-bad-key': ['model_auth', /rejected the API key/],
  'openai-responses-length-cut-off': ['model_cut_off', /cut off.*max_output_tokens/],
  'openai-responses-refusal': ['model_refused', /refused.*very sorry/],
  'xai-responses-400-bad-key': ['model_auth', /rejected the API key/],
};

export const recordingsIn = (table) => RECORDINGS.filter(({ name }) => name in table);

/** Serves the exchanges in order and then a plain answer. A failure is repeated until `recover` is called. */
export async function replay({ name, wire, exchanges }) {
  let isFailing = name in FAILURES;
  const server = await startModelServer((_, index) => {
    const exchange = exchanges[isFailing ? 0 : index];
    if (!exchange) return { text: AFTERWARDS };
    return { status: exchange.status, body: exchange.response, headers: { 'retry-after': '0' } };
  });
  onTestFinished(server.close);
  return {
    ...server,
    model: openaiModel({ model: exchanges[0].request.model, wire, baseURL: server.url, apiKey: KEY }),
    recover() {
      isFailing = false;
    },
  };
}
