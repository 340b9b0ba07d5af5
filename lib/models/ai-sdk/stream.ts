import type { ReplyStream } from '../../core/agent/model.js';
import { type JsonObject, jsonBytes } from '../../core/base/json.js';
import { brokeOff, connectionLost } from '../failure.js';
import { objectOf, textField } from '../fields.js';
import { sizeGuard } from '../wire.js';
import { failureInStream } from './failures.js';
import { finishOf } from './reply.js';

const WHOLE_PARTS = ['tool-call', 'tool-result', 'tool-approval-request', 'custom'];

async function* partsOf(parts: ReadableStream<unknown>, signal: AbortSignal): AsyncGenerator<JsonObject> {
  const reader = parts.getReader();
  const cancel = (): void => void reader.cancel().catch(() => {});
  signal.addEventListener('abort', cancel);
  try {
    while (!signal.aborted) {
      const { done, value } = await reader.read();
      if (done) return;
      yield objectOf(value);
    }
  } catch (error) {
    throw connectionLost(error);
  } finally {
    signal.removeEventListener('abort', cancel);
    cancel();
  }
}

/** Later metadata adds to earlier, provider by provider. */
function addMetadata(part: JsonObject, metadata: unknown): void {
  for (const [provider, fields] of Object.entries(objectOf(metadata))) {
    const before = objectOf(part.providerMetadata);
    const given = Object.entries(objectOf(fields)).filter(([, value]) => value !== undefined);
    part.providerMetadata = { ...before, [provider]: { ...objectOf(before[provider]), ...Object.fromEntries(given) } };
  }
}

/** Joins the parts of `doStream` into what `doGenerate` would have returned, and passes their text on as it comes. */
export async function joinParts(
  parts: ReadableStream<unknown>,
  stream: ReplyStream,
  signal: AbortSignal,
): Promise<JsonObject> {
  const content: JsonObject[] = [];
  /** Text, reasoning and calls that have begun and not ended, by their type and id. */
  const open = new Map<string, JsonObject>();
  const guard = sizeGuard(() => content);
  let finish: JsonObject | undefined;

  function begin(key: string, part: JsonObject): JsonObject {
    content.push(part);
    open.set(key, part);
    return part;
  }

  for await (const part of partsOf(parts, signal)) {
    const [, type, stage] = /^(text|reasoning|tool-input)-(start|delta|end)$/.exec(textField(part.type)) ?? [];
    if (part.type === 'error') throw failureInStream(part.error);
    if (part.type === 'finish') finish = part;
    if (type) {
      const key = `${type}:${part.id}`;
      const joined = (stage !== 'start' && open.get(key)) || (stage === 'end' ? {} : begin(key, { type, text: '' }));
      const delta = textField(part.delta);
      joined.text = textField(joined.text) + delta;
      if (part.providerExecuted) joined.providerExecuted = true;
      addMetadata(joined, part.providerMetadata);
      if (type === 'text') stream.write(delta);
    } else if (WHOLE_PARTS.includes(textField(part.type))) {
      const key = `tool-input:${part.toolCallId}`;
      const begun = part.type === 'tool-call' ? open.get(key) : undefined;
      if (begun) {
        open.delete(key);
        Object.assign(begun, part, {
          text: '',
          providerExecuted: Boolean(begun.providerExecuted || part.providerExecuted),
        });
      } else {
        content.push(part);
      }
    } else {
      continue;
    }
    guard(jsonBytes(part));
  }

  if (!finish) throw brokeOff();
  // When the connection just ends, providers still send a last part, with no reason of their own in it.
  const { unified, raw } = finishOf(finish);
  if (raw === '' && ['', 'other', 'unknown'].includes(unified)) throw brokeOff();
  const hasHalfCall = content.some(({ type }) => type === 'tool-input');
  if (hasHalfCall && (unified === 'stop' || unified === 'tool-calls')) throw brokeOff();
  return { ...finish, content };
}
