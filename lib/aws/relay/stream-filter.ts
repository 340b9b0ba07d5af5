import type { JsonObject } from '../../core/base/json.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { LOGGED_TYPES } from '../../workflow/relay/log.js';
import { RELAYED_TYPES } from '../../workflow/relay/relay.js';
import { partitionKey, RELAYED_ATTRIBUTE } from '../layout.js';

/** A session can fall idle only after one of these, so they alone set its retention marker. */
export const MARKING_TYPES: readonly JournalEvent['type'][] = ['run_finished', 'artifact_saved'];

export interface RelayDuties {
  readonly hasRetention: boolean;
  readonly hasLog: boolean;
}

/** The stream records that invoke the relay, as Lambda's filter patterns. */
export function streamFilters({ hasRetention, hasLog }: RelayDuties): JsonObject[] {
  const types = [
    ...new Set([...RELAYED_TYPES, ...(hasRetention ? MARKING_TYPES : []), ...(hasLog ? LOGGED_TYPES : [])]),
  ];
  const events = { eventName: ['INSERT'], dynamodb: { NewImage: { type: { S: types } } } };
  const outcomes = { eventName: ['INSERT'], dynamodb: { NewImage: { [RELAYED_ATTRIBUTE]: { S: ['true'] } } } };
  const markers = {
    eventName: ['REMOVE'],
    dynamodb: { Keys: { pk: { S: [{ prefix: partitionKey('retention', '') }] } } },
  };
  return hasRetention ? [events, outcomes, markers] : [events, outcomes];
}
