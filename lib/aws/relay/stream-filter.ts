import type { JsonObject } from '../../core/base/json.js';
import type { JournalEvent } from '../../core/journal/events.js';
import { RELAYED_TYPES } from '../../workflow/relay/relay.js';
import { partitionKey } from '../layout.js';

/** A session can fall idle only after one of these, so they alone set its retention marker. */
export const MARKING_TYPES: readonly JournalEvent['type'][] = ['run_finished', 'artifact_saved'];

/** The stream records that invoke the relay, as Lambda's filter patterns. */
export function streamFilters(hasRetention: boolean): JsonObject[] {
  const types = [...new Set([...RELAYED_TYPES, ...(hasRetention ? MARKING_TYPES : [])])];
  const events = { eventName: ['INSERT'], dynamodb: { NewImage: { type: { S: types } } } };
  const markers = {
    eventName: ['REMOVE'],
    dynamodb: { Keys: { pk: { S: [{ prefix: partitionKey('retention', '') }] } } },
  };
  return hasRetention ? [events, markers] : [events];
}
