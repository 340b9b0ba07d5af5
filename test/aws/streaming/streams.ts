import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../scenarios/stage.js';
import { allOf, eventsOf } from '../../support/streams.js';
import { APPROVER, measureCycle, plainCalls, REFUND, sum } from '../cycle.js';
import { itemBytes } from '../harness/calls.js';
import { signedAs } from '../harness/gateway.js';
import type { Interceptor } from '../harness/recorder.js';
import { pacedTokens, streamedCalls, TOKEN, TOKENS } from './long-reply.js';
import { PROMPT, type Shop, watch } from './shop.js';

const keyOf = ({ input }) => ((input.Item ?? input.Key)?.pk ?? input.ExpressionAttributeValues?.[':pk'])?.S ?? '';
const isOfDraft = (call) => keyOf(call).startsWith('draft/');

export function streamChecks(shop: Shop) {
  function intercept(interceptor: Interceptor) {
    shop.cloud.interceptors.add(interceptor);
    onTestFinished(() => void shop.cloud.interceptors.delete(interceptor));
  }

  /** Starts a streamed run, and returns once its reader has the first words. */
  async function begin(words: string) {
    const pieces = shop.nextReply();
    const client = shop.streamer('clerk');
    const run = await client.start(PROMPT, { stream: true });
    const seen = watch(client.follow(run));
    pieces.write(words);
    await eventually(() => expect(seen.text).toBe(words));
    return { pieces, client, run, seen };
  }

  const killModel = () => shop.cloud.lambdas.invocations.findLast(({ fn }) => fn.id === 'Model')!.kill();

  test('text arrives while the model is still writing, for a late reader too, and leaves no row', async () => {
    const { pieces, client, run, seen } = await begin('Grüße, ');
    const late = watch(client.follow(run));
    pieces.write('friend 👋');
    await eventually(() => expect([seen.text, late.text]).toEqual(['Grüße, friend 👋', 'Grüße, friend 👋']));
    expect(await shop.draftRows()).toMatchObject([{ ttl: { N: expect.any(String) } }]);

    pieces.end('.');
    expect(await seen.done).toMatchObject({ status: 'complete', output: 'Grüße, friend 👋.' });
    await late.done;
    expect(seen.text).toBe('Grüße, friend 👋.');
    await eventually(async () => expect(await shop.draftRows()).toEqual([]));
  });

  test('a stream ends by itself, in a reply and in a pause, and goes on from its cursor', async () => {
    const pieces = new PassThrough({ objectMode: true });
    shop.replies.push({ pieces, ...REFUND });
    const client = shop.streamer('clerk');
    const run = await client.start(PROMPT, { stream: true });
    const read = async (cursor: string) => {
      const url = `${shop.urls.stream}/agent/runs/${run.run_id}/stream?until=end&cursor=${cursor}`;
      const updates = await allOf(eventsOf(await shop.cloud.fetch(url, { headers: signedAs('clerk', 'lambda') })));
      const calls = updates.filter(({ type }) => type === 'call').map(({ status }) => status);
      return { ...updates.at(-1), calls, text: updates.map(({ text }) => text ?? '').join('') };
    };
    pieces.write('One moment');
    await eventually(async () => expect(await shop.draftRows()).toHaveLength(1));
    const writing = await read('0');
    expect(writing).toMatchObject({ text: 'One moment', run: { status: 'running' } });

    pieces.end('.');
    await eventually(async () => expect((await client.getRun(run)).status).toBe('pending_approval'));
    const paused = await read(writing.cursor);
    expect(paused).toMatchObject({ text: 'One moment.', calls: ['proposed', 'waiting'] });

    await shop.cloud.clientFor(APPROVER).decide(paused.run, [{ approved: true }]);
    const rest = await read(paused.cursor);
    expect(rest).toMatchObject({ text: 'We refunded $40.', calls: ['running', 'ok'], run: { status: 'complete' } });
  });

  test('when the step is killed and repeated, the reader ends up with the reply that was kept', async () => {
    const { seen } = await begin('First thoughts');
    const second = shop.nextReply();
    killModel();
    second.write('On reflection');
    await eventually(() => expect(seen.text).toBe('On reflection'));
    second.end(', yes.');

    expect((await seen.done).output).toBe('On reflection, yes.');
    expect(seen.text).toBe('On reflection, yes.');
    await eventually(async () => expect(await shop.draftRows()).toEqual([]));
  });

  test("cancelling aborts the model's request, and takes the draft back", async () => {
    const { client, run, seen } = await begin('Let me');
    await client.cancel(run);
    await shop.stage.outside.model.requests.at(-1)!.closed;
    expect((await seen.done).status).toBe('cancelled');
    expect(seen.text).toBe('');
    await eventually(async () => expect(await shop.draftRows()).toEqual([]));
  });

  test('a table that refuses every draft delays the text, and fails nothing', async () => {
    intercept((call) => (isOfDraft(call) ? { status: 400, body: '{"__type":"AccessDeniedException"}' } : undefined));
    shop.replies.push({ text: 'All in one piece.' });
    const seen = watch(shop.streamer('clerk').stream(PROMPT));
    expect((await seen.done).status).toBe('complete');
    expect(seen.updates.filter(({ type }) => type === 'text')).toMatchObject([{ text: 'All in one piece.' }]);
    await shop.cloud.settle();
  });

  test('the HTTP API answers the same stream once it is whole', async () => {
    shop.replies.push({ text: 'Not in pieces.' });
    const seen = watch(shop.cloud.clientFor('clerk').stream(PROMPT));
    expect((await seen.done).status).toBe('complete');
    expect(seen.text).toBe('Not in pieces.');
    await shop.cloud.settle();
  });

  test('a long reply uses what docs/cost.md says, and a run that nobody streams uses none of it', async () => {
    const plain = await measureCycle(shop.cloud, plainCalls(shop.cloud, PROMPT));
    expect(plain.calls.filter(isOfDraft)).toEqual([]);

    let text = '';
    shop.replies.push(REFUND, { pieces: pacedTokens(400) });
    const streamed = await measureCycle(
      shop.cloud,
      streamedCalls(
        shop.cloud,
        (piece) => {
          text += piece;
        },
        PROMPT,
      ),
    );
    expect(text).toBe(TOKEN.repeat(TOKENS));
    const { transitions, publishes, invocations } = plain.counts;
    expect(streamed.counts).toMatchObject({ transitions, publishes, invocations: { Relay: invocations.Relay } });

    const drafts = (by: string, operation: string) =>
      streamed.calls.filter((call) => call.by === by && call.operation === `dynamodb:${operation}` && isOfDraft(call));
    const secondsOf = (name: string) =>
      sum(streamed.timed.invocations.map(({ id, seconds }) => (id === name ? seconds : 0)));
    const writes = drafts('Model', 'PutItem');
    // These are ceilings, which a slow machine stays further below.
    expect(writes.length).toBeLessThanOrEqual(8 * secondsOf('Model') + 2);
    expect(drafts('Stream', 'Query').length).toBeLessThanOrEqual(20 * secondsOf('Stream'));
    const units = sum(writes.map(({ input }) => Math.ceil(itemBytes(input.Item) / 1024)));
    expect(units).toBeLessThanOrEqual(writes.length + 8);
    expect(drafts('Model', 'DeleteItem').length).toBeLessThanOrEqual(20);
    expect(writes.length).toBeGreaterThan(drafts('Model', 'DeleteItem').length);
  });

  // After the counting, since the relay goes on repeating a deletion.
  test('rows that a step could not remove go with their session', async () => {
    const refused = { status: 400, body: '{"__type":"ValidationException"}' };
    intercept((call) => (call.by === 'Model' && call.input.Key && isOfDraft(call) ? refused : undefined));
    const { pieces, client, run, seen } = await begin('Private words');
    pieces.end();
    await seen.done;
    await shop.cloud.settle();
    expect(await shop.draftRows()).toHaveLength(1);

    await client.deleteSession(run.session_id);
    await eventually(async () => expect(await shop.draftRows()).toEqual([]));
  });
}
