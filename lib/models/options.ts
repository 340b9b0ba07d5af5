import * as z from 'zod/mini';
import { DefinitionError, describe } from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { checkOptions, confidential, expected, type ShapeOf, wholeNumberFrom } from '../core/base/options.js';
import type { ProviderName, WireName } from './providers.js';

export interface OpenAIModelOptions {
  /** The provider's name for the model, with no prefix. */
  readonly model: string;
  /** Takes the wire, URL and key from this prefix. Default `openai`, unless `baseURL` is given. */
  readonly provider?: ProviderName;
  /** Default: the provider's, or `chat` with a `baseURL`. */
  readonly wire?: WireName;
  /** Any compatible endpoint, up to but not including `/chat/completions` or `/responses`. */
  readonly baseURL?: string;
  /** A function is called before each reply. Default: the provider's variable, or no key with a `baseURL`. */
  readonly apiKey?: string | (() => string | undefined | Promise<string | undefined>);
  /** Further fields of each request's body, in the wire's own names, such as `temperature`. */
  readonly params?: JsonObject;
  /** A header whose value is `undefined` is left out, so that one can come from a variable that is unset at synth. */
  readonly headers?: Readonly<Record<string, string | undefined>>;
  /** Further attempts after a rate limit, a server error or a lost connection. Default 4. */
  readonly maxRetries?: number;
}

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';

const isHeader = ([name, value]: [string, unknown]): boolean =>
  /^[\w.-]+$/.test(name) && (value === undefined || (typeof value === 'string' && /^[ -~]*$/.test(value)));

const MODEL_OPTIONS = z.strictObject({
  model: z.custom<string>(isText, expected("the model's name")),
  provider: z.optional(z.custom<ProviderName>(isText, expected("a provider's prefix"))),
  wire: z.optional(z.enum(['chat', 'responses'], expected("'chat' or 'responses'"))),
  baseURL: z.optional(z.custom<string>(isText, expected('a URL'))),
  apiKey: z.optional(
    confidential<OpenAIModelOptions['apiKey']>(
      (key) => typeof key === 'string' || typeof key === 'function',
      expected('a string or a function'),
    ),
  ),
  params: z.optional(z.custom<JsonObject>(isObject, expected('an object'))),
  headers: z.optional(
    confidential<OpenAIModelOptions['headers']>(
      (headers) => isObject(headers) && Object.entries(headers).every(isHeader),
      expected('header names with one line of ASCII each'),
    ),
  ),
  maxRetries: z.optional(wholeNumberFrom(0)),
} satisfies ShapeOf<OpenAIModelOptions>);

/** These would replace the conversation, or make the reply something other than one JSON body. */
const RESERVED_PARAMS = 'model messages input tools stream background previous_response_id conversation'.split(' ');

export function checkModelOptions(options: OpenAIModelOptions): void {
  if (!isObject(options as unknown)) {
    throw new DefinitionError(
      `openaiModel got ${describe(options)}; expected options such as { model: 'gpt-6.1-terra' }`,
    );
  }
  // The spread leaves a class's getters unread, since one may fetch a key that does not exist yet at synth.
  const given = { ...options, model: options.model };
  checkOptions('openaiModel', MODEL_OPTIONS, given, 'fields of the request, such as temperature, go in params');
  const reserved = RESERVED_PARAMS.find((name) => options.params?.[name] !== undefined);
  if (reserved) throw new DefinitionError(`openaiModel's params has "${reserved}", which Countersign sets; remove it`);
}
