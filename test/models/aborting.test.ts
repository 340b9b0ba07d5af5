import { says, testClock } from 'countersign-cdk/testing';
import { expect, test, vi } from 'vitest';
import { seal } from '../../lib/core/journal/chain.js';
import { requestReply } from '../../lib/workflow/model/request.js';
import { JournalCache } from '../../lib/workflow/store/journal-cache.js';
import { openShop, until } from '../support/shop.js';
import { provider, request } from './support.js';

const never = () => new Promise<never>(() => {});

test('a model that never answers fails its run when its time is up, and the session goes on', async () => {
  const shop = await openShop([() => (shop.requests.length === 1 ? never() : says('Back.'))]);
  const run = shop.ask();
  await until(() => expect(shop.requests).toHaveLength(1));
  const [{ timeoutMs, signal }] = shop.requests;
  shop.clock.advance(timeoutMs / 1000 - 1);
  expect(signal!.aborted).toBe(false);
  shop.clock.advance(1);

  expect(await run).toMatchObject({ error: { code: 'model_unavailable', message: expect.stringContaining('600 s') } });
  expect(signal!.aborted).toBe(true);
  expect(await shop.ask()).toMatchObject({ output: 'Back.' });
});

test.each([
  ['a request in flight', 'hang'],
  ['the wait for a retry', { status: 503, body: 'Down', headers: { 'retry-after': '300' } }],
])('cancelling a run ends %s', async (_, answer) => {
  const { model, requests } = await provider('chat', [answer]);
  const generate = vi.spyOn(model, 'generate');
  const shop = await openShop([], { model });
  const asked = shop.ask();
  await until(() => expect(requests).toHaveLength(1));
  await shop.client.cancel('run_1_s');

  await expect(generate.mock.results[0].value).rejects.toMatchObject({ name: 'AbortError' });
  expect(await asked).toMatchObject({ status: 'cancelled' });
  expect(requests).toHaveLength(1);
});

test('a request whose signal has already aborted is not sent', async () => {
  const { model, requests } = await provider('chat', [{ text: 'Hello.' }]);
  await expect(model.generate(request(undefined, { signal: AbortSignal.abort() }))).rejects.toThrow(/aborted/);
  expect(requests).toEqual([]);
});

test('where another process cancels, a slow request learns of it from the journal, and a quick one reads nothing', async () => {
  const clock = testClock();
  const events: any[] = [];
  const write = (draft) => events.push(seal(draft, events.at(-1) ?? { seq: 0, hash: null }, clock.now()));
  const read = vi.fn(async (_, from) => ({ events: events.slice(from - 1), more: false }));
  const services: any = { clock, journals: new JournalCache({ read } as any, clock, {} as any) };
  write({ type: 'run_started', by: { id: 'local' }, agent: 'root', prompt: 'Go' });
  const cursor = await services.journals.session('s');
  const ask = (generate) => requestReply(services, cursor, cursor.state.run, { id: 'm', generate }, request());
  read.mockClear();

  await ask(() => says('Quick.'));
  clock.advance(60);
  const slow = ask(never);
  write({ type: 'run_finished', run: 1, status: 'cancelled', by: 'local', agent: 'root' });
  clock.advance(2);

  await expect(slow).rejects.toMatchObject({ name: 'AbortError' });
  expect(read).toHaveBeenCalledTimes(1);
});
