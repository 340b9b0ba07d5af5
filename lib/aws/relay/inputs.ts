import { LOGGED_TYPES } from '../../workflow/relay/log.js';
import { RELAYED_TYPES } from '../../workflow/relay/relay.js';
import { nameIn, RELAYED_ATTRIBUTE } from '../layout.js';
import { type JobServices, type RelayJob, runRelayJob } from './jobs.js';
import { MARKING_TYPES } from './stream-filter.js';

type Strings = Readonly<Record<string, { readonly S?: string } | undefined>>;

export interface StreamRecord {
  readonly eventName?: string;
  readonly dynamodb?: { readonly SequenceNumber?: string; readonly Keys?: Strings; readonly NewImage?: Strings };
}

export interface QueueRecord {
  readonly messageId: string;
  readonly body: string;
}

export interface FailedBatch {
  readonly streamArn: string;
  readonly shardId: string;
  readonly startSequenceNumber: string;
  readonly endSequenceNumber: string;
}

/** From the relay itself, from Lambda's on-failure destinations (directly or by a redrive), or from EventBridge. */
type QueueMessage =
  | RelayJob
  | { readonly requestPayload: { readonly sessionId: string; readonly seq: number } }
  | { readonly DDBStreamBatchInfo: FailedBatch }
  | { readonly detail: { readonly input: string } };

export interface RelayInput {
  readonly Records: readonly (StreamRecord | QueueRecord)[];
}

export interface RelayOutput {
  readonly batchItemFailures: { readonly itemIdentifier: string }[];
}

export interface InputServices extends JobServices {
  /** Puts a job on the retry queue. */
  defer(job: RelayJob): Promise<void>;
  readBatch(batch: FailedBatch): Promise<StreamRecord[]>;
}

/** Repeats the stream's filter, which a batch that is read again has not been through. */
function jobsOf({ eventName, dynamodb }: StreamRecord, hasLog: boolean): RelayJob[] {
  const pk = dynamodb?.Keys?.pk?.S ?? '';
  const idle = nameIn('retention', pk);
  if (idle !== undefined) return eventName === 'REMOVE' ? [{ job: 'retire', sessionId: idle }] : [];
  const sessionId = nameIn('journal', pk);
  if (sessionId === undefined || eventName !== 'INSERT') return [];
  const seq = Number(dynamodb?.Keys?.sk?.S);
  const isOneOf = (types: readonly string[]): boolean => types.includes(dynamodb?.NewImage?.type?.S ?? '');
  const jobs: RelayJob[] = [];
  if (isOneOf(RELAYED_TYPES) || dynamodb?.NewImage?.[RELAYED_ATTRIBUTE]) {
    jobs.push({ job: 'announce', sessionId, seq }, { job: 'relay', sessionId, seq });
  }
  if (hasLog && isOneOf(LOGGED_TYPES)) jobs.push({ job: 'log', sessionId, seq });
  if (isOneOf(MARKING_TYPES)) jobs.push({ job: 'mark', sessionId });
  return jobs;
}

/** A job that fails or must come again moves to the queue, so that the records behind it go on. */
async function takeStreamRecord(services: InputServices, record: StreamRecord): Promise<boolean> {
  for (const job of jobsOf(record, services.log !== undefined)) {
    const isDone = await runRelayJob(services, job, record.dynamodb?.NewImage?.event?.S).catch((error: unknown) => {
      services.telemetry.problem('A job failed and goes to the retry queue', error, { ...job });
      return false;
    });
    if (!isDone) await services.defer(job);
  }
  return true;
}

async function takeMessage(services: InputServices, message: QueueMessage): Promise<boolean> {
  if ('job' in message) return runRelayJob(services, message);
  if ('requestPayload' in message) return runRelayJob(services, { ...message.requestPayload, job: 'announce' });
  if ('detail' in message) return runRelayJob(services, { job: 'fail', payload: JSON.parse(message.detail.input) });
  for (const record of await services.readBatch(message.DDBStreamBatchInfo)) await takeStreamRecord(services, record);
  return true;
}

/** Takes a batch from the stream or the queue: one session's records in order, and different sessions at once. */
export async function takeBatch(services: InputServices, { Records }: RelayInput): Promise<RelayOutput> {
  const batchItemFailures: RelayOutput['batchItemFailures'] = [];

  async function take(record: StreamRecord | QueueRecord): Promise<void> {
    const isQueued = 'body' in record;
    const itemIdentifier = (isQueued ? record.messageId : record.dynamodb?.SequenceNumber) ?? '';
    try {
      if (await (isQueued ? takeMessage(services, JSON.parse(record.body)) : takeStreamRecord(services, record)))
        return;
    } catch (error) {
      services.telemetry.problem('A record failed and will come again', error, { record: itemIdentifier });
    }
    batchItemFailures.push({ itemIdentifier });
  }

  const lanes = new Map<string | undefined, Promise<void>>();
  for (const record of Records) {
    const lane = 'body' in record ? record.messageId : record.dynamodb?.Keys?.pk?.S;
    lanes.set(
      lane,
      (lanes.get(lane) ?? Promise.resolve()).then(() => take(record)),
    );
  }
  await Promise.all(lanes.values());
  return { batchItemFailures };
}
