import { defineAgent, defineTool, verifyWebhook } from 'countersign-cdk';
import { startLocal } from 'countersign-cdk/local';
import { callsTool, says, scriptedModel } from 'countersign-cdk/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { generateWebhookSecret } from '../../lib/notify/webhook.js';
import { HOSTILE, receiver } from './support.js';

test('a hostile request reaches every channel past a dead one, and only the mail can decide it', async () => {
  const [dead, hook, slack] = await Promise.all([receiver('hang'), receiver(500, 204), receiver(200)]);
  const secret = generateWebhookSecret();
  const args = { memo: `${HOSTILE}${'x'.repeat(100_000)}`, dollars: 9_000 };
  const pay = defineTool({
    name: 'pay',
    description: 'Pay an invoice.',
    parameters: z.object({ memo: z.string(), dollars: z.number() }),
    requireConfirmation: { approvers: 'finance' },
    execute: () => 'paid',
  });
  const model = scriptedModel([callsTool('pay', args), says('Paid.')]);
  const { client, outbox, fetch, close } = await startLocal({
    agent: defineAgent({ name: 'payer', model, instruction: 'Pay.', tools: [pay] }),
    approvers: { finance: ['cfo@example.com'] },
    webhooks: [dead.url, hook.url],
    webhookSecret: secret,
    slack: slack.url,
  });
  onTestFinished(close);

  const run = await client.run(HOSTILE);
  const { body, headers } = await hook.waitFor('approval.requested');
  const posted = await slack.waitFor();
  await expect.poll(outbox, { timeout: 60_000 }).toHaveLength(1);
  const [{ text }] = await outbox();
  const links = text.match(/https?:\/\/\S+/g)!;

  expect(links).toHaveLength(1);
  expect(verifyWebhook(body, headers, secret)).toMatchObject({ data: { tools: [{ args }] } });
  for (const shown of [text, posted.body]) expect(shown).toContain('dollars: 9000');
  for (const shared of [body, posted.body]) expect(shared).not.toContain(new URL(links[0]).pathname);

  await fetch(links[0], { method: 'POST', body: new URLSearchParams({ decision: 'approve' }) });
  expect(await client.wait(run)).toMatchObject({ status: 'complete', output: 'Paid.' });
  await slack.waitFor((message) => message.body.includes('Approved by cfo@example.com'));
  expect((await hook.waitFor('run.finished')).json.data).toMatchObject({ run_id: run.run_id, status: 'complete' });
});
