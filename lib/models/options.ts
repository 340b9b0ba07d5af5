import { DefinitionError, describe } from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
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

const EXPECTED: Record<keyof OpenAIModelOptions, readonly [string, (value: unknown) => boolean]> = {
  model: ["the model's name", isText],
  provider: ["a provider's prefix", isText],
  wire: ["'chat' or 'responses'", (value) => value === 'chat' || value === 'responses'],
  baseURL: ['a URL', isText],
  apiKey: ['a string or a function', (value) => typeof value === 'string' || typeof value === 'function'],
  params: ['an object', isObject],
  headers: [
    'header names with one line of ASCII each',
    (value) => isObject(value) && Object.entries(value).every(isHeader),
  ],
  maxRetries: ['a whole number, 0 or more', (value) => Number.isInteger(value) && Number(value) >= 0],
};

/** These would replace the conversation, or make the reply something other than one JSON body. */
const RESERVED_PARAMS = 'model messages input tools stream background previous_response_id conversation'.split(' ');

export function checkOptions(options: OpenAIModelOptions): void {
  if (!isObject(options)) {
    throw new DefinitionError(
      `openaiModel got ${describe(options)}; expected options such as { model: 'gpt-6.1-terra' }`,
    );
  }
  for (const [name, value] of Object.entries({ ...options, model: options.model ?? '' })) {
    if (!Object.hasOwn(EXPECTED, name)) {
      throw new DefinitionError(
        `openaiModel has the option ${describe(name)}; expected one of ${Object.keys(EXPECTED).join(', ')}; ` +
          'fields of the request, such as temperature, go in params',
      );
    }
    const [expected, isValid] = EXPECTED[name as keyof OpenAIModelOptions];
    if (value === undefined || isValid(value)) continue;
    const received = name === 'apiKey' || name === 'headers' ? 'not usable' : describe(value);
    throw new DefinitionError(`openaiModel's ${name} is ${received}; expected ${expected}`);
  }
  const reserved = RESERVED_PARAMS.find((name) => options.params?.[name] !== undefined);
  if (reserved) throw new DefinitionError(`openaiModel's params has "${reserved}", which Countersign sets; remove it`);
}
