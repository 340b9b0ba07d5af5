import { expect, test, vi } from 'vitest';
import { DynamoJournal } from '../../lib/aws/ports/journal.js';
import { takeBatch } from '../../lib/aws/relay/inputs.js';
import { streamFilters } from '../../lib/aws/relay/stream-filter.js';
import { NO_USAGE } from '../../lib/core/agent/model.js';
import { isoTime } from '../../lib/core/base/ids.js';
import { seal } from '../../lib/core/journal/chain.js';
import { JournalCache } from '../../lib/workflow/store/journal-cache.js';
import { matches } from '../aws/harness/triggers.js';

const DAY = 86_400;
const STARTED = { type: 'run_started', by: { id: 'shop' }, agent: 'support', prompt: 'Refund A17' };
const FINISHED = {
  type: 'run_finished',
  run: 1,
  agent: 'support',
  status: 'complete',
  output: 'Done',
  usage: NO_USAGE,
};

/** The relay over one session's journal in memory. */
function relayWith(retentionSeconds?, onlyChannel?) {
  const world = { events: [], now: 0 };
  const journal = {
    read: async (_id, from, limit) => ({
      events: world.events.filter(({ seq }) => seq >= from).slice(0, limit),
      more: false,
    }),
    append: async (_id, event) => event.seq > (world.events.at(-1)?.seq ?? 0) && world.events.push(event) > 0,
    removeBefore: async (_id, before) => {
      world.events = world.events.filter(({ seq }) => seq >= before);
    },
  };
  const clock = { now: () => world.now };
  const telemetry = { recorded: vi.fn(), problem: vi.fn() };
  const services = {
    onlyChannel,
    clock,
    telemetry,
    retentionSeconds,
    journals: new JournalCache(journal, clock, telemetry),
    blobs: { removeFolder: vi.fn() },
    table: { put: vi.fn() },
    scheduler: { start: vi.fn() },
    control: { tell: vi.fn() },
    defer: vi.fn(),
    readBatch: vi.fn(),
  };
  /** Appends an event and returns its stream record. */
  const write = (draft) => {
    const event = seal(draft, world.events.at(-1) ?? { seq: 0, hash: null }, world.now);
    world.events.push(event);
    const Keys = { pk: { S: 'journal/s' }, sk: { S: String(event.seq).padStart(12, '0') } };
    const NewImage = { type: { S: event.type }, event: { S: JSON.stringify(event) } };
    return { eventName: 'INSERT', dynamodb: { SequenceNumber: `${event.seq}00`, Keys, NewImage } };
  };
  const take = async (...Records) =>
    (await takeBatch(services, { Records })).batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
  return { ...services, journal, world, write, take };
}

const queued = (message) => ({ messageId: 'm1', body: JSON.stringify(message) });

test('a job that fails moves to the queue, the records behind it go on, and only that job is repeated', async () => {
  const { write, take, scheduler, control, defer } = relayWith();
  scheduler.start.mockRejectedValueOnce(new Error('throttled')).mockRejectedValueOnce(new Error('throttled'));
  expect(await take(write(STARTED), write(FINISHED))).toEqual([]);
  expect(defer.mock.calls).toEqual([[{ job: 'relay', sessionId: 's', seq: 1 }]]);

  const message = queued(defer.mock.calls[0][0]);
  expect([await take(message), await take(message)]).toEqual([['m1'], []]);
  expect(scheduler.start).toHaveBeenLastCalledWith({ runId: 'run_1_s', hops: 0, next: 'model' });
  expect(control.tell.mock.calls).toEqual([[{ step: 'announce', sessionId: 's', seq: 2, from: 2 }]]);
});

test('when the queue is down too, the record goes back to the stream', async () => {
  const { write, take, scheduler, defer } = relayWith();
  scheduler.start.mockRejectedValue(new Error('throttled'));
  defer.mockRejectedValue(new Error('down'));
  expect(await take(write(STARTED))).toEqual(['100']);
});

test('a batch that Lambda gave up on is read again, with what the filter would have dropped ignored', async () => {
  const { write, take, scheduler, readBatch, table } = relayWith(DAY);
  const started = write(STARTED);
  const marker = { eventName: 'INSERT', dynamodb: { Keys: { pk: { S: 'retention/s' } } } };
  readBatch.mockResolvedValue([marker, started, { ...started, eventName: 'REMOVE' }]);
  expect(await take(queued({ DDBStreamBatchInfo: {} }))).toEqual([]);
  expect(scheduler.start).toHaveBeenCalledOnce();
  expect(table.put).not.toHaveBeenCalled();
});

test('an aborted execution fails its run, but not while a tool may still be running', async () => {
  const { write, take, world } = relayWith();
  write(STARTED);
  const call = { id: 'call_2_0', name: 'refund', arguments: '{}' };
  write({ type: 'model_replied', run: 1, agent: 'support', text: '', calls: [call] });
  write({ type: 'call_started', run: 1, call: call.id, name: 'refund', args: {}, lease_until: isoTime(120_000) });
  const aborted = queued({ detail: { status: 'ABORTED', input: '{"runId":"run_1_s","hops":0,"next":"model"}' } });

  expect(await take(aborted)).toEqual(['m1']);
  expect(world.events).toHaveLength(3);
  world.now = 121_000;
  expect(await take(aborted)).toEqual([]);
  expect(world.events.at(-1)).toMatchObject({ status: 'failed', closed: [{ status: 'unknown' }] });
});

test('a marker that runs out is put back while the session is live, and then the session goes whole', async () => {
  const { write, take, world, table, blobs } = relayWith(DAY);
  const ranOut = { eventName: 'REMOVE', dynamodb: { Keys: { pk: { S: 'retention/s' } } } };
  await take(write(STARTED), write(FINISHED));
  write(STARTED);

  world.now = 2 * DAY * 1000;
  await take(ranOut);
  expect(world.events).toHaveLength(3);
  expect(table.put.mock.calls.map(([pk, , { ttl }]) => [pk, Number(ttl.N) / DAY])).toEqual([
    ['retention/s', 1],
    ['retention/s', 3],
  ]);

  write({ ...FINISHED, run: 3 });
  world.now = 3 * DAY * 1000;
  await take(ranOut);
  expect(world.events).toMatchObject([{ type: 'session_deleted', cause: 'retention' }]);
  expect(blobs.removeFolder).toHaveBeenCalledOnce();
  expect(table.put).toHaveBeenCalledTimes(2);
});

test('an announcement that was redriven from the dead letters is made again', async () => {
  const { write, take, control } = relayWith();
  write(STARTED);
  write(FINISHED);
  const requestPayload = { step: 'announce', sessionId: 's', seq: 2 };
  expect(await take(queued({ version: '1.0', requestPayload }))).toEqual([]);
  expect(control.tell.mock.calls).toEqual([[{ ...requestPayload, from: 2 }]]);
});

test('where the events topic is the only channel, Control gets only what the relay fails to publish', async () => {
  const topic = { send: vi.fn() };
  const { write, take, control, defer } = relayWith(undefined, topic);
  write(STARTED);
  const finished = write(FINISHED);
  await take(finished);
  expect(topic.send.mock.calls).toMatchObject([[expect.stringMatching(/^msg_\w{32}_0$/), { type: 'run.finished' }]]);
  expect(control.tell).not.toHaveBeenCalled();

  topic.send.mockRejectedValue(new Error('throttled'));
  expect(await take(finished)).toEqual([]);
  expect(control.tell.mock.calls).toMatchObject([[{ step: 'announce', seq: 2 }]]);
  expect(defer).not.toHaveBeenCalled();
});

test('the relay leaves news of an outcome to Control, which mails it, and publishes nothing of a deleted session', async () => {
  const topic = { send: vi.fn() };
  const { write, take, control, journal } = relayWith(undefined, topic);
  write(STARTED);
  await take(write({ ...FINISHED, closed: [{ call: 'call_2_1', status: 'unknown' }] }));
  expect(control.tell.mock.calls).toMatchObject([[{ seq: 2 }]]);

  write(STARTED);
  const finished = write({ ...FINISHED, run: 3 });
  await journal.removeBefore('s', 5);
  await take(finished);
  expect(topic.send).not.toHaveBeenCalled();
});

test.each([
  [{ status: 'ok' }, 0],
  [{ status: 'error' }, 0],
  [{ status: 'error', approved_in: 3 }, 1],
  [{ status: 'unknown' }, 1],
])('with no log, the result %j passes %i of the filters and is announced as often', async (result, count) => {
  const { write, take, world, control } = relayWith();
  const record = write({ type: 'call_finished', run: 1, call: 'call_2_0', name: 'refund', ...result });
  const table = { claim: async (_pk, _sk, item) => Object.assign(record.dynamodb.NewImage, item) };
  await new DynamoJournal(table, vi.fn()).append('s', world.events[0]);
  const filters = streamFilters({ hasRetention: false, hasLog: false });
  expect(filters.filter((pattern) => matches(pattern, record))).toHaveLength(count);
  await take(record);
  expect(control.tell).toHaveBeenCalledTimes(count);
});
