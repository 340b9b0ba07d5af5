import assert from 'node:assert/strict';
import { type TestContext, test } from 'node:test';
import { startLocal } from 'countersign-cdk/local';
import agent from './agent.js';
import model from './scripted.js';

/** Asks for a refund, has finance decide, and returns what the model was told about the call. */
async function refundDecided(t: TestContext, decision: { approved: boolean; reason?: string }) {
  const local = await startLocal({ agent: { ...agent, model }, approvers: { finance: ['cfo@example.com'] } });
  t.after(() => local.close());

  const paused = await local.client.run('My kettle arrived dented.');
  assert.equal(paused.status, 'pending_approval');

  await local.clientFor('cfo@example.com').decide(paused, [decision]);
  assert.equal((await local.client.wait(paused)).status, 'complete');

  const { messages } = await local.client.getSession(paused.session_id);
  return messages.find((message) => message.role === 'tool');
}

test('a refund is paid once finance approves it', async (t) => {
  const result = await refundDecided(t, { approved: true });
  assert.equal(result?.status, 'ok');
  assert.match(result.content, /"refunded":40/);
});

test('a refund that finance denies is not paid, and the model learns why', async (t) => {
  const result = await refundDecided(t, { approved: false, reason: 'No such order' });
  assert.equal(result?.status, 'denied');
  assert.match(result.content, /No such order/);
});
