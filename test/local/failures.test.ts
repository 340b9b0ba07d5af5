import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { callsTool, says } from 'countersign-cdk/testing';
import { afterEach, expect, test, vi } from 'vitest';
import { LocalBlobs } from '../../lib/local/stores/blobs.js';
import { Database } from '../../lib/local/stores/database.js';
import { Timetable } from '../../lib/local/timetable.js';
import { COUNSEL, openShop, recorder, until } from '../support/shop.js';

/* Vitest fails on any uncaught exception or unhandled rejection, which would end a program that calls `startLocal`. */

const script = [callsTool('sign'), says('Done.')];
const gated = () => {
  const { tool, names } = recorder();
  return { names, tools: [tool('sign', { requireConfirmation: { approvers: 'legal', timeoutSeconds: 60 } })] };
};
const full = () => {
  throw new Error('disk is full');
};

afterEach(() => void vi.restoreAllMocks());

test('a deadline that comes while the store refuses writes is logged, and kept once there is room', async () => {
  const shop = await openShop(script, { tools: gated().tools });
  const run = await shop.ask();
  await until(() => expect(shop.logs.at(-1).message).toBe('approval_notified'));
  const takeDue = vi.spyOn(Timetable.prototype, 'takeDue').mockImplementation(full);
  shop.clock.advance(60);
  await until(() => expect(shop.logs.at(-1)).toMatchObject({ level: 'error', error: 'disk is full' }));
  takeDue.mockRestore();
  shop.clock.advance(30);
  expect(await shop.end(run)).toMatchObject({ output: 'Done.' });
  expect(JSON.stringify(shop.told())).toContain('timed out');
});

test('a log function that throws costs a run nothing, and its lines go to stderr', async () => {
  const stderr = vi.spyOn(console, 'error').mockImplementation(() => {});
  const { tools, names } = gated();
  const shop = await openShop(script, { tools }, { log: full });
  expect(await shop.decide(COUNSEL, await shop.ask(), true)).toMatchObject({ status: 'complete' });
  expect([names(), shop.told()]).toEqual([['sign'], ['sign done']]);
  expect(stderr.mock.calls.map(([line]) => JSON.parse(line).line.message)).toContain('approval_decided');
  await shop.local.close();
});

test('closing on a full disk is logged, and frees the folder with nothing lost', async () => {
  const shop = await openShop(script, { tools: gated().tools });
  const run = await shop.ask();
  vi.spyOn(Database.prototype, 'checkpoint').mockImplementationOnce(full);
  await shop.restart();
  expect(shop.logs).toContainEqual(expect.objectContaining({ level: 'error', error: 'disk is full' }));
  expect(await shop.decide(COUNSEL, run, true)).toMatchObject({ status: 'complete' });
});

test("a deleted session's files that could not be removed are tried again", async () => {
  const shop = await openShop([says('Done.')]);
  await shop.ask();
  const removeFolder = vi.spyOn(LocalBlobs.prototype, 'removeFolder').mockImplementation(full);
  await shop.http('DELETE', '/agent/sessions/s');
  await until(() => expect(shop.logs.at(-1).message).toMatch(/follow-up failed/));
  expect((await shop.http('GET', '/agent/sessions/s')).status).toBe(404);
  removeFolder.mockReset();
  shop.clock.advance(30);
  await until(() => expect(removeFolder).toHaveResolvedTimes(1));
});

test('starting adds no handler to the process', async () => {
  const handlers = () => ['uncaughtException', 'unhandledRejection'].map((name) => process.listenerCount(name));
  const before = handlers();
  await openShop([]);
  expect(handlers()).toEqual(before);
});

test('an outbox folder that was removed is an empty outbox', async () => {
  const shop = await openShop([]);
  rmSync(join(shop.data, 'outbox'), { recursive: true });
  expect(await shop.local.outbox()).toEqual([]);
});
