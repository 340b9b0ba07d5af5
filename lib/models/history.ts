import type { Image, ModelCall } from '../core/agent/model.js';
import { sha256 } from '../core/base/hash.js';
import { isObject, type Json, type JsonObject } from '../core/base/json.js';
import { parsedJson } from './fields.js';
import type { Conversation } from './wire.js';

/** What Gemini takes in place of its signature, on a call that it did not make. */
export const UNSIGNED_BY_GEMINI = 'skip_thought_signature_validator';

/** What is sent where a provider refuses blank text, or wants a turn that the conversation does not have. */
export const NO_OUTPUT = '(no output)';
export const NO_MESSAGE = '(no message)';
export const NO_REPLY = '(no reply)';

/** Mistral's and Meta's models refuse a user's text straight after a result, so `NO_REPLY` goes between the two. */
export function wantsResultsAlone(model: string): boolean {
  return /tral|llama/i.test(model);
}

export interface SentCall {
  readonly id: string;
  readonly name: string;
  readonly arguments: string;
}

export interface AssistantTurn {
  readonly role: 'assistant';
  readonly text: string;
  readonly calls: readonly SentCall[];
  /** The provider's own form, if this model wrote the reply. */
  readonly own?: Json;
}

export type WireTurn =
  | AssistantTurn
  | { readonly role: 'system'; readonly text: string }
  | { readonly role: 'user'; readonly text: string; readonly images: readonly Image[] }
  | { readonly role: 'tool'; readonly callId: string; readonly text: string };

/**
 * The conversation in a form that providers accept. A refused history would be refused on every later turn too, so
 * whatever a model once wrote badly is repaired here. Each turn depends only on those before it, which keeps the
 * prompt's prefix the same from step to step. Lone surrogates go because providers' JSON parsers refuse them.
 */
export function turnsOf({ instruction, messages }: Conversation, source?: string, idFormat = /\S/): WireTurn[] {
  const sentIds = new Map<string, string>();
  const taken = new Set<string>();

  function send(call: ModelCall, isOwn: boolean): SentCall {
    let id = isOwn ? (call.provider_id ?? '') : '';
    // Nine letters and digits suit every provider: Mistral takes nothing else.
    for (let salt = 0; !idFormat.test(id) || taken.has(id); salt++) id = `c${sha256(`${call.id}/${salt}`).slice(0, 8)}`;
    taken.add(id);
    sentIds.set(call.id, id);
    return { id, name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || '_', arguments: objectText(call.arguments) };
  }

  const turns: WireTurn[] = instruction.trim() === '' ? [] : [{ role: 'system', text: instruction.toWellFormed() }];
  for (const message of messages) {
    const text = message.text.toWellFormed();
    if (message.role === 'user') {
      turns.push({ role: 'user', text, images: message.images ?? [] });
    } else if (message.role === 'tool') {
      turns.push({ role: 'tool', callId: sentIds.get(message.callId) ?? message.callId, text });
    } else if (message.calls.length > 0 || text.trim() !== '') {
      // A reply with nothing in it is left out: Anthropic and Mistral refuse one.
      const own = message.raw?.source === source ? message.raw?.data : undefined;
      const calls = message.calls.map((call) => send(call, own !== undefined));
      turns.push({ role: 'assistant', text: text.trim() === '' ? '' : text, calls, own });
    }
  }
  return turns;
}

/** For a request that offers no tools, in which some providers refuse calls and results: tells them as text. */
export function withoutToolBlocks(turn: WireTurn): WireTurn {
  if (turn.role === 'tool') return { role: 'user', text: `[Result of ${turn.callId}: ${turn.text}]`, images: [] };
  if (turn.role !== 'assistant' || turn.calls.length === 0) return turn;
  const calls = turn.calls.map(({ id, name, arguments: args }) => `[Call ${id} to ${name}: ${args}]`);
  return { role: 'assistant', text: [turn.text, ...calls].join('\n').trim(), calls: [] };
}

/** A sent call's arguments as an object. A lone surrogate that was written as an escape shows only now. */
export function inputOf(call: SentCall): JsonObject {
  return JSON.parse(call.arguments, (_key, value) => (typeof value === 'string' ? value.toWellFormed() : value));
}

/** Most servers parse the arguments of past calls, and refuse the request unless they are an object. */
function objectText(args: string): string {
  const text = args.toWellFormed();
  // Anything else is wrapped, so that the model still sees what it wrote.
  return isObject(parsedJson(text)) ? text : JSON.stringify({ invalid_arguments: text });
}
