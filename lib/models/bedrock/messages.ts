import type { ContentBlock, ImageFormat } from '@aws-sdk/client-bedrock-runtime';
import type { Image } from '../../core/agent/model.js';
import type { JsonObject } from '../../core/base/json.js';
import { objectsOf, textField } from '../fields.js';
import {
  type AssistantTurn,
  inputOf,
  NO_MESSAGE,
  NO_OUTPUT,
  NO_REPLY,
  type SentCall,
  type WireTurn,
  withoutToolBlocks,
} from '../history.js';
import type { Family } from './family.js';

export interface ConverseMessage {
  readonly role: 'user' | 'assistant';
  readonly content: ContentBlock[];
}

/** What Converse takes in one request. */
const MOST_IMAGES = 20;
const LARGEST_IMAGE_BYTES = 3_750_000;

/** Converse refuses a blank text block. */
function textBlocks(text: string): ContentBlock[] {
  return text.trim() === '' ? [] : [{ text: text.toWellFormed() }];
}

function imageBlock({ name, mimeType, bytes }: Image, hasRoom: boolean): ContentBlock {
  if (!hasRoom || bytes.length > LARGEST_IMAGE_BYTES) {
    return { text: `[The image ${JSON.stringify(name)} could not be attached.]` };
  }
  const format = /\/(\w+)/.exec(mimeType)?.[1]?.toLowerCase() as ImageFormat;
  return { image: { format, source: { bytes } } };
}

function callBlock(call: SentCall): ContentBlock {
  return { toolUse: { toolUseId: call.id, name: call.name, input: inputOf(call) as never } };
}

/** The reverse of `keptBlock` in reply.ts. */
function ownBlocks(kept: JsonObject, calls: ContentBlock[]): ContentBlock[] {
  const text = textField(kept.text);
  if (kept.type === 'call') return calls.splice(0, 1);
  if (kept.type === 'reasoning') {
    return [{ reasoningContent: { reasoningText: { text, signature: textField(kept.signature) } } }];
  }
  if (kept.type === 'redacted') {
    return [{ reasoningContent: { redactedContent: Buffer.from(textField(kept.base64), 'base64') } }];
  }
  return textBlocks(text);
}

function assistantBlocks(turn: AssistantTurn): ContentBlock[] {
  const calls = turn.calls.map(callBlock);
  const kept = objectsOf(turn.own);
  // The model's own reply goes back in the order that it had, which its signatures may cover.
  const blocks = kept.length > 0 ? kept.flatMap((block) => ownBlocks(block, calls)) : textBlocks(turn.text);
  return [...blocks, ...calls];
}

/** The turns as Converse wants them: the user's first and last, the roles in turn, and one reply's results together. */
export function messagesOf(turns: readonly WireTurn[], family: Family, hasTools: boolean): ConverseMessage[] {
  const messages: ConverseMessage[] = [];
  function add(role: ConverseMessage['role'], blocks: ContentBlock[]): void {
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(...blocks);
    else messages.push({ role, content: blocks });
  }

  // Counts down, so that the newest images are the ones that are sent.
  let imagesToCome = turns.reduce((count, turn) => count + (turn.role === 'user' ? turn.images.length : 0), 0);
  for (const turn of hasTools ? turns : turns.map(withoutToolBlocks)) {
    if (turn.role === 'assistant') {
      if (messages.length === 0) add('user', [{ text: NO_MESSAGE }]);
      add('assistant', assistantBlocks(turn));
    } else if (turn.role === 'tool') {
      // No `status` is sent: Writer's models refuse it, and the text of a failed call says that it failed.
      const text = turn.text.trim() === '' ? NO_OUTPUT : turn.text;
      add('user', [{ toolResult: { toolUseId: turn.callId, content: [{ text }] } }]);
    } else if (turn.role === 'user') {
      if (family.wantsResultsAlone && messages.at(-1)?.content[0]?.toolResult) {
        add('assistant', [{ text: NO_REPLY }]);
      }
      const images = turn.images.map((image) => imageBlock(image, imagesToCome-- <= MOST_IMAGES));
      const blocks = [...textBlocks(turn.text), ...images];
      add('user', blocks.length > 0 ? blocks : [{ text: NO_MESSAGE }]);
    }
  }
  if (messages.at(-1)?.role !== 'user') add('user', [{ text: NO_MESSAGE }]);
  return messages;
}
