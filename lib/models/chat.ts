import type { Usage } from '../core/agent/model.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { checkStop, failureOf, refused, unreadable } from './failure.js';
import { countOf, objectOf, objectsOf, textField, textOfParts, without } from './fields.js';
import { type AssistantTurn, NO_REPLY, turnsOf, UNSIGNED_BY_GEMINI, type WireTurn } from './history.js';
import { ChatJoiner } from './streaming/chat.js';
import {
  type Conversation,
  dataUrlOf,
  functionOf,
  proposedCall,
  type Reading,
  type Target,
  type Wire,
} from './wire.js';

/** Chat Completions. */
export const chatWire: Wire = {
  path: '/chat/completions',
  body: chatBody,
  read,
  usageOption: { stream_options: { include_usage: true } },
  joiner: (stream, request) => new ChatJoiner(stream, request),
};

const MISTRAL = /(?:mi[sx]|mini?s|codes|devs|magis|pix)tral/i;
const MISTRAL_ID = /^[A-Za-z0-9]{9}$/;
const DEEPSEEK = /deepseek/i;
const GOOGLE = /\.googleapis\.com$|^gemini/i;

/** Fields of a reply that mean nothing in a request, and that some servers fill with blanks. */
const REPLY_ONLY = ['annotations', 'audio', 'function_call', 'refusal'];

export function chatBody(conversation: Conversation, target: Target): JsonObject {
  const isMistral = matches(target, MISTRAL);
  const messages: JsonObject[] = [];
  for (const turn of turnsOf(conversation, target.source, isMistral ? MISTRAL_ID : undefined)) {
    // Mistral alone refuses a user message straight after a result.
    if (isMistral && turn.role === 'user' && messages.at(-1)?.role === 'tool') {
      messages.push({ role: 'assistant', content: NO_REPLY });
    }
    messages.push(chatMessageOf(turn, target));
  }
  const tools = conversation.tools.map((tool) => ({ type: 'function', function: functionOf(tool, target) }));
  return { model: target.model, messages, ...(tools.length > 0 && { tools }) };
}

function matches({ model, host = '' }: Target, family: RegExp): boolean {
  return family.test(model) || family.test(host);
}

function chatMessageOf(turn: WireTurn, target: Target): JsonObject {
  if (turn.role === 'assistant') return assistantMessage(turn, target);
  if (turn.role === 'tool') return { role: 'tool', tool_call_id: turn.callId, content: turn.text };
  if (turn.role === 'system' || turn.images.length === 0) return { role: turn.role, content: turn.text };
  const images = turn.images.map((image) => ({ type: 'image_url', image_url: { url: dataUrlOf(image) } }));
  return { role: 'user', content: turn.text === '' ? images : [{ type: 'text', text: turn.text }, ...images] };
}

function assistantMessage(turn: AssistantTurn, target: Target): JsonObject {
  const own = objectOf(turn.own);
  const message: JsonObject = {
    role: 'assistant',
    content: Array.isArray(own.content) ? own.content : turn.text || null,
    ...without(own, 'role', 'content', 'tool_calls', ...REPLY_ONLY),
  };
  if (turn.calls.length === 0) return message;

  const ownCalls = objectsOf(own.tool_calls);
  const calls: JsonObject[] = turn.calls.map(({ id, name, arguments: args }, index) => ({
    id,
    type: 'function',
    function: { name, arguments: args },
    ...without(objectOf(ownCalls[index]), 'id', 'type', 'function', 'index', 'custom'),
  }));
  // These providers want their own reasoning beside each call, and accept a placeholder for another model's call.
  if (matches(target, DEEPSEEK)) message.reasoning_content ??= '';
  if (matches(target, GOOGLE) && turn.own === undefined && calls[0]) {
    calls[0].extra_content = { google: { thought_signature: UNSIGNED_BY_GEMINI } };
  }
  return { ...message, tool_calls: calls };
}

function read(body: JsonObject): Reading {
  const [choice = {}] = objectsOf(body.choices);
  if (choice.error) throw failureOf(200, choice);
  const message = objectOf(choice.message);
  const reason = textField(choice.finish_reason);

  const refusal = textField(message.refusal) || textOfParts(message.content, 'refusal', 'refusal');
  if (refusal !== '') throw refused(refusal);
  checkStop(reason);
  if (!isObject(choice.message)) throw unreadable(body);

  return {
    text: textField(message.content) || textOfParts(message.content, 'text'),
    calls: objectsOf(message.tool_calls).map((call) => proposedCall(call.id, objectOf(call.function))),
    data: message,
    usage: usageOf(objectOf(body.usage)),
  };
}

function usageOf(usage: JsonObject): Usage {
  const input = countOf(usage.prompt_tokens);
  return {
    input_tokens: input,
    // Gemini bills thinking as output, but counts it only in the total.
    output_tokens: Math.max(countOf(usage.completion_tokens), countOf(usage.total_tokens) - input),
    cached_input_tokens: countOf(
      objectOf(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens,
    ),
  };
}
