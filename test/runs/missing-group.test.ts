import { expect, test } from 'vitest';
import { CFO, openShop } from '../support/shop.js';

test.each([undefined, null])(
  'a gate whose group is %s is refused where it would fall to its asker',
  async (approvers: any) => {
    const shop = await openShop([]);
    await expect(shop.client.requestApproval({ name: 'pay', approvers })).rejects.toThrow(/the asker would decide/);
    expect(await shop.client.approvals()).toEqual([]);
  },
);

test('with a default group that group decides, and with the key left out the asker does', async () => {
  const shop = await openShop([]);
  expect(await shop.client.openGate({ name: 'pay' })).toMatchObject({ tools: [{ approvers: 'owner' }] });
  await shop.restart(undefined, { approvers: { default: [CFO] } });
  expect(await shop.client.openGate({ name: 'pay', approvers: undefined })).toMatchObject({
    tools: [{ approvers: 'default' }],
  });
});
