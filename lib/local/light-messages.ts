import type { Handler } from './cors.js';

/*
 * Node gives each body of a Request or a Response a web stream, which costs more than answering most requests does. The
 * server and the clients of `startLocal` have whole bodies at hand, so they pass those by the streams.
 */

const texts = new WeakMap<Response, string>();

/** A Response that has only its head. `textOf` gives its body, so middleware may set its headers but must not copy it. */
export function lightResponse(text: string, init: ResponseInit): Response {
  const response = new Response(null, init);
  texts.set(response, text);
  return response;
}

/** `undefined` for a Response that has its own body. */
export function textOf(response: Response): string | undefined {
  return texts.get(response);
}

/** For a caller who may use a Response in any way. */
export function withWholeResponses(handle: Handler): Handler {
  return async (request) => {
    const response = await handle(request);
    const text = textOf(response);
    return text === undefined ? response : new Response(text, response);
  };
}

/** For our own client, which reads only the head and the bytes. */
export function withBytesOnly(handle: Handler): Handler {
  return async (request) => {
    const response = await handle(request);
    const text = textOf(response);
    if (text === undefined) return response;
    const arrayBuffer = async (): Promise<ArrayBuffer> => new TextEncoder().encode(text).buffer;
    return { status: response.status, headers: response.headers, arrayBuffer } as Response;
  };
}

/** Not by `instanceof`, which fails for the bytes of another realm, such as those of a test under Jest. */
function copyBytes(body: RequestInit['body']): Uint8Array<ArrayBuffer> {
  if (!ArrayBuffer.isView(body)) return new TextEncoder().encode(String(body ?? ''));
  return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
}

/** What the routes that our own client calls read of a Request. */
class LightRequest implements Pick<Request, 'url' | 'method' | 'headers' | 'signal' | 'body' | 'arrayBuffer'> {
  readonly url: string;
  readonly method: string;
  readonly headers: Headers;
  private readonly bytes: Uint8Array<ArrayBuffer>;
  private callersSignal?: AbortSignal | null;

  constructor(url: URL, { method = 'GET', headers, body, signal }: RequestInit) {
    this.url = url.href;
    this.method = method;
    this.bytes = copyBytes(body);
    this.headers = new Headers(headers);
    this.headers.set('content-length', String(this.bytes.length));
    this.callersSignal = signal;
  }

  get signal(): AbortSignal {
    this.callersSignal ??= new AbortController().signal;
    return this.callersSignal;
  }

  get body(): Request['body'] {
    return new Response(this.bytes).body;
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.bytes.buffer;
  }
}

export function lightRequest(url: URL, init: RequestInit): Request {
  return new LightRequest(url, init) as unknown as Request;
}
