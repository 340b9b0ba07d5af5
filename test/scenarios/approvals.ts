import { expect, test } from 'vitest';
import { requestIdOf } from '../../lib/core/base/ids.js';
import { CFO, CONTROLLER, call, converse, type Stage, together } from './stage.js';

export function approvalScenarios(stage: Stage) {
  const refund = call('refund', { dollars: 40 });

  test('an approved refund is paid once, however often the approval is sent', async () => {
    const chat = converse(stage, [refund, { text: 'Refunded.' }]);
    const run = await chat.ask();
    expect(run).toMatchObject({ status: 'pending_approval', tools: [{ name: 'refund', args: { dollars: 40 } }] });
    expect(chat.ran()).toEqual([]);

    await chat.decide(CFO, run, true);
    expect(await chat.send(CFO, run, true)).toMatchObject({ code: 200, status: 'complete' });
    expect(await chat.end(run)).toMatchObject({ status: 'complete', output: 'Refunded.' });
    expect(chat.effects()).toMatchObject([{ name: 'refund', args: { dollars: 40 }, by: [CFO] }]);
  });

  test('a denial reaches the model with its reason', async () => {
    const chat = converse(stage, [refund]);
    await chat.decide(CFO, await chat.ask(), { approved: false, reason: 'Past 30 days' });
    expect(chat.told()).toEqual([{ status: 'denied', reason: 'Past 30 days' }]);
    expect(chat.ran()).toEqual([]);
  });

  test('silence denies, and a late approval is refused', async () => {
    const chat = converse(stage, [call('ask', { gate: { approvers: 'finance', timeoutSeconds: 2 } })]);
    const run = await chat.ask();
    stage.pass(2);
    expect(await chat.end(run)).toMatchObject({ status: 'complete' });
    expect(chat.told()).toEqual([{ status: 'denied', reason: 'Approval timed out' }]);
    const [{ seq }] = await chat.events('approval_requested');
    expect(await chat.send(CFO, { request_id: requestIdOf(chat.id, seq) }, true)).toMatchObject({ code: 410 });
    expect(chat.ran()).toEqual([]);
  });

  test('a run pauses twice, and the first approval does not count for the second', async () => {
    const chat = converse(stage, [refund, call('refund', { dollars: 60 })]);
    const first = await chat.ask();
    const second = await chat.decide(CFO, first, true);
    expect(second.tools).toMatchObject([{ args: { dollars: 60 } }]);
    await chat.send(CFO, first, true);
    expect(chat.ran()).toEqual(['refund']);
    await chat.decide(CONTROLLER, second, true);
    expect(chat.effects().map(({ args, by }) => [args.dollars, by])).toEqual([
      [40, [CFO]],
      [60, [CONTROLLER]],
    ]);
  });

  test('a free call runs before the pause, and one after the gate is held', async () => {
    const chat = converse(stage, [together(call('look_up'), refund, call('look_up', { again: true }))]);
    const run = await chat.ask();
    expect(chat.ran()).toEqual(['look_up']);
    await chat.decide(CFO, run, true);
    expect(chat.ran()).toEqual(['look_up', 'refund', 'look_up']);
  });

  test("the mail's link shows the request to a scanner, and decides only when its form is sent", async () => {
    const chat = converse(stage, [refund]);
    const run = await chat.ask();
    const link = await chat.linkOf(CFO);
    expect(link).not.toBe(await chat.linkOf(CONTROLLER));
    expect((await fetch(link, { method: 'HEAD' })).status).toBe(200);
    expect(await (await fetch(link)).text()).toContain('refund');
    expect(await chat.events('approval_decided')).toEqual([]);

    expect(await chat.byLink(CFO, 'approve')).toBe(200);
    await chat.end(run);
    expect(await chat.events('approval_decided')).toMatchObject([{ by: CFO, channel: 'link' }]);
    expect(chat.ran()).toEqual(['refund']);
  });

  test('fifty decisions at once, half of them denials, give one outcome', async () => {
    const chat = converse(stage, [refund]);
    const run = await chat.ask();
    const replies = await Promise.all(
      Array.from({ length: 50 }, (_, n) => chat.send(n % 3 ? CFO : CONTROLLER, run, n % 2 === 0)),
    );
    await chat.end(run);
    const decided = await chat.events('approval_decided');
    expect(decided).toHaveLength(1);
    const { approved } = decided[0].votes[0];
    expect(replies.map(({ code }) => (code === 202 ? 200 : code))).toEqual(
      replies.map((_, n) => ((n % 2 === 0) === approved ? 200 : 409)),
    );
    expect(chat.ran()).toEqual(approved ? ['refund'] : []);
  });

  test('a tool that throws is not tried again, and the model reads why', async () => {
    const chat = converse(stage, [call('jam')]);
    expect(await chat.decide(CFO, await chat.ask(), true)).toMatchObject({ status: 'complete' });
    expect(chat.told()).toEqual([{ status: 'error', error: 'The till is jammed' }]);
    expect(chat.ran()).toEqual(['jam']);
  });

  test('a refused key fails the run without being quoted, and the session goes on', async () => {
    const chat = converse(stage, [{ status: 401, body: { error: { message: 'Incorrect API key: test-key' } } }]);
    const run = await chat.ask();
    expect(run).toMatchObject({ status: 'failed', error: { message: expect.stringMatching(/key/i) } });
    expect(JSON.stringify(await chat.events())).not.toContain('test-key');
    chat.part.script = [];
    expect(await chat.ask('Again')).toMatchObject({ status: 'complete', output: 'Done.' });
  });

  test('cancelling closes the request and frees the session', async () => {
    const chat = converse(stage, [refund]);
    const run = await chat.ask();
    expect(await chat.client.cancel(run)).toMatchObject({ status: 'cancelled' });
    expect(await chat.send(CFO, run, true)).toMatchObject({ code: 410 });
    expect(await chat.ask('Never mind')).toMatchObject({ status: 'complete' });
    expect([chat.ran(), chat.told()]).toMatchObject([[], [{ status: 'skipped' }]]);
  });

  test('bad input gets its status and changes nothing', async () => {
    const chat = converse(stage, [refund]);
    const run = await chat.ask();
    const link = await chat.linkOf(CFO);
    const middle = link.length - 10;
    const tampered = link.slice(0, middle) + (link[middle] === 'A' ? 'B' : 'A') + link.slice(middle + 1);
    const form = { method: 'POST', body: new URLSearchParams({ decision: 'approve' }) };
    expect({
      malformed: (await chat.http(CFO, 'POST', `/agent/approve/${run.request_id}`, '[{')).code,
      tooMany: (await chat.send(CFO, run, true, true)).code,
      text: (await chat.send(CFO, run, { approved: 'false' })).code,
      unknown: (await chat.send(CFO, { request_id: requestIdOf(chat.id, 999) }, true)).code,
      stranger: (await chat.send('stranger', run, true)).code,
      owner: (await chat.send(chat.user, run, true)).code,
      tampered: (await fetch(tampered, form)).status,
      busy: (await chat.http(chat.user, 'POST', '/agent/run', { prompt: 'Hi', session_id: chat.id })).code,
    }).toEqual({
      malformed: 400,
      tooMany: 400,
      text: 400,
      unknown: 404,
      stranger: 404,
      owner: 403,
      tampered: 404,
      busy: 409,
    });
    expect(await chat.client.getRun(run)).toEqual(run);
    expect(await chat.events('approval_decided')).toEqual([]);
  });

  test('a gate with no model gives the decision as its output', async () => {
    const chat = converse(stage);
    const gate = { name: 'deploy', args: { to: 'prod' }, approvers: 'finance', sessionId: chat.id };
    const answer = chat.client.requestApproval(gate);
    await chat.byLink(CONTROLLER, 'approve');
    expect(await answer).toEqual({ approved: true, args: { to: 'prod' }, decided_by: [CONTROLLER] });
    expect(chat.part.requests).toEqual([]);
  });
}
