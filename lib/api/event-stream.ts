/** Proxies close a connection that stays silent, some of them after 30 s. */
const KEEP_ALIVE_MS = 10_000;

export const EVENT_STREAM_RESPONSES = {
  200: { description: 'Server-sent events.', content: { 'text/event-stream': { schema: { type: 'string' } } } },
} as const;

/** What differs between the protocols that are sent as server-sent events. */
export interface StreamFormat {
  /** The update that tells of an error, once the stream has begun. No update follows it. */
  errorUpdate(thrown: unknown): object;
  /** The data of one more event, at the very end. */
  readonly endMark?: string;
  readonly headers?: Record<string, string>;
}

async function* linesOf(updates: AsyncIterable<object>, format: StreamFormat): AsyncGenerator<string> {
  try {
    for await (const update of updates) yield JSON.stringify(update);
  } catch (thrown) {
    yield JSON.stringify(format.errorUpdate(thrown));
  }
  if (format.endMark) yield format.endMark;
}

/**
 * Sends each update of `open` as the JSON of one server-sent event. The next one is asked for only once the reader has
 * taken the one before, so a reader who stalls holds nothing up and piles nothing up. `open`'s signal aborts when the
 * reader has gone. An error that `open` throws is the request's, since no stream has begun.
 */
export async function eventStream(
  request: Request,
  open: (signal: AbortSignal) => Promise<AsyncIterable<object>>,
  format: StreamFormat,
): Promise<Response> {
  const gone = new AbortController();
  const signal = AbortSignal.any([gone.signal, request.signal]);
  const lines = linesOf(await open(signal), format);
  let next: Promise<IteratorResult<string>> | undefined;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      let timer: NodeJS.Timeout | undefined;
      const silence = new Promise<undefined>((resolve) => {
        timer = setTimeout(resolve, KEEP_ALIVE_MS, undefined);
      });
      next ??= lines.next();
      const line = await Promise.race([next, silence]).finally(() => clearTimeout(timer));
      if (line) next = undefined;
      if (gone.signal.aborted) return;
      if (line?.done) controller.close();
      else controller.enqueue(Buffer.from(line ? `data: ${line.value}\n\n` : ':\n\n'));
    },
    async cancel(): Promise<void> {
      gone.abort();
      await lines.return(undefined);
    },
  });
  return new Response(body, {
    headers: { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no', ...format.headers },
  });
}
