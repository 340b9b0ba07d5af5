import { expect, test } from 'vitest';
import { keyOf, reader } from '../inbox/support.js';
import { until } from '../support/shop.js';
import type { Cloud } from './harness/cloud.js';
import { AUDITOR, CONTROLLER, signInTo } from './people-stack.js';

export function inboxChecks(cloudOf: () => Cloud) {
  test('the inbox decides, lists and resolves, at the cost that docs/inbox.md gives, and forgets a deleted session', async () => {
    const cloud = cloudOf();
    const owner = cloud.clientFor('inbox-owner');
    const [refund, wire]: any[] = await Promise.all([
      owner.run('refund {"dollars":7101}'),
      owner.run('wire {"dollars":71,"iban":"DE7101"}'),
    ]);
    const approver = reader(await signInTo(cloud, CONTROLLER));
    await cloud.settle();
    const { version, calls } = await approver.get('/inbox?q=7101');
    expect(calls.toSorted()).toEqual([keyOf(refund), keyOf(wire)].sort());

    /** The status, and the kinds of partition that the Api function read. */
    async function costOf(headers?: Record<string, string>) {
      const before = cloud.calls.length;
      const { status } = await approver.get('/inbox?q=7101', headers);
      const made = cloud.calls
        .slice(before)
        .filter(({ by, operation }) => by === 'Api' && operation.startsWith('dynamodb'));
      return [status, ...made.map(({ needs }) => needs[0]!.context!['dynamodb:LeadingKeys']![0]!.split('/')[0]).sort()];
    }
    expect(await costOf({ 'if-none-match': `"${version}"` })).toEqual([304, 'inbox', 'inbox', 'signin']);
    expect(await costOf()).toEqual([200, 'inbox', 'inbox', 'journal', 'journal', 'signin']);

    const decided = await approver.decide('approve', calls, 'Geprüft ✓');
    expect(decided).toMatchObject({ status: 303, text: expect.stringContaining('2 decisions recorded') });
    await Promise.all([owner.wait(refund), owner.wait(wire)]);
    const id = await until(async () => {
      await cloud.settle();
      const found = (await approver.unknownIds()).find((each) => each.endsWith(wire.session_id));
      expect(found).toBeDefined();
      return found!;
    });
    expect((await approver.resolve(id, true, 'On the statement')).status).toBe(303);
    expect((await approver.get('/inbox/history')).rows).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/^refund.*in the inbox.*Geprüft ✓.*Approved and ran/),
        expect.stringMatching(/^wire.*Approved, and took effect/),
      ]),
    );

    const pointers = async () =>
      (await cloud.items()).filter(({ pk, sk }) => pk.S.startsWith('inbox/') && sk.S.includes(wire.session_id));
    expect((await pointers()).map(({ pk }) => pk.S.split('/')[1]).sort()).toEqual(['decided', 'sessions']);
    await owner.deleteSession(wire.session_id);
    expect(await pointers()).toEqual([]);

    const auditor = reader(await signInTo(cloud, AUDITOR));
    expect((await auditor.get(`/inbox/log/${id}`)).text).toMatch(/took effect.*session has been deleted/);
    expect((await auditor.get(`/inbox/log.csv?session_id=${wire.session_id}`)).markup).toContain(`\r\n"${id}"`);
    expect((await auditor.get('/inbox/charts?tool=wire')).text).toContain('Budget use: wires');
    expect((await approver.get('/inbox/log')).status).toBe(403);
  });
}
