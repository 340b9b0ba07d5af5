import type { Image, ModelRequest, ProposedCall, ReplyStream, ToolSpec, Usage } from '../core/agent/model.js';
import { type Json, type JsonObject, jsonBytes } from '../core/base/json.js';
import { checkLimit, LIMITS } from '../core/base/limits.js';
import { textField, without } from './fields.js';
import { type Dialect, schemaFor } from './schema/index.js';

/** The model that a request body is for. */
export interface Target {
  readonly model: string;
  /** Earlier replies with this source go back as they came. All others are rebuilt from their text and calls. */
  readonly source?: string;
  readonly host?: string;
}

export type Conversation = Pick<ModelRequest, 'instruction' | 'messages' | 'tools'>;

export interface Reading {
  readonly text: string;
  readonly calls: readonly ProposedCall[];
  /** What to keep of the provider's own form. */
  readonly data: Json;
  readonly usage: Usage;
}

export interface Wire {
  readonly path: string;
  body(conversation: Conversation, target: Target): JsonObject;
  /** Throws a `Failure` unless the reply is whole. */
  read(body: JsonObject): Reading;
  /** What a streamed request adds so that the stream reports its usage. Not every server takes it. */
  readonly usageOption?: JsonObject;
  joiner(stream: ReplyStream, request: JsonObject): Joiner;
}

/** Joins a stream's chunks into the body that `Wire.read` takes, and passes their text on as it comes. */
export interface Joiner {
  /** Returns true if this chunk is the last. */
  add(chunk: JsonObject): boolean;
  /** All that is kept so far, for measuring. */
  held(): unknown;
  /** Throws a `Failure` if the stream broke off. `hasEndMark` is false if it merely stopped. */
  body(hasEndMark: boolean): JsonObject;
}

const MEASURE_EVERY_CHARS = 512 * 1024;

/**
 * Stops a stream whose reply outgrows the limit. Call the result with the length of each piece that arrives. Most of a
 * stream is framing, so what counts is what is `held`, which is measured only now and then.
 */
export function sizeGuard(held: () => unknown): (chars: number) => void {
  let unmeasured = 0;
  return (chars) => {
    unmeasured += chars;
    if (unmeasured < MEASURE_EVERY_CHARS) return;
    unmeasured = 0;
    checkLimit("The model's unfinished reply", jsonBytes(held()), LIMITS.replyBytes, 'bytes', 'ask for less at once');
  };
}

export function proposedCall(id: unknown, { name, arguments: args }: JsonObject): ProposedCall {
  // A call with no arguments may have none or an empty string, and some servers send them already parsed.
  const text = typeof args === 'string' ? args : JSON.stringify(args ?? {});
  return { provider_id: textField(id), name: textField(name), arguments: text.trim() === '' ? '{}' : text };
}

/** By the model's name as well as the host, since a gateway such as OpenRouter passes schemas on. */
function dialectOf({ model, host = '' }: Target): Dialect {
  if (/claude/i.test(model) || host.endsWith('.anthropic.com')) return 'claude';
  return /gemini/i.test(model) || host.endsWith('.googleapis.com') ? 'gemini' : 'common';
}

export function functionOf({ name, description, parameters }: ToolSpec, target: Target): JsonObject {
  const dialect = dialectOf(target);
  const schema = schemaFor(dialect, parameters);
  // Gemini refuses parameters that have no properties, and takes a function without parameters.
  const isEmpty = dialect === 'gemini' && !schema.properties && !schema.description;
  return without({ name, description: description.toWellFormed() || null, parameters: isEmpty ? null : schema });
}

export function dataUrlOf({ mimeType, bytes }: Image): string {
  return `data:${mimeType};base64,${Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64')}`;
}
