import type { Usage } from '../../core/agent/model.js';
import { ModelError } from '../../core/base/errors.js';
import { isObject, type JsonObject } from '../../core/base/json.js';
import { checkStop, cutOff, Failure, refused, unreadable } from '../failure.js';
import { countOf, objectOf, objectsOf, parsedJson, textField, textOfParts } from '../fields.js';
import { proposedCall, type Reading } from '../wire.js';

/** Why the model stopped, in the AI SDK's word and the provider's. Version 2 has only the first. */
export function finishOf({ finishReason }: JsonObject): { unified: string; raw: string } {
  const { unified = finishReason, raw } = objectOf(finishReason);
  return { unified: textField(unified), raw: textField(raw) };
}

function checkFinish(result: JsonObject): void {
  const { unified, raw } = finishOf(result);
  if (unified === 'content-filter') throw refused(raw || unified);
  // Claude stopped among the provider's own tools, before it had answered.
  if (raw === 'pause_turn') throw cutOff(raw);
  checkStop(raw);
  checkStop(unified);
  if (unified === 'interrupted') throw new Failure('unavailable', `it stopped with ${raw || unified}`);
}

/** Reads what `doGenerate` returns. Throws unless the reply is whole. */
export function readResult(result: JsonObject): Reading {
  checkFinish(result);
  if (!Array.isArray(result.content)) throw unreadable(result.content ?? 'the result has no content');
  const content = objectsOf(result.content);
  if (content.some(({ type }) => type === 'tool-approval-request')) {
    throw new ModelError(
      'model_bad_reply',
      'The provider asked for approval of a tool that it runs itself, which Countersign cannot gate; give the agent that tool instead',
    );
  }
  // Running a call that the provider has already run would repeat its effect.
  const answered = new Set(content.filter(({ type }) => type === 'tool-result').map((part) => part.toolCallId));
  const isOurs = (part: JsonObject): boolean =>
    part.type === 'tool-call' && !part.providerExecuted && !answered.has(part.toolCallId);

  const kept = content.flatMap((part) => keptPart(part, isOurs(part)));
  const isPlain = kept.every(({ type, providerOptions }) => (type === 'text' || type === 'call') && !providerOptions);
  return {
    text: textOfParts(content, 'text'),
    calls: content
      .filter(isOurs)
      .map((call) => proposedCall(call.toolCallId, { name: textField(call.toolName), arguments: call.input ?? null })),
    // A plain reply can be made again from its text and calls.
    data: isPlain ? [] : kept,
    usage: usageOf(objectOf(result.usage)),
  };
}

/** A part as a later prompt has it. For one of our calls, only its place and metadata. Sources and files are left out. */
function keptPart(part: JsonObject, isOurCall: boolean): JsonObject[] {
  const { type = '', toolCallId = '', toolName = '', providerMetadata } = part;
  const options = isObject(providerMetadata) ? { providerOptions: providerMetadata } : undefined;
  if (isOurCall) return [{ type: 'call', ...options }];
  if (type === 'text' || type === 'reasoning') return [{ type, text: textField(part.text), ...options }];
  if (type === 'custom') return [{ type, kind: textField(part.kind), ...options }];
  if (type === 'tool-call') {
    const input = objectOf(typeof part.input === 'string' ? parsedJson(part.input) : part.input);
    return [{ type, toolCallId, toolName, input, providerExecuted: true, ...options }];
  }
  if (type !== 'tool-result' || part.preliminary) return [];
  const output = { type: part.isError ? 'error-json' : 'json', value: part.result ?? null };
  return [{ type, toolCallId, toolName, output, ...options }];
}

/** Version 2 has plain numbers, and its providers differ on whether the input counts what was cached. */
function usageOf({ inputTokens, outputTokens, cachedInputTokens }: JsonObject): Usage {
  const input = countOf(objectOf(inputTokens).total ?? inputTokens);
  const cached = countOf(objectOf(inputTokens).cacheRead ?? cachedInputTokens);
  return {
    input_tokens: input < cached ? input + cached : input,
    output_tokens: countOf(objectOf(outputTokens).total ?? outputTokens),
    cached_input_tokens: cached,
  };
}
