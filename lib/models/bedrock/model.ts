import { BEDROCK_PREFIX, type BedrockUse } from '../../core/agent/bedrock-use.js';
import type { Model, ModelReply, ModelRequest } from '../../core/agent/model.js';
import type { Failure } from '../failure.js';
import { type Attempt, generateWithRetries } from '../retries.js';
import { refusesConverseStream } from '../streaming/refusals.js';
import type { Reading } from '../wire.js';
import type { Connection } from './client.js';
import { familyOf } from './family.js';
import { readBedrockId } from './model-id.js';
import type { BedrockModelOptions } from './options.js';

export interface BedrockModel extends Model {
  /** What the construct grants. */
  readonly bedrock: BedrockUse;
  readonly options: BedrockModelOptions;
  /** Finds credentials and a region, without asking Bedrock. Throws a `ModelError` if it cannot. */
  connect(): Promise<Pick<Connection, 'region'>>;
}

export function isBedrockModel(model: object): model is BedrockModel {
  return 'bedrock' in model && 'connect' in model;
}

export function createBedrockModel(options: BedrockModelOptions): BedrockModel {
  const { model, baseModel, guardrail, maxRetries } = options;
  const id = `${BEDROCK_PREFIX}${model}`;
  const region = options.region ?? readBedrockId(model).region;
  const { foundationModel } = readBedrockId(baseModel ?? model);
  const name = foundationModel ?? model;
  const family = familyOf(foundationModel);
  let takesCachePoints = options.cache !== false;

  async function connect(): Promise<Connection> {
    const client = await import('./client.js');
    return client.connect(id, region);
  }

  async function generate(request: ModelRequest): Promise<ModelReply> {
    const connection = await connect();
    const { converseRequest, explainBedrock, refusesCachePoints } = await import('./client.js');
    const asks = { cache: takesCachePoints, stream: request.stream !== undefined };

    function attempt({ source, signal, stream, ...conversation }: Attempt): Promise<Reading> {
      const target = { options, name, family, source, cache: asks.cache };
      return connection.converse(
        converseRequest(conversation, target),
        family,
        signal,
        asks.stream ? stream : undefined,
      );
    }

    function adapt(failure: Failure): boolean {
      if (asks.cache && refusesCachePoints(failure)) {
        asks.cache = false;
        takesCachePoints = false;
      } else if (asks.stream && refusesConverseStream(failure)) {
        asks.stream = false;
      } else {
        return false;
      }
      return true;
    }

    return generateWithRetries(request, {
      // Not the profile's id: a signature holds in whichever region the model runs.
      source: `converse:${name}`,
      maxRetries,
      attempt,
      adapt,
      explain: (failure, attempts) => explainBedrock(id, connection.region, failure, attempts),
    });
  }

  return { id, generate, connect, options, bedrock: { model, baseModel, region, guardrail: guardrail?.id } };
}

/** The model that `'bedrock:MODEL_ID'` stands for. */
export function namedBedrockModel(name: string): BedrockModel {
  return createBedrockModel({ model: name.slice(BEDROCK_PREFIX.length) });
}
