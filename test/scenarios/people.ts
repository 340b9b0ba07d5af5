import { expect, onTestFinished, test } from 'vitest';
import { verifyChain } from '../../lib/core/journal/chain.js';
import { AUDITOR, CFO, CONTROLLER, COUNSEL, call, converse, eventually, type Stage, together } from './stage.js';

export function peopleScenarios(stage: Stage) {
  const ask = (gate: object) => call('ask', { gate: { approvers: 'finance', ...gate } });

  test('a quorum counts one person once, by link and by API', async () => {
    const chat = converse(stage, [call('refund', { dollars: 20_000 })]);
    const run = await chat.ask();
    await chat.byLink(CFO, 'approve');
    expect(await chat.decide(CFO, run, true)).toMatchObject({ tools: [{ votes: [{ by: CFO, channel: 'link' }] }] });
    expect(chat.ran()).toEqual([]);
    await chat.decide(CONTROLLER, run, true);
    expect(chat.effects()).toMatchObject([{ by: [CFO, CONTROLLER] }]);
  });

  test('an excluded requester gets no mail and no vote', async () => {
    const chat = converse(stage, [ask({ excludeRequester: true })], CFO);
    const run = await chat.ask();
    expect(await chat.send(CFO, run, true)).toMatchObject({ code: 403 });
    await chat.byLink(CONTROLLER, 'approve');
    await chat.end(run);
    expect([await chat.mailedTo(), chat.ran()]).toEqual([[CONTROLLER], ['ask']]);
  });

  test('each group decides its own calls, and the run goes on when all are settled', async () => {
    const chat = converse(stage, [together(call('refund', { dollars: 40 }), call('sign'))]);
    const run = await chat.ask();
    expect(await chat.send(CFO, run, true, true)).toMatchObject({ code: 403 });
    await chat.decide(CFO, run, { id: run.tools[0].id, approved: true });
    expect(chat.ran()).toEqual([]);
    await chat.byLink(COUNSEL, 'approve');
    await chat.end(run);
    expect(chat.ran()).toEqual(['refund', 'sign']);
  });

  test('an edit is checked against the schema, and gated again', async () => {
    const chat = converse(stage, [call('refund', { dollars: 40 })]);
    const run = await chat.ask();
    const edit = (dollars) => chat.send(CFO, run, { approved: true, args: { dollars } });
    expect(await edit('lots')).toMatchObject({ code: 400, error: { code: 'invalid_edit' } });
    const { tools } = await edit(20_000);
    expect(tools).toMatchObject([{ args: { dollars: 20_000 }, quorum: 2, edited_by: CFO }]);
    await eventually(async () => expect(await chat.mailedTo()).toEqual([CFO, CONTROLLER, CONTROLLER]));
    expect(chat.ran()).toEqual([]);

    await chat.decide(CONTROLLER, run, { id: tools[0].id, approved: true });
    expect(chat.effects()).toMatchObject([{ args: { dollars: 20_000 } }]);
    expect(chat.told()).toMatchObject([{ edited_arguments: { dollars: 20_000 } }]);
  });

  test('a remembered approval lets the next call through, on the record', async () => {
    const chat = converse(stage, [ask({ allowRemember: true }), ask({ allowRemember: true })]);
    const run = await chat.decide(CFO, await chat.ask(), { approved: true, remember: true });
    expect(run.status).toBe('complete');
    expect((await chat.events('call_started')).map(({ approval }) => approval)).toMatchObject([
      { by: 'people', decided_by: [CFO] },
      { by: 'remembered', decided_by: [CFO] },
    ]);
  });

  test('silence brings a reminder, then an escalation, then the deny path', async () => {
    // Far apart, since a notice that the next one has overtaken is left out.
    const terms = { remindAfterSeconds: 12, escalate: { afterSeconds: 24, to: 'legal' }, timeoutSeconds: 36 };
    const chat = converse(stage, [ask(terms)]);
    const run = await chat.ask();
    for (const type of ['approval_reminded', 'approval_escalated', 'approval_expired']) {
      stage.pass(12);
      await eventually(async () => expect(await chat.events(type)).toHaveLength(1));
    }
    await chat.end(run);
    expect(await chat.mailedTo()).toEqual([CFO, CFO, CONTROLLER, CONTROLLER, COUNSEL]);
    expect([chat.ran(), chat.told()]).toMatchObject([[], [{ reason: 'Approval timed out' }]]);
  });

  test('the inbox pages through what is still open', async () => {
    const chats = Array.from({ length: 4 }, () => converse(stage, [ask({ approvers: 'audit' })]));
    const runs: any[] = [];
    for (const chat of chats) {
      runs.push(await chat.ask());
      stage.pass(1);
    }
    await chats[1]!.decide(AUDITOR, runs[1], false);
    const first = await stage.clientFor(AUDITOR).approvalsPage({ limit: 2 });
    const second = await stage.clientFor(AUDITOR).approvalsPage({ limit: 2, cursor: first.next_cursor! });
    expect([first, second].map(({ approvals }) => approvals.map(({ run_id }) => run_id))).toEqual([
      [runs[0].run_id, runs[2].run_id],
      [runs[3].run_id],
    ]);
    expect(second.next_cursor).toBeNull();
  });

  test("the audit trail's chain holds the hash that a webhook gave, and shows an altered event", async () => {
    const chat = converse(stage, [call('sign', { odd: 'nul\0 é 😀', number: 1e-21 })]);
    await chat.decide(COUNSEL, await chat.ask(), true);
    const { json } = await stage.outside.webhook.waitFor(
      ({ json }) => json.type === 'run.finished' && json.data.session_id === chat.id,
    );
    const events = await chat.events();
    expect(verifyChain(events, json.data.journal_hash)).toMatchObject({ intact: true });
    const decision = events.find(({ type }) => type === 'approval_decided');
    decision.by = CFO;
    expect(verifyChain(events)).toMatchObject({ intact: false, seq: decision.seq });
  });

  test('a deploy during a pause removes a member, removes a tool and drops a gate', async () => {
    const scripts = [call('refund', { dollars: 40 }), call('retired'), call('relaxed')];
    const [member, retired, relaxed] = scripts.map((reply) => converse(stage, [reply])) as any[];
    const runs = [await member.ask(), await retired.ask(), await relaxed.ask()];
    await member.linkOf(CFO);
    onTestFinished(() => stage.deploy('first'));
    await stage.deploy('next');

    expect(await member.send(CFO, runs[0], true)).toMatchObject({ code: 404 });
    expect(await member.byLink(CFO, 'approve')).toBe(403);
    await member.decide(CONTROLLER, runs[0], true);
    expect(member.effects()).toMatchObject([{ by: [CONTROLLER] }]);

    await retired.decide(CONTROLLER, runs[1], true);
    expect(retired.told()[0].error).toMatch(/^There is no tool "retired"/);

    // What was put to people stays theirs to decide.
    await relaxed.decide(CONTROLLER, runs[2], false);
    expect([relaxed.ran(), relaxed.told()]).toMatchObject([[], [{ status: 'denied' }]]);
  });
}
