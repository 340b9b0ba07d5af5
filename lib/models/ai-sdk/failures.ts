import type { AiSdkModel } from '../../core/agent/model.js';
import { CountersignError, messageOf } from '../../core/base/errors.js';
import { bedrockFailure } from '../bedrock/failures.js';
import type { Environment } from '../endpoint.js';
import type { ProviderFacts } from '../explain.js';
import { connectionLost, Failure, type FailureKind, failureOf } from '../failure.js';
import { countOf, parsedJson, textField } from '../fields.js';

/** The fields that the AI SDK's errors may have. Their classes are not ours to import. */
interface SdkError {
  readonly name?: string;
  readonly type?: string;
  readonly code?: string | number;
  readonly statusCode?: number;
  readonly responseBody?: string;
  readonly responseHeaders?: Record<string, string>;
  readonly isRetryable?: boolean;
  readonly message?: string;
}

const KIND_BY_NAME: readonly (readonly [FailureKind, RegExp])[] = [
  ['auth', /^AI_Load(?:APIKey|Setting)Error$/],
  ['not_found', /^AI_NoSuchModelError$/],
  ['bad_request', /^AI_(?:UnsupportedFunctionality|InvalidPrompt|InvalidArgument)Error$/],
  ['unreadable', /^AI_(?:JSONParse|TypeValidation|InvalidResponseData|EmptyResponseBody|NoContentGenerated)Error$/],
];

function bodyOf({ responseBody, message, type, code }: SdkError): unknown {
  return responseBody ? (parsedJson(responseBody) ?? responseBody) : { message, type, code };
}

/** What a provider threw, as a `Failure`. An error that is not about the request, such as a bug in middleware, stays. */
export function failureOfThrown(thrown: unknown): unknown {
  if (thrown instanceof Failure || thrown instanceof CountersignError) return thrown;
  const error: SdkError = Object(thrown);
  const message = messageOf(thrown);
  const status = countOf(error.statusCode);
  const headers = new Headers(error.responseHeaders);
  const [awsException] = headers.get('x-amzn-errortype')?.split(':') ?? [];
  if (awsException) return bedrockFailure(awsException, message, status, headers);
  if (status >= 300) return failureOf(status, bodyOf(error), headers);
  if (status > 0) {
    if (!error.responseBody) return connectionLost(thrown);
    const isError = /^\s*\{[^{]*"error"\s*:\s*[{"]/.test(error.responseBody);
    return isError ? failureOf(200, bodyOf(error)) : new Failure('unreadable', error.responseBody);
  }
  const [kind] = KIND_BY_NAME.find(([, name]) => name.test(textField(error.name))) ?? [];
  if (kind) return new Failure(kind, message);
  // Bedrock's provider throws plain errors for these.
  if (/^AWS (?:SigV4 authentication|credential provider)/.test(message)) return new Failure('auth', message);
  const isNetwork =
    error.isRetryable || error.name === 'AI_APICallError' || /^(?:fetch failed|terminated)$/.test(message);
  return isNetwork ? connectionLost(thrown) : thrown;
}

/** An error part of a stream. It holds an error of the AI SDK's, or the provider's own object. */
export function failureInStream(thrown: unknown): Failure {
  const failure = failureOfThrown(thrown);
  if (failure instanceof Failure) return failure;
  return failureOf(200, thrown instanceof Error ? bodyOf(thrown) : thrown);
}

export function factsOf({ provider }: AiSdkModel, env: Environment): ProviderFacts {
  // The provider keeps its key to itself, so anything in the environment that looks like one is hidden.
  const secrets = Object.entries(env)
    .flatMap(([name, value = '']) => (/KEY|TOKEN|SECRET/i.test(name) && value.length >= 8 ? [value] : []))
    .sort((a, b) => b.length - a.length);
  return {
    origin: provider,
    keyName: 'its key',
    urlName: "the provider's baseURL",
    secrets,
    causes: { auth: "the provider's credentials are missing or were rejected" },
    remedies: {
      auth: "Set them in the environment, or on AWS in the construct's secrets, and check what they may access",
      not_found: "Check the model's id and the provider's baseURL",
      bad_request: "Check the model's settings and the tools' schemas",
      unreadable: "Check the provider's baseURL",
      cut_off: 'Raise maxOutputTokens with defaultSettingsMiddleware, or ask for less',
    },
  };
}
