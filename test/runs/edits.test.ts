import { callsTool, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { CFO, CONTROLLER, COUNSEL, openShop, recorder } from '../support/shop.js';

const byAmount = ({ dollars }) => {
  if (dollars > 1_000_000) return { deny: 'Never that much' };
  if (dollars > 100_000) return { approvers: 'legal' };
  return (
    dollars >= 100 && { approvers: 'finance', quorum: dollars > 10_000 ? 2 : 1, allowEdit: true, allowRemember: true }
  );
};

async function refunds(...amounts: number[]) {
  const { tool, ran } = recorder();
  const parameters = z.object({ dollars: z.number().positive() });
  const refund = tool('refund', { parameters, requireConfirmation: byAmount, preview: ({ dollars }) => `$${dollars}` });
  const script = [...amounts.map((dollars) => callsTool('refund', { dollars })), says('Done.')];
  const shop = await openShop(script, { tools: [refund] });
  return { shop, run: await shop.ask(), paid: () => ran.map(([, args]) => args.dollars) };
}

const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const edit = (dollars: unknown, id?: string) => ({ approved: true, args: { dollars }, id });

test('an edit runs in place of the call, the model is told, and the record keeps both', async () => {
  const { shop, run, paid } = await refunds(900);
  expect(await shop.decide(CFO, run, edit(400))).toMatchObject({ status: 'complete' });
  expect(await shop.decide(CFO, run, edit(400))).toMatchObject({ code: 200 });
  expect(paid()).toEqual([400]);
  expect(shop.told()).toEqual([
    {
      status: 'ok',
      result: 'refund done',
      edited_arguments: { dollars: 400 },
      note: expect.stringContaining('A person edited'),
    },
  ]);
  expect(await shop.client.getRequest(run.request_id)).toMatchObject({
    tools: [{ args: { dollars: 400 }, original_args: { dollars: 900 }, preview: '$400', edited_by: CFO, result: 'ok' }],
  });
});

test('a refused edit says why, changes nothing and can be tried again', async () => {
  const { shop, run, paid } = await refunds(900);
  const before = await shop.events();
  expect(await shop.decide(CFO, run, edit('ten'))).toMatchObject({
    code: 400,
    error: { message: expect.stringContaining('dollars') },
  });
  expect(await shop.decide(CFO, run, edit(2e6))).toMatchObject({
    code: 403,
    error: { message: expect.stringContaining('Never that much') },
  });
  expect((await shop.decide(CFO, run, { ...edit(5), approved: false })).code).toBe(400);
  expect(await shop.events()).toEqual(before);
  await shop.decide(CFO, run, edit(500));
  expect(paid()).toEqual([500]);
});

test('raising an amount meets the larger quorum, and a stale list or link cannot approve it', async () => {
  const { shop, run, paid } = await refunds(900);
  const raised = await shop.decide(CFO, run, edit(20_000));
  expect(raised).toMatchObject({ expires_at: run.expires_at, tools: [{ quorum: 2, votes: [{ by: CFO }] }] });
  expect(await shop.mailedTo()).toEqual([CFO, CONTROLLER, CONTROLLER]);
  expect(await shop.decide(CONTROLLER, run, true)).toMatchObject({ code: 409, error: { code: 'call_edited' } });
  expect((await shop.decide(CONTROLLER, run, { id: run.tools[0].id, approved: true })).code).toBe(409);
  const stale = (await shop.local.outbox())[1]!.link;
  expect((await shop.http('POST', stale, 'decision=approve', FORM)).status).toBe(409);
  expect(paid()).toEqual([]);
  expect(await shop.byLink(CONTROLLER, 'approve')).toBe(200);
  await shop.end(run);
  expect(paid()).toEqual([20_000]);
});

test('an edit voids the votes before it', async () => {
  const { shop, run, paid } = await refunds(20_000);
  await shop.decide(CFO, run, true);
  const edited = await shop.decide(CONTROLLER, run, edit(30_000));
  expect(edited.tools[0].votes).toMatchObject([{ by: CONTROLLER }]);
  expect(paid()).toEqual([]);
  await shop.decide(CFO, run, { id: edited.tools[0].id, approved: true });
  expect(paid()).toEqual([30_000]);
});

test("an edit into another group's range is no vote, and reaches that group", async () => {
  const { shop, run, paid } = await refunds(900);
  const moved = await shop.decide(CFO, run, edit(200_000));
  expect(moved.tools).toMatchObject([{ approvers: 'legal', votes: [], can_decide: false }]);
  expect((await shop.decide(CFO, run, { id: moved.tools[0].id, approved: true })).code).toBe(403);
  expect(await shop.local.clientFor(CFO).approvals()).toEqual([]);
  const [entry] = await shop.local.clientFor(COUNSEL).approvals();
  expect(await shop.mailedTo()).toContain(COUNSEL);
  expect((await shop.decide(COUNSEL, run, edit(300_000, entry!.tools[0]!.id))).code).toBe(403);
  await shop.decide(COUNSEL, run, { id: entry!.tools[0]!.id, approved: true });
  expect(paid()).toEqual([200_000]);
});

test('an edit down to what needs nobody is settled by its editor', async () => {
  const { shop, run, paid } = await refunds(20_000);
  await shop.decide(CFO, run, edit(50));
  expect(paid()).toEqual([50]);
});

test('of two edits at once, one runs and the other is refused', async () => {
  const { shop, run, paid } = await refunds(900);
  const replies = await Promise.all([shop.decide(CFO, run, edit(200)), shop.decide(CONTROLLER, run, edit(300))]);
  expect(replies.map(({ code }) => code).sort()).toEqual([200, 409]);
  expect(paid()).toEqual([replies[0].code === 200 ? 200 : 300]);
});

test('editing and remembering need the gate to allow them, but sending back the same arguments does not', async () => {
  const { shop, run, paid } = await refunds(200_000);
  expect((await shop.decide(COUNSEL, run, edit(150_000))).code).toBe(403);
  expect((await shop.decide(COUNSEL, run, { approved: true, remember: true })).code).toBe(403);
  await shop.decide(COUNSEL, run, edit(200_000));
  expect(paid()).toEqual([200_000]);
});

test('a remembered approval serves the same group at quorum 1, is recorded, and stays in its session', async () => {
  const { shop, run, paid } = await refunds(900, 800, 20_000);
  const next = await shop.decide(CFO, run, { approved: true, remember: true });
  expect(paid()).toEqual([900, 800]);
  expect(next.tools).toMatchObject([{ args: { dollars: 20_000 } }]);
  expect(
    (await shop.events()).filter(({ type }) => type === 'call_started').map(({ approval }) => approval),
  ).toMatchObject([
    { by: 'people', decided_by: [CFO] },
    { by: 'remembered', decided_by: [CFO] },
  ]);
  const other = await shop.ask('Again', 'other');
  expect((await shop.decide(CFO, other, true)).tools).toMatchObject([{ args: { dollars: 800 } }]);
});

test('a remembered approval ends when its giver leaves the group', async () => {
  const { tool, ran } = recorder();
  const pay = tool('pay', { requireConfirmation: { approvers: 'finance', allowRemember: true } });
  const shop = await openShop([callsTool('pay'), says('.'), callsTool('pay'), says('.'), callsTool('pay')], {
    tools: [pay],
  });
  await shop.decide(CFO, await shop.ask(), { approved: true, remember: true });
  await shop.restart();
  expect((await shop.ask()).status).toBe('complete');
  await shop.restart(undefined, { approvers: { finance: [CONTROLLER] } });
  expect((await shop.ask()).status).toBe('pending_approval');
  expect(ran).toHaveLength(2);
});
