import { ModelError, messageOf } from '../core/base/errors.js';
import { parseHttpUrl } from '../core/base/http.js';
import type { OpenAIModelOptions } from './options.js';
import type { Provider } from './providers.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where a request goes, and with which credentials. */
export interface Endpoint {
  readonly origin: string;
  readonly host: string;
  /** With no query and no trailing slash. */
  readonly baseUrl: string;
  readonly query: Record<string, string>;
  readonly key?: string;
  readonly headers: Readonly<Record<string, string>>;
  /** True for OpenAI's own prefix, which alone may get the SDK's other `OPENAI_…` settings. */
  readonly isOpenAI: boolean;
  /** The credentials to remove from error messages, longest first. */
  readonly secrets: readonly string[];
  /** The settings that the URL and the key came from, for remedies. */
  readonly urlName: string;
  readonly keyName: string;
}

/** A model that can say what its provider calls it, and where that provider is. */
export interface Locatable {
  locate(): Promise<{ readonly name: string; readonly endpoint: Endpoint }>;
}

/** Called for each reply: an agent is loaded where there is no key, and on Lambda secrets arrive later. */
export async function endpointOf(
  id: string,
  options: OpenAIModelOptions,
  provider: Provider | undefined,
  env: Environment,
): Promise<Endpoint> {
  const urlName = provider && options.baseURL === undefined ? provider.baseUrlVariable : 'baseURL';
  const url = parseHttpUrl(options.baseURL ?? (provider && (env[urlName]?.trim() || provider.baseUrl)));
  if (!url) throw new ModelError('model_not_found', `${id}: ${badUrl(urlName)}`);

  const keyName = provider && options.apiKey === undefined ? provider.keyVariable : 'apiKey';
  const key = await keyOf(id, options.apiKey ?? (provider && env[keyName]), keyName);
  if (key === undefined && (provider?.keyRequired || typeof options.apiKey === 'function')) {
    throw new ModelError(
      'model_auth',
      `${id}: ${keyName} gives no API key. Set the key in the environment, or on AWS in the construct's secrets.`,
    );
  }

  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(options.headers ?? {})) if (value !== undefined) headers[name] = value;
  const query = Object.fromEntries(url.searchParams);
  // The last word of a header is its credential, as in "Basic …". Shorter values would blank out ordinary words.
  const secrets = [key ?? '', ...Object.values(query), ...Object.values(headers).flatMap((value) => value.split(' '))]
    .filter((secret) => secret.length >= (secret === key ? 4 : 8))
    .sort((a, b) => b.length - a.length);
  const baseUrl = `${url.origin}${url.pathname.replace(/\/$/, '')}`;
  const isOpenAI = provider?.name === 'openai';
  return { origin: url.origin, host: url.hostname, baseUrl, query, key, headers, isOpenAI, secrets, urlName, keyName };
}

/** The message leaves the URL out, since the value may be an API key that was put in the wrong setting. */
export function badUrl(name: string): string {
  return `${name} is not a usable URL; expected http:// or https:// with no user or password, such as https://host/v1`;
}

async function keyOf(id: string, source: OpenAIModelOptions['apiKey'], name: string): Promise<string | undefined> {
  let key: string | undefined;
  try {
    key = (typeof source === 'function' ? await source() : source)?.trim();
  } catch (error) {
    throw new ModelError('model_auth', `${id}: the apiKey function failed: ${messageOf(error)}`);
  }
  if (!key) return undefined;
  if (/^[!-~]+$/.test(key) && !/^[{"']/.test(key)) return key;
  throw new ModelError(
    'model_auth',
    `${id}: ${name} holds JSON, quotes, spaces or characters outside ASCII; expected the API key alone, as plain text`,
  );
}
