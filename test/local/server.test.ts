import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { openaiModel, verifyWebhook } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { callsTool, says } from 'countersign-cdk/testing';
import Sqlite from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../lib/local/stores/database.js';
import { SqliteJournal } from '../../lib/local/stores/journal.js';
import { COUNSEL, openShop, recorder, until } from '../support/shop.js';
import { startReceiver } from '../support/webhook-receiver.js';

const { tool } = recorder();
const script = [callsTool('sign'), says('Signed.')];
const agent = { tools: [tool('sign', { requireConfirmation: { approvers: 'legal' } })] };

test('a foreign Host or Origin is refused', async () => {
  const shop = await openShop(script, agent, { port: 0 });
  const { url } = shop.local;
  const statusWith = (headers: object) =>
    new Promise((resolve) =>
      request(`${url}/agent/me`, { headers: { ...headers } }, (reply) => resolve(reply.resume().statusCode)).end(),
    );
  for (const headers of [{}, { origin: url }, { host: 'localhost:9', origin: 'http://localhost:9' }]) {
    expect([headers, await statusWith(headers)]).toEqual([headers, 200]);
  }
  const foreign = [
    { host: 'shop.example' },
    { host: 'localhost.shop.example' },
    { origin: 'https://shop.example' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
  ];
  for (const headers of foreign) expect([headers, await statusWith(headers)]).toEqual([headers, 403]);
});

test('one process holds a data folder at a time', async () => {
  const shop = await openShop(script, agent);
  await expect(startLocal({ data: shop.data })).rejects.toMatchObject({ code: 'data_locked' });
  expect((await shop.ask()).status).toBe('pending_approval');
});

test('a mail is a text file that starts with its address, and its link outlives a restart', async () => {
  const shop = await openShop(script, agent, { durability: 'full' });
  const run = await shop.ask();
  const files = readdirSync(join(shop.data, 'outbox')).map((name) =>
    readFileSync(join(shop.data, 'outbox', name), 'utf8'),
  );
  expect(files.map((text) => text.split('\n')[0])).toEqual([`To: ${COUNSEL}`]);
  await shop.restart();
  expect(await shop.byLink(COUNSEL, 'approve')).toBe(200);
  expect(await shop.end(run)).toMatchObject({ output: 'Signed.' });
  expect(await shop.mailedTo()).toEqual([COUNSEL]);
});

test('a webhook that was not delivered before a stop is sent after it, with the same id and the kept secret', async () => {
  let isUp = false;
  const receiver = await startReceiver(() => (isUp ? 200 : 503));
  onTestFinished(receiver.close);
  const shop = await openShop(script, agent, { webhooks: [receiver.url] });
  await shop.ask();
  await until(() => expect(receiver.deliveries).not.toEqual([]));
  await shop.local.close();
  const missed = receiver.deliveries.length;
  isUp = true;
  await shop.restart();
  await until(() => expect(receiver.deliveries.length).toBeGreaterThan(missed));
  const [first, last] = [receiver.deliveries[0]!, receiver.deliveries.at(-1)!];
  expect(last.headers['webhook-id']).toBe(first.headers['webhook-id']);
  const secret = readFileSync(join(shop.data, 'webhook-secret'), 'utf8').trim();
  expect(verifyWebhook(last.body, last.headers, secret).type).toBe('approval.requested');
});

test('a mail that cannot be sent is recorded, and the run still pauses', async () => {
  const onMail = () => {
    throw new Error('Mail is down');
  };
  const shop = await openShop(script, agent, { onMail });
  const run = await shop.ask();
  expect((await shop.events()).at(-1)).toMatchObject({ sent: [], failed: [{ to: COUNSEL, error: 'Mail is down' }] });
  expect((await shop.decide(COUNSEL, run, true)).status).toBe('complete');
});

test('a run whose steps keep failing ends as failed and frees its session', async () => {
  const shop = await openShop([says('One.')]);
  await shop.client.uploadArtifact('s', 'a.png', new Uint8Array(8), 'image/png');
  await changeStore(shop, 'DELETE FROM blobs');
  expect(await shop.ask()).toMatchObject({ status: 'failed', error: { code: 'step_failed' } });
  expect(await shop.ask()).toMatchObject({ output: 'One.' });
});

async function changeStore(shop, sql: string) {
  await shop.local.close();
  const sqlite = new Sqlite(join(shop.data, 'countersign.db'));
  sqlite.exec(sql);
  sqlite.close();
  await shop.restart();
}

test('an event from a newer format is refused, never misread', async () => {
  const shop = await openShop(script, agent);
  const run = await shop.ask();
  await changeStore(shop, `UPDATE events SET body = json_set(body, '$.v', 99) WHERE seq = 4`);
  const refusal = {
    code: 'unsupported_format',
    message: expect.stringMatching(/format version 99.*upgrade countersign-cdk/),
  };
  expect(await shop.decide(COUNSEL, run, true)).toMatchObject({ code: 500, error: refusal });
  expect((await shop.http('GET', '/agent/sessions/s')).body.error).toEqual(refusal);
});

test('a data folder from a newer release is refused, and left as it is', async () => {
  const shop = await openShop(script, agent);
  await expect(changeStore(shop, 'PRAGMA user_version = 2')).rejects.toMatchObject({ code: 'unsupported_format' });
  expect(existsSync(join(shop.data, 'countersign.db'))).toBe(true);
});

test('the events of a journal with a hole in it can still be read, so that an audit can name the hole', async () => {
  const shop = await openShop(script, agent);
  await shop.decide(COUNSEL, await shop.ask(), true);
  await changeStore(shop, 'DELETE FROM events WHERE seq = 5');
  expect((await shop.events()).map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 6, 7, 8]);
  expect((await shop.http('POST', '/agent/run', { prompt: 'Go', session_id: 's' })).body.error.code).toBe(
    'journal_damaged',
  );
});

test('a name that is not ASCII is one caller, however it is sent', async () => {
  const shop = await openShop([]);
  const raw = Buffer.from('Büro').toString('latin1');
  expect((await shop.http('GET', '/agent/me', undefined, { 'x-countersign-user': raw })).body.id).toBe('Büro');
  expect((await shop.local.clientFor('Büro').me()).id).toBe('Büro');
});

test('closing hangs up on a model that has not answered, and the next start asks again', async () => {
  const provider = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void provider.close());
  await once(provider, 'listening');
  const baseURL = `http://127.0.0.1:${(provider.address() as any).port}`;
  const shop = await openShop([says('Here now.')], { model: openaiModel({ model: 'm', baseURL }) });
  const asked = once(provider, 'request');
  const run = (await shop.http('POST', '/agent/run?wait=0&prompt=Hi')).body;
  const hungUp = once((await asked)[1], 'close');
  await shop.restart({});
  await hungUp;
  expect(await shop.end(run)).toMatchObject({ output: 'Here now.' });
});

test('a misspelt option is refused, where ignoring it would lose the data or the session', async () => {
  await expect(startLocal({ dataDir: 'x' } as any)).rejects.toThrow(/has the option "dataDir"/);
  const shop = await openShop([]);
  await expect(shop.client.run('Hi', { session_id: 's' } as any)).rejects.toThrow(/has the option "session_id"/);
});

test('a slow writer cannot put an event back into a session that was deleted meanwhile', async () => {
  const shop = await openShop([says('Hi.')]);
  await shop.ask();
  const [, late] = await shop.events();
  await shop.client.deleteSession('s');
  await shop.local.close();
  const database = new Database(shop.data);
  onTestFinished(() => database.close());
  const journal = new SqliteJournal(database);
  expect(await journal.append('s', late)).toBe(false);
  expect((await journal.read('s', 1, 10)).events).toMatchObject([{ type: 'session_deleted' }]);
});
