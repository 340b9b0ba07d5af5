import type { AiSdkModel, Image, ToolSpec } from '../../core/agent/model.js';
import { objectsOf, textField } from '../fields.js';
import {
  type AssistantTurn,
  inputOf,
  NO_MESSAGE,
  NO_OUTPUT,
  NO_REPLY,
  type SentCall,
  turnsOf,
  UNSIGNED_BY_GEMINI,
  wantsResultsAlone,
  withoutToolBlocks,
} from '../history.js';
import { type Conversation, functionOf } from '../wire.js';

type Part = Readonly<Record<string, unknown>>;

type PromptMessage =
  | { readonly role: 'system'; readonly content: string }
  | { readonly role: 'user' | 'assistant' | 'tool'; readonly content: Part[] };

export interface CallOptions {
  readonly prompt: PromptMessage[];
  readonly tools?: Part[];
  readonly toolChoice?: { readonly type: 'auto' };
}

const GEMINI_PLACEHOLDER = { thoughtSignature: UNSIGNED_BY_GEMINI };

/** The conversation as the AI SDK's specification has it. Replies from `source` go back with their metadata. */
export function callOptionsOf(conversation: Conversation, model: AiSdkModel, source?: string): CallOptions {
  const tools = conversation.tools.map((tool) => toolOf(tool, model));
  const turns = turnsOf(conversation, source);
  const names = new Map<string, string>();
  const prompt: PromptMessage[] = [];

  // With no tools on offer, Bedrock's provider would drop past calls, and the model would not know what was done.
  for (const turn of tools.length > 0 ? turns : turns.map(withoutToolBlocks)) {
    const last = prompt.at(-1);
    if (turn.role === 'system') {
      prompt.push({ role: 'system', content: turn.text });
    } else if (turn.role === 'assistant') {
      for (const { id, name } of turn.calls) names.set(id, name);
      prompt.push({ role: 'assistant', content: assistantParts(turn, model) });
    } else if (turn.role === 'tool') {
      const output = { type: 'text', value: turn.text.trim() === '' ? NO_OUTPUT : turn.text };
      const result = { type: 'tool-result', toolCallId: turn.callId, toolName: names.get(turn.callId), output };
      // Gemini wants the results of one reply in one message.
      if (last?.role === 'tool') last.content.push(result);
      else prompt.push({ role: 'tool', content: [result] });
    } else {
      if (last?.role === 'tool' && wantsResultsAlone(model.modelId)) {
        prompt.push({ role: 'assistant', content: textParts(NO_REPLY) });
      }
      const content = [...textParts(turn.text), ...turn.images.map((image) => imagePart(image, model))];
      prompt.push({ role: 'user', content: content.length > 0 ? content : textParts(NO_MESSAGE) });
    }
  }
  return { prompt, ...(tools.length > 0 && { tools, toolChoice: { type: 'auto' } }) };
}

function toolOf(tool: ToolSpec, { modelId }: AiSdkModel): Part {
  const { parameters = { type: 'object', properties: {} }, ...rest } = functionOf(tool, { model: modelId });
  // A copy, since some providers change the schema in place.
  return { type: 'function', ...rest, inputSchema: structuredClone(parameters) };
}

/** Anthropic and Bedrock refuse blank text. */
function textParts(text: string): Part[] {
  return text.trim() === '' ? [] : [{ type: 'text', text }];
}

function imagePart({ mimeType, bytes }: Image, { specificationVersion }: AiSdkModel): Part {
  return {
    type: 'file',
    mediaType: mimeType,
    data: specificationVersion === 'v4' ? { type: 'data', data: bytes } : bytes,
  };
}

function callPart(call: SentCall): Part {
  return { type: 'tool-call', toolCallId: call.id, toolName: call.name, input: inputOf(call) };
}

function assistantParts(turn: AssistantTurn, model: AiSdkModel): Part[] {
  const calls = turn.calls.map(callPart);
  // A copy, since middleware may change the prompt in place.
  const kept = structuredClone(objectsOf(turn.own));
  if (kept.length === 0) {
    if (calls[0] && turn.own === undefined && /gemini/i.test(model.modelId)) {
      calls[0] = { ...calls[0], providerOptions: { google: GEMINI_PLACEHOLDER, vertex: GEMINI_PLACEHOLDER } };
    }
    return [...textParts(turn.text), ...calls];
  }
  // The model's own reply goes back in the order that it had, which its signatures may cover.
  const parts = kept.flatMap((part): Part[] => {
    if (part.type === 'call') return calls.splice(0, 1).map((call) => ({ ...part, ...call }));
    if (part.type === 'text' && textField(part.text).trim() === '') return [];
    if (part.type === 'custom' && model.specificationVersion !== 'v4') return [];
    return [typeof part.text === 'string' ? { ...part, text: part.text.toWellFormed() } : part];
  });
  return [...parts, ...calls];
}
