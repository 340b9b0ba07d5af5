import {
  BedrockRuntimeClient,
  ConverseCommand,
  type ConverseRequest,
  ConverseStreamCommand,
} from '@aws-sdk/client-bedrock-runtime';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import type { ReplyStream } from '../../core/agent/model.js';
import { LimitError, messageOf } from '../../core/base/errors.js';
import { connectionLost, Failure, unreadable } from '../failure.js';
import type { Reading } from '../wire.js';
import { bedrockFailure, notSetUp } from './failures.js';
import type { Family } from './family.js';
import { readReply, readStream } from './reply.js';

/* The only module that runs the Bedrock SDK. It is imported when a Bedrock model is first asked. */

// These come with it, so that an agent with no Bedrock model never loads them.
export { explainBedrock, refusesCachePoints } from './failures.js';
export { converseRequest } from './request.js';

/** What the AWS SDK adds to an error for which it got an answer. */
interface AnswerError extends Error {
  readonly $metadata?: { readonly httpStatusCode?: number };
  readonly $response?: { readonly headers?: Record<string, string> };
}

export interface Connection {
  readonly region: string;
  /** One attempt, streamed if `stream` is given. Throws a `Failure` unless the reply is whole. */
  converse(request: ConverseRequest, family: Family, signal: AbortSignal, stream?: ReplyStream): Promise<Reading>;
}

const CONNECT_TIMEOUT_MS = 10_000;

/** By region. A client keeps its credentials and its connections, and reads its settings only once. */
const clients = new Map<string | undefined, { readonly settings: string; readonly client: BedrockRuntimeClient }>();

function clientFor(region: string | undefined): BedrockRuntimeClient {
  const settings = JSON.stringify(Object.entries(process.env).filter(([name]) => name.startsWith('AWS_')));
  const known = clients.get(region);
  if (known?.settings === settings) return known.client;
  // The SDK's 50 sockets would make the next run wait for another's whole reply.
  const agent = { maxSockets: Number.POSITIVE_INFINITY };
  const client = new BedrockRuntimeClient({
    region,
    // The SDK's retries know no deadline.
    maxAttempts: 1,
    // The default, HTTP/2, fails at a proxy or an emulator that speaks only HTTP/1.
    requestHandler: new NodeHttpHandler({ httpAgent: agent, httpsAgent: agent, connectionTimeout: CONNECT_TIMEOUT_MS }),
  });
  clients.set(region, { settings, client });
  return client;
}

function asFailure(error: unknown): Error {
  if (error instanceof Failure || error instanceof LimitError) return error;
  const { name = '', $metadata, $response } = error as Partial<AnswerError>;
  const status = $metadata?.httpStatusCode === 200 ? undefined : $metadata?.httpStatusCode;
  if (status || name.endsWith('Exception')) {
    return bedrockFailure(name, messageOf(error), status, new Headers($response?.headers));
  }
  return error instanceof SyntaxError ? unreadable(error.message) : connectionLost(error);
}

/** Throws a `ModelError`, which `id` begins, if the AWS SDK finds no credentials or no region. */
export async function connect(id: string, chosenRegion: string | undefined): Promise<Connection> {
  const client = clientFor(chosenRegion);
  const lacks = (missing: 'credentials' | 'region', error: unknown): never => {
    throw notSetUp(id, missing, messageOf(error));
  };
  // With a Bedrock API key the SDK signs nothing.
  if (!process.env.AWS_BEARER_TOKEN_BEDROCK) {
    await client.config.credentials().catch((error: unknown) => lacks('credentials', error));
  }
  return {
    region: await client.config.region().catch((error: unknown) => lacks('region', error)),
    async converse(request, family, abortSignal, stream): Promise<Reading> {
      try {
        if (!stream) return readReply(await client.send(new ConverseCommand(request), { abortSignal }), family);
        const answer = await client.send(new ConverseStreamCommand(request), { abortSignal });
        return await readStream(answer.stream, family, stream);
      } catch (error) {
        throw asFailure(error);
      }
    },
  };
}
