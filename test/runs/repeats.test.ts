import { OutcomeUnknownError } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { CFO, openShop, recorder, until } from '../support/shop.js';

const pay = callsTool('pay', { dollars: 50 });
const lost = () => Promise.reject(new OutcomeUnknownError('The line dropped'));

test.each([
  ['lets it through', ({ dollars }) => dollars >= 100 && { approvers: 'finance' }],
  ['approves it', () => ({ approve: 'Small' })],
])('a person is asked about the repeat of an unknown outcome, though its gate %s', async (_, requireConfirmation) => {
  const { tool, ran } = recorder();
  const tools = [tool('pay', { requireConfirmation, execute: lost })];
  const shop = await openShop([pay, pay, pay, says('.')], { tools });
  const run = await shop.ask();
  expect(run.tools).toMatchObject([{ warning: expect.stringContaining('outcome is unknown') }]);
  expect(await shop.decide('local', run, false)).toMatchObject({ status: 'complete' });
  expect(ran).toHaveLength(1);
});

test.each([
  ['has no gate', {}],
  ['only reads', { readOnly: true, requireConfirmation: () => false }],
])('a tool that %s is repeated unasked', async (_, options) => {
  const { tool, ran } = recorder();
  const shop = await openShop([pay, pay, says('.')], { tools: [tool('pay', { execute: lost, ...options })] });
  expect(await shop.ask()).toMatchObject({ status: 'complete' });
  expect(ran).toHaveLength(2);
});

test('after a timeout, the approver and the model are told that the call may still take effect', async () => {
  const { tool, ran } = recorder();
  const slow = tool('pay', {
    requireConfirmation: () => false,
    timeoutSeconds: 5,
    execute: () => new Promise(() => {}),
  });
  const shop = await openShop([pay, pay], { tools: [slow] });
  const run = shop.ask();
  await until(() => expect(ran).toHaveLength(1));
  shop.clock.advance(5);
  expect((await run).tools).toMatchObject([{ warning: expect.stringContaining('may still take effect') }]);
  expect(shop.told()).toMatchObject([{ reason: expect.stringContaining('may still be running') }]);
});

test('the repeat of a call that succeeded warns its approver, in a later run too', async () => {
  const { tool } = recorder();
  const script = [pay, says('.'), callsTool('pay', { dollars: 60 }), pay];
  const shop = await openShop(script, { tools: [tool('pay', { requireConfirmation: { approvers: 'finance' } })] });
  await shop.decide(CFO, await shop.ask(), true);
  await shop.restart();
  const other = await shop.ask();
  expect(other.tools[0].warning).toBeUndefined();
  expect((await shop.decide(CFO, other, true)).tools).toMatchObject([
    { warning: expect.stringContaining('already succeeded') },
  ]);
});

test('an edit that makes a call a repeat is no vote until its editor has seen the warning', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('pay', { requireConfirmation: { approvers: 'finance', allowEdit: true } })];
  const shop = await openShop([pay, callsTool('pay', { dollars: 60 }), says('.')], { tools });
  const second = await shop.decide(CFO, await shop.ask(), true);
  const edited = await shop.decide(CFO, second, { approved: true, args: { dollars: 50 } });
  expect(edited.tools).toMatchObject([{ warning: expect.stringContaining('already succeeded'), votes: [] }]);
  expect(ran).toHaveLength(1);
  await shop.decide(CFO, edited, { id: edited.tools[0].id, approved: true });
  expect(ran).toHaveLength(2);
});

test('an outcome stays unknown when its repeat is edited into another call', async () => {
  const { tool } = recorder();
  const execute = ({ dollars }) => (dollars === 50 ? lost() : 'Paid');
  const tools = [tool('pay', { requireConfirmation: { approvers: 'finance', allowEdit: true }, execute })];
  const shop = await openShop([callsTool('pay', { dollars: 60 }), pay, pay, pay], { tools });
  const repeat = await shop.decide(CFO, await shop.decide(CFO, await shop.ask(), true), true);
  const edited = await shop.decide(CFO, repeat, { approved: true, args: { dollars: 60 } });
  const next = await shop.decide(CFO, edited, { id: edited.tools[0].id, approved: true });
  expect(next.tools).toMatchObject([{ warning: expect.stringContaining('outcome is unknown') }]);
});

test("closing local mode aborts a running tool's signal, and its outcome is unknown", async () => {
  const { tool, ran } = recorder();
  let aborted = false;
  const execute = (_, { signal }) =>
    new Promise((_resolve, reject) => {
      signal.addEventListener('abort', () => {
        aborted = true;
        reject(signal.reason);
      });
    });
  const shop = await openShop([pay, says('.')], { tools: [tool('pay', { execute })] });
  const { body } = await shop.http('POST', '/agent/run?wait=0', { prompt: 'Go' });
  await until(() => expect(ran).toHaveLength(1));
  await shop.restart();
  await shop.end(body);
  expect([aborted, shop.told()[0].status]).toEqual([true, 'outcome unknown']);
});

test.each([
  ['as a cause', () => Promise.reject(new Error('Paying failed', { cause: new OutcomeUnknownError('No reply') })), pay],
  ['among several errors', () => Promise.any([lost()]), pay],
  ['and the retry adds a null', lost, callsTool('pay', { dollars: 50, note: null })],
])('a person is asked about the repeat when the tool says its outcome is unknown %s', async (_, execute, retry) => {
  const { tool, ran } = recorder();
  const shop = await openShop([pay, retry], { tools: [tool('pay', { requireConfirmation: () => false, execute })] });
  expect([(await shop.ask()).status, ran.length]).toEqual(['pending_approval', 1]);
});

test('of two same calls that were approved together, the second is asked again if the first ends unknown', async () => {
  const { tool, ran } = recorder();
  const tools = [tool('pay', { requireConfirmation: { approvers: 'finance' }, execute: lost })];
  const shop = await openShop([callsTools(pay, pay), says('.')], { tools });
  const again = await shop.decide(CFO, await shop.ask(), true, true);
  expect(again.tools).toMatchObject([{ asked_again: 'repeat', warning: expect.stringContaining('unknown') }]);
  expect(ran).toHaveLength(1);
  expect(await shop.decide(CFO, again, true)).toMatchObject({ status: 'complete' });
  expect(ran).toHaveLength(2);
});
