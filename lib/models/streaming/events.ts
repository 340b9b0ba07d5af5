import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { LimitError } from '../../core/base/errors.js';
import { isObject, type JsonObject } from '../../core/base/json.js';
import { LIMITS } from '../../core/base/limits.js';
import { answerOf, brokeOff, failureOf, unreadable } from '../failure.js';
import { parsedJson } from '../fields.js';
import { type Joiner, sizeGuard } from '../wire.js';

/** The last event of Responses holds the whole reply, and repeats the request's tools. */
const EVENT_CHARS = 2 * LIMITS.replyBytes;
const QUOTED_CHARS = 500;
/** Nothing, a comment, or as much of `data` or `event` as arrived. */
const BEGINS_LIKE_EVENTS = /^\s*(?:$|[:de])/;

function tooLong(): LimitError {
  return new LimitError(`The model sent more than ${EVENT_CHARS} characters in one piece; ask for less at once`);
}

/** Reads the answer to a request for a stream, and returns the body that an unstreamed request would have got. */
export async function joinStream(bytes: AsyncIterable<Uint8Array>, joiner: Joiner): Promise<JsonObject> {
  const guard = sizeGuard(() => joiner.held());
  const events: EventSourceMessage[] = [];
  const parser = createParser({
    maxBufferSize: EVENT_CHARS,
    onEvent: (event) => events.push(event),
    onError(error): void {
      if (error.type === 'max-buffer-size-exceeded') throw tooLong();
    },
  });
  let hasEvents = false;

  /** The reply, if this text ends it. */
  function feed(text: string): JsonObject | undefined {
    parser.feed(text);
    for (const event of events.splice(0)) {
      hasEvents = true;
      for (const chunk of chunksOf(event)) {
        if (chunk === 'done' || joiner.add(chunk)) return joiner.body(true);
      }
    }
    guard(text.length);
    return undefined;
  }

  // Some servers ignore `stream`, and some mislabel what they send, so the first character says which this is.
  let isJson: boolean | undefined;
  let start = '';
  const decoder = new TextDecoder();
  for await (const piece of bytes) {
    const text = decoder.decode(piece, { stream: true });
    if (isJson === undefined && text.trim() !== '') isJson = /^\s*[{[]/.test(text);
    if (isJson || start.length < QUOTED_CHARS) start += text;
    if (start.length > EVENT_CHARS) throw tooLong();
    const body = isJson ? undefined : feed(text);
    if (body) return body;
  }
  if (isJson) return answerOf(start);
  // The last event may lack the blank line that ends it.
  const body = feed('\n\n');
  if (!hasEvents && !BEGINS_LIKE_EVENTS.test(start)) throw unreadable(start);
  return body ?? joiner.body(false);
}

function chunksOf({ event, data }: EventSourceMessage): (JsonObject | 'done')[] {
  const chunk = parsedJson(data);
  const isError = isObject(chunk) && (chunk.error || chunk.object === 'error' || chunk.type === 'error');
  if (event === 'error' || isError) throw failureOf(200, chunk ?? data);
  if (isObject(chunk)) return [{ ...(event && { type: event }), ...(chunk as JsonObject) }];
  // Without blank lines between them, several events arrive as one.
  if (data.includes('\n')) return data.split('\n').flatMap((line) => chunksOf({ data: line }));
  if (data.trim() === '[DONE]') return ['done'];
  // Skipping a damaged chunk could turn 100 dollars into 10. Anything else only keeps the connection alive.
  if (data.trimStart().startsWith('{')) throw brokeOff();
  return [];
}
