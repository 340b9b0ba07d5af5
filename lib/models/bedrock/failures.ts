import { ModelError } from '../../core/base/errors.js';
import { explain } from '../explain.js';
import { Failure, type FailureKind, failureOf } from '../failure.js';
import { configuredCredentials } from './credentials.js';
import { EXAMPLE_MODEL } from './model-id.js';

/** What these exceptions mean, as a status. Inside a stream they have none, and outside one some have a misleading one. */
const STATUSES: readonly (readonly [number, RegExp])[] = [
  [429, /^ThrottlingException/i],
  [400, /^ValidationException/i],
  [503, /^Model(?:NotReady|Timeout|StreamError|Error)Exception/i],
];

/** Bedrock's own words. Those that it passes on from a model's maker are known to `failureOf`. */
const SIGNS: readonly (readonly [FailureKind, RegExp])[] = [
  ['quota', /ServiceQuotaExceeded|tokens per day|INVALID_PAYMENT_INSTRUMENT/i],
  ['auth', /^AccessDenied|use case details|^ValidationException: Operation not allowed/i],
  ['not_found', /model identifier is invalid|on-demand throughput isn.t supported|end of its life/i],
];

/** Reads an exception that Bedrock sent, with the HTTP status that it came under. */
export function bedrockFailure(name: string, message: string, status?: number, headers?: Headers): Failure {
  // A complaint about a signature goes on to quote the request, session token and all.
  const words = `${name}: ${message.split(/The Canonical String/i)[0]}`;
  const meant = STATUSES.find(([, names]) => names.test(name))?.[0] ?? status ?? 500;
  const usual = failureOf(meant, { message: words }, headers);
  const kind = SIGNS.find(([, sign]) => sign.test(words))?.[0] ?? usual.kind;
  return new Failure(kind, words, status, usual.waitMs);
}

export function refusesCachePoints({ kind, message }: Failure): boolean {
  return (kind === 'bad_request' || kind === 'auth') && /cache_?(?:Point|control)|prompt caching/i.test(message);
}

const REMEDIES: Partial<Record<FailureKind, string>> = {
  auth:
    'Allow bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream on the model, on its inference profile and on ' +
    'project/default. The construct does that for the models that an agent names; a service control policy can still deny it',
  quota: "Check the account's payment method, and raise the model's quota in Service Quotas",
  rate_limited: "Try again later, raise the model's quota in Service Quotas, or use a global inference profile",
  not_found: `Check the model's id in the Bedrock console, and that this region offers it. An id looks like ${EXAMPLE_MODEL}`,
  bad_request: "Check that the model takes tools through Converse, and bedrockModel's params",
  cut_off: 'Raise the limit with bedrockModel({ model, maxOutputTokens }), or ask for less',
  unreadable: 'Check AWS_ENDPOINT_URL',
};

/** Where Bedrock's words tell which of several remedies applies. */
const EXACT_REMEDIES: readonly (readonly [RegExp, string])[] = [
  [
    /on-demand throughput/i,
    'Name an inference profile: put global., us., eu. or apac. before the id, as the Bedrock console lists it',
  ],
  [
    /use case details|aws-marketplace/i,
    "Have an administrator use the model once in the Bedrock console's playground, which enables it for the account",
  ],
  [/security token|signature we calculated|API key/i, 'Sign in to AWS again, or correct the credentials'],
  [/^guardrail_intervened/, "Reword the prompt, or change the guardrail's policy"],
];

export function explainBedrock(id: string, region: string, failure: Failure, attempts: number): ModelError {
  const { AWS_BEARER_TOKEN_BEDROCK, AWS_SESSION_TOKEN } = process.env;
  const exact = EXACT_REMEDIES.find(([sign]) => sign.test(failure.message))?.[1];
  const facts = {
    origin: `Bedrock in ${region}`,
    keyName: 'the AWS credentials',
    urlName: 'AWS_REGION and AWS_ENDPOINT_URL',
    secrets: [AWS_BEARER_TOKEN_BEDROCK, AWS_SESSION_TOKEN].flatMap((secret) => secret || []),
    causes: { auth: `Bedrock in ${region} denied access to ${configuredCredentials() ?? "this machine's role"}` },
    remedies: exact ? { [failure.kind]: exact } : REMEDIES,
  };
  return explain(id, facts, failure, attempts);
}

/** The AWS SDK has no credentials or no region, so Bedrock was never asked. */
export function notSetUp(id: string, missing: 'credentials' | 'region', reason: string): ModelError {
  return missing === 'region'
    ? new ModelError('model_not_found', `${id}: there is no AWS region (${reason}). Set AWS_REGION, such as us-east-1.`)
    : new ModelError(
        'model_auth',
        `${id}: there are no usable AWS credentials (${reason}). Sign in with the AWS CLI, and set AWS_PROFILE.`,
      );
}
