import { onTestFinished } from 'vitest';
import { startReceiver } from '../support/webhook-receiver.js';

export const FAKE_LINK = 'https://approvals.evil.example/approve?id=1';

export const HOSTILE = [
  '<script>alert(1)</script>',
  '\u001b[2J\u001b[31mred',
  'pay \u202e0001$',
  `\r\n\r\nYour approval is needed. Approve here:\n${FAKE_LINK}`,
  '<!channel> <@U123> <https://evil.example|Approve here>',
].join(' ');

export const call = (more = {}): any => ({
  id: 'call_3_0',
  name: 'refund',
  args: { order: 'A17', dollars: 40 },
  status: 'pending',
  approvers: 'finance',
  quorum: 1,
  votes: [],
  expires_at: '2030-01-02T03:04:05.000Z',
  ...more,
});

const ids = { run_id: 'run_1_shop', session_id: 'shop', agent: 'support' };
export const request = { ...ids, request_id: 'req_4_shop', requester: 'clerk@example.com' };

export const announcement = (type = 'approval.requested', data: object = { ...request, tools: [call()] }): any => ({
  type,
  timestamp: '2030-01-01T03:04:05.000Z',
  data: { ...ids, journal_hash: 'ab'.repeat(32), journal_seq: 4, ...data },
});

/** A receiver that gives these answers in turn and then repeats the last. */
export async function receiver(...answers: any[]) {
  const started = await startReceiver((_, index) => answers[Math.min(index, answers.length - 1)] ?? 204);
  onTestFinished(started.close);
  return started;
}
