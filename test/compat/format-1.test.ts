import { cpSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { verifyChain } from '../../lib/core/journal/chain.js';
import { CFO, CONTROLLER, openShop, recorder } from '../support/shop.js';

/*
 * A data folder as format version 1 wrote it, never to be regenerated. In the session "frozen", a first run saved
 * state, a workspace file and an artifact. A second is paused on a refund that needs two people: the CFO has edited
 * it from $900 to $400, and a held call follows it. The session "gone" was deleted.
 */
const FIXTURE = join(import.meta.dirname, '../fixtures/format-1-local');

async function openFrozen() {
  const data = mkdtempSync(join(tmpdir(), 'format-1-'));
  cpSync(FIXTURE, data, { recursive: true });
  const { tool, ran } = recorder();
  const look = tool('look', {
    execute: (_, ctx) => ['cart', 'temp:ticket', 'user:plan', 'app:rate'].map((key) => ctx.state.get(key)),
  });
  const script = [callsTool('unused'), says('unused'), callsTool('unused'), says('Refunded.')];
  return { ran, shop: await openShop(script, { tools: [tool('refund'), look] }, { data }) };
}

test('the paused run resumes through its mailed link, with the arguments that were shown', async () => {
  const { shop, ran } = await openFrozen();
  const [entry] = await shop.local.clientFor(CONTROLLER).approvals();
  expect(entry).toMatchObject({ tools: [{ args: { dollars: 400 }, edited_by: CFO, quorum: 2, votes: [{ by: CFO }] }] });

  const mail = readFileSync(join(FIXTURE, 'outbox', readdirSync(join(FIXTURE, 'outbox')).sort().at(-1)!), 'utf8');
  const link = /http:\S+/.exec(mail)![0];
  expect((await shop.local.fetch(link)).status).toBe(200);
  const body = new URLSearchParams({ decision: 'approve', call: entry!.tools[0]!.id });
  expect((await shop.local.fetch(link, { method: 'POST', body })).status).toBe(200);

  expect(await shop.end(entry)).toMatchObject({ status: 'complete', output: 'Refunded.' });
  expect(ran).toEqual([
    ['refund', { dollars: 400, on: new Date('2030-02-01') }],
    ['look', {}],
  ]);
  expect(shop.told()).toMatchObject(['saved', { edited_arguments: { dollars: 400 } }, [['kettle'], 7, 'gold', 0.2]]);
  expect(verifyChain(await shop.events('frozen'))).toMatchObject({ intact: true });
});

test('its deadline still holds', async () => {
  const { shop, ran } = await openFrozen();
  const { run_id } = await shop.client.getSession('frozen');
  shop.clock.advance(86_400);
  await shop.end(run_id);
  expect([ran, shop.told()[1].reason]).toEqual([[], 'Approval timed out']);
});

test('its artifacts, files and messages open whole', async () => {
  const { shop } = await openFrozen();
  const bytesOf = async (path: string) => (await shop.http('GET', `/agent/sessions/frozen/${path}`)).bytes;
  expect(await bytesOf('artifacts/reçu 1.png?version=0')).toEqual(Buffer.from('fbfffe00', 'hex'));
  expect(String(await bytesOf('artifacts/reçu 1.png'))).toBe('second');
  expect((await bytesOf('artifacts/large.log')).equals(Buffer.alloc(300_000, 'log\n'))).toBe(true);
  expect(String(await bytesOf('files/src/notes.txt'))).toBe('notes');
  expect((await shop.client.getSession('frozen')).messages.map(({ content }) => content)).toEqual([
    'Set up',
    '',
    'saved',
    'Ready.',
    'Refund me',
    '',
  ]);
  expect((await shop.http('GET', '/agent/sessions/gone')).status).toBe(404);
});
