import type {
  ContentBlockDelta,
  ConverseResponse,
  ConverseStreamOutput,
  TokenUsage,
} from '@aws-sdk/client-bedrock-runtime';
import type { ReplyStream, Usage } from '../../core/agent/model.js';
import type { JsonObject } from '../../core/base/json.js';
import { brokeOff, checkStop, Failure, refused } from '../failure.js';
import { countOf } from '../fields.js';
import { proposedCall, type Reading, sizeGuard } from '../wire.js';
import type { Family } from './family.js';
import { ThinkingFilter, withoutThinking } from './thinking-tags.js';

/** One content block, whether it came whole or in pieces. */
interface Block {
  text?: string;
  reasoning?: string;
  signature?: string;
  redacted?: Uint8Array;
  call?: { readonly id?: string; readonly name?: string; input: string };
}

function usageOf(usage: Partial<TokenUsage> = {}): Usage {
  const cached = countOf(usage.cacheReadInputTokens);
  return {
    // Bedrock leaves what it read from the cache, or wrote to it, out of `inputTokens`.
    input_tokens: countOf(usage.inputTokens) + cached + countOf(usage.cacheWriteInputTokens),
    output_tokens: countOf(usage.outputTokens),
    cached_input_tokens: cached,
  };
}

function base64Of(bytes: Uint8Array = new Uint8Array()): string {
  return Buffer.from(bytes).toString('base64');
}

/** What the journal keeps of a block. Reasoning with no signature is left out, since some models refuse it back. */
function keptBlock({ text, reasoning = '', signature, redacted, call }: Block): JsonObject[] {
  if (call) return [{ type: 'call' }];
  if (redacted) return [{ type: 'redacted', base64: base64Of(redacted) }];
  if (signature) return [{ type: 'reasoning', text: reasoning, signature }];
  return text ? [{ type: 'text', text }] : [];
}

function readingOf(blocks: readonly Block[], stopReason: string, usage: Usage, family: Family): Reading {
  const written = blocks.map((block) => block.text ?? '').join('');
  const text = family.thinksInText ? withoutThinking(written) : written;
  // The text is then the guardrail's own message.
  if (stopReason === 'guardrail_intervened') throw refused(`${stopReason}: ${text}`);
  if (stopReason === 'model_context_window_exceeded') throw new Failure('overflow', stopReason);
  checkStop(stopReason);
  const calls = blocks.flatMap(({ call }) =>
    call ? [proposedCall(call.id, { name: call.name ?? '', arguments: call.input })] : [],
  );
  const hasReasoning = text !== written || blocks.some(({ signature, redacted }) => signature || redacted);
  // A reply without reasoning can be made again from its text and calls.
  return { text, calls, usage, data: hasReasoning ? blocks.flatMap(keptBlock) : [] };
}

/** Reads the answer of Converse. Throws a `Failure` unless the reply is whole. */
export function readReply({ output, stopReason, usage }: ConverseResponse, family: Family): Reading {
  if (!stopReason) throw new Failure('unreadable', 'the answer has no stopReason');
  const blocks = (output?.message?.content ?? []).map(
    ({ text, reasoningContent, toolUse }): Block => ({
      text,
      reasoning: reasoningContent?.reasoningText?.text,
      signature: reasoningContent?.reasoningText?.signature,
      redacted: reasoningContent?.redactedContent,
      call: toolUse && { id: toolUse.toolUseId, name: toolUse.name, input: JSON.stringify(toolUse.input ?? {}) },
    }),
  );
  return readingOf(blocks, stopReason, usageOf(usage), family);
}

function extend(block: Block, { text, reasoningContent, toolUse }: ContentBlockDelta): void {
  const { text: reasoning, signature, redactedContent } = reasoningContent ?? {};
  if (text) block.text = (block.text ?? '') + text;
  if (reasoning) block.reasoning = (block.reasoning ?? '') + reasoning;
  if (signature) block.signature = (block.signature ?? '') + signature;
  if (redactedContent) block.redacted = Buffer.concat([block.redacted ?? new Uint8Array(), redactedContent]);
  if (!toolUse) return;
  if (!block.call) throw new Failure('unreadable', 'the stream has arguments for a call that it did not start');
  block.call.input += toolUse.input ?? '';
}

/** Reads the events of ConverseStream, and passes the text on as it comes. Throws unless the reply is whole. */
export async function readStream(
  events: AsyncIterable<ConverseStreamOutput> | undefined,
  family: Family,
  stream: Pick<ReplyStream, 'write'>,
): Promise<Reading> {
  const blocks: Block[] = [];
  /** The blocks that have not stopped yet, by their index. */
  const open = new Map<number | undefined, Block>();
  const start = (index: number | undefined, block: Block): Block => {
    blocks.push(block);
    open.set(index, block);
    return block;
  };
  const filter = family.thinksInText ? new ThinkingFilter() : undefined;
  const show = (text: string | undefined): void => {
    if (text) stream.write(text);
  };
  const countArrived = sizeGuard(() => blocks.map((block) => ({ ...block, redacted: base64Of(block.redacted) })));
  let stopReason: string | undefined;
  let usage: TokenUsage | undefined;

  for await (const { contentBlockStart, contentBlockDelta, contentBlockStop, messageStop, metadata } of events ?? []) {
    const call = contentBlockStart?.start?.toolUse;
    if (call) start(contentBlockStart.contentBlockIndex, { call: { id: call.toolUseId, name: call.name, input: '' } });
    if (contentBlockDelta?.delta) {
      const { contentBlockIndex: index, delta } = contentBlockDelta;
      extend(open.get(index) ?? start(index, {}), delta);
      countArrived(JSON.stringify(delta).length);
      show(filter ? filter.write(delta.text ?? '') : delta.text);
    }
    if (contentBlockStop) open.delete(contentBlockStop.contentBlockIndex);
    stopReason ??= messageStop?.stopReason;
    usage ??= metadata?.usage;
  }
  if (!stopReason) throw brokeOff();
  const reading = readingOf(blocks, stopReason, usageOf(usage), family);
  show(filter?.end());
  return reading;
}
