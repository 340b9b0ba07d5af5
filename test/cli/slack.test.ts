import { createClient } from 'countersign-cdk';
import { expect, onTestFinished, test } from 'vitest';
import { BOT_TOKEN, SIGNING_SECRET, signed, startSlack } from '../support/slack-stub.js';
import { eventually, project, refundAgent } from './harness.js';

const FLAGS = ['--approver', 'finance=cfo@example.com', '--slack-channel', 'finance=C123'];

test('dev takes its channels from flags and its secrets from .env', async () => {
  const slack = await startSlack();
  onTestFinished(slack.close);
  const folder = project({
    'agent.ts': refundAgent({ gate: "{ approvers: 'finance' }" }),
    '.env': [
      `COUNTERSIGN_SLACK_BOT_TOKEN=${BOT_TOKEN}`,
      `COUNTERSIGN_SLACK_SIGNING_SECRET=${SIGNING_SECRET}`,
      `COUNTERSIGN_SLACK_API_URL=${slack.apiUrl}`,
    ].join('\n'),
  });
  const dev = await folder.dev(['agent.ts', ...FLAGS]);
  const client = createClient({ url: dev.url });

  const paused = await client.run('Refund my kettle');
  const message = await eventually(() => slack.messages[0]);
  await fetch(`${dev.url}/slack/actions`, signed(slack.click('cfo@example.com', 'approve', message)));

  expect(message.channel).toBe('C123');
  expect(await client.wait(paused)).toMatchObject({ output: 'Told: Paid 40' });
});

test('dev names the secret that is missing', async () => {
  const { code, stderr } = await project().run(['dev', '--port', '0', ...FLAGS]);
  expect(code).not.toBe(0);
  expect(stderr).toContain('COUNTERSIGN_SLACK_BOT_TOKEN');
});
