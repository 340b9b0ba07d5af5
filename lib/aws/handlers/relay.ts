import { cached } from '../ports/cached.js';
import { removeDrafts } from '../ports/drafts.js';
import { RemoteFunction } from '../ports/functions.js';
import { StepFunctionsScheduler } from '../ports/scheduler.js';
import { hastySnsClient, topicChannel } from '../ports/topics.js';
import { type InputServices, type RelayInput, type RelayOutput, takeBatch } from '../relay/inputs.js';
import type { RelaySettings } from '../settings.js';
import type { Handler } from '../steps.js';
import { auditLogOf } from './audit-log.js';
import { baseServices } from './base.js';

export function relayHandler(settings: RelaySettings): Handler<RelayInput, RelayOutput> {
  const base = baseServices(settings);
  const queue = cached(async () => new (await import('../relay/queue.js')).RetryQueue(settings.retryQueue));
  const services: InputServices = {
    ...base,
    scheduler: new StepFunctionsScheduler(settings.stateMachine),
    control: new RemoteFunction(settings.controlFunction),
    onlyChannel: settings.eventsTopic ? topicChannel(hastySnsClient(), settings.eventsTopic) : undefined,
    log: auditLogOf(base, settings.log),
    retentionSeconds: settings.retentionSeconds,
    hasSlackApp: settings.hasSlackApp,
    removeDrafts: settings.hasDrafts ? (sessionId, seq) => removeDrafts(base.table, sessionId, seq) : undefined,
    defer: async (job) => (await queue()).send(job),
    readBatch: async (batch) => (await import('../relay/stream-reader.js')).readBatch(batch),
  };
  return (input, context) => {
    base.telemetry.begin(context);
    return takeBatch(services, input);
  };
}
