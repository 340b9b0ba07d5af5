import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { verifyChain } from '../../lib/core/journal/chain.js';
import { CFO, COUNSEL, type Conversation, call, converse, eventually, together } from '../scenarios/stage.js';
import { type AwsStage, RETENTION } from './stage.js';

/** What only a deployed stack does. */
export function operatingScenarios(stage: AwsStage) {
  const itemsOf = async ({ id }: Conversation) =>
    (await stage.cloud.items()).filter((item) => JSON.stringify(item).includes(id));

  test('the API answers nobody who has not signed, whatever their headers claim', async () => {
    const response = await fetch(`${stage.url}/agent/me`, { headers: { 'x-countersign-user': CFO } });
    expect(response.status).toBe(403);
    const headers = { ...stage.headersFor('stranger'), 'x-countersign-user': CFO };
    expect(await (await fetch(`${stage.url}/agent/me`, { headers })).json()).toMatchObject({ groups: [] });
  });

  test('a Lambda function is a tool, invoked once it is approved', async () => {
    const chat = converse(stage, [call('stock', { item: 'kettle' })]);
    const invoked = () => stage.cloud.lambdas.invocations.filter(({ fn }) => fn.id === 'Warehouse');
    const run = await chat.ask();
    expect(invoked()).toEqual([]);
    await chat.decide(CFO, run, true);
    const custom = expect.objectContaining({ runId: run.run_id });
    expect(chat.told()).toEqual([{ event: { item: 'kettle' }, clientContext: { custom } }]);
    expect(invoked()).toHaveLength(1);
  });

  test('the events topic gets each announcement, abridged where SNS would refuse it', async () => {
    const chat = converse(stage, [call('sign', { note: 'x'.repeat(300_000) })]);
    await chat.decide(COUNSEL, await chat.ask(), false);
    await stage.cloud.settle();
    const topic = stage.cloud.stack.at('Events').ref;
    const messages = (await stage.cloud.published())
      .filter((each) => each.topic === topic && each.message.includes(chat.id))
      .map(({ message }) => JSON.parse(message));
    expect(messages.map(({ type, data }) => [type, data.abridged]).sort()).toEqual([
      ['approval.decided', true],
      ['approval.requested', true],
      ['run.finished', undefined],
    ]);
  });

  test('a session larger than a page of the table and a reply of Lambda reads back whole', async () => {
    // The shorter ones stay in the table, and the longer ones go to the bucket.
    const texts = [...Array(4).fill(120_000), ...Array(3).fill(900_000)].map((size) => 'x'.repeat(size));
    const chat = converse(
      stage,
      texts.map((text) => ({ text })),
    );
    for (const text of texts) expect((await chat.ask(text)).status).toBe('complete');
    const { messages } = await chat.client.getSession(chat.id);
    expect(messages.map(({ content }) => content.replace(`[${chat.id}] `, '').length)).toEqual(
      texts.flatMap(({ length }) => [length, length]),
    );
    expect(verifyChain(await chat.events())).toMatchObject({ intact: true, head: { seq: 14 } });
  });

  /** Runs a session that stores something in every place there is, and gives what it added to the stores. */
  async function filled() {
    const { cloud } = stage;
    const keys = async () => [...(await cloud.items()).map(({ pk, sk }) => pk.S + sk.S), ...(await cloud.objectKeys())];
    await cloud.settle();
    const before = new Set(await keys());
    const write = call('write_file', { path: 'notes.txt', content: 'x'.repeat(300_000) });
    const chat = converse(stage, [together(call('set', { cart: 1 }), write), { text: 'Done.' }, call('sign')]);
    await chat.client.uploadArtifact(chat.id, 'small', 'small');
    await chat.client.uploadArtifact(chat.id, 'large', randomBytes(100_000));
    await chat.decide(chat.user, await chat.ask(), true);
    async function added() {
      await cloud.settle();
      return (await keys()).filter((key) => !before.has(key));
    }
    const kinds = new Set((await added()).map((key) => key.split('/')[0]));
    expect([...kinds].sort()).toEqual(['blob', 'blobs', 'events', 'inbox', 'journal', 'retention']);
    return { chat, added };
  }

  async function expireMarker(chat: Conversation) {
    await stage.cloud.expireItem((await itemsOf(chat)).find(({ ttl }) => ttl));
    await stage.cloud.settle();
  }

  test('deleting a session leaves only its tombstone in the table, and nothing in the bucket', async () => {
    const { chat, added } = await filled();
    await chat.client.deleteSession(chat.id);
    await expireMarker(chat);
    expect(await added()).toHaveLength(1);
    expect(await itemsOf(chat)).toMatchObject([{ type: { S: 'session_deleted' } }]);
  });

  test('retention spares a session that is recent or paused, and deletes an idle one whole', async () => {
    const { skewMs } = stage.cloud.lambdas;
    const { chat, added } = await filled();
    const stored = await added();
    await expireMarker(chat);
    expect((await added()).sort()).toEqual(stored.sort());

    const run = await chat.ask('Sign it');
    await chat.linkOf(COUNSEL);
    onTestFinished(() => void delete skewMs.Relay);
    skewMs.Relay = RETENTION.toMilliseconds() + 60_000;
    await expireMarker(chat);
    expect(await chat.decide(COUNSEL, run, true)).toMatchObject({ status: 'complete' });

    await stage.cloud.settle();
    await expireMarker(chat);
    await eventually(async () => expect(await added()).toHaveLength(1));
    const [tombstone] = await itemsOf(chat);
    expect(JSON.parse(tombstone.event.S)).toMatchObject({ type: 'session_deleted', cause: 'retention' });
    // The purge repeats from the queue for a quarter of an hour, by the clock that is about to be set back.
    await eventually(() => expect(stage.cloud.backlog()).toBe(0));
  });
}
