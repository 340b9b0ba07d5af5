import { expect, test } from 'vitest';
import { HIDDEN } from '../../lib/core/base/visible.js';
import { slackChannel } from '../../lib/notify/slack.js';
import { announcement, call, HOSTILE, receiver, request } from './support.js';

async function posted(announced) {
  const { url, deliveries } = await receiver(200);
  await slackChannel({ url }).send('msg_1', announced);
  const message = deliveries[0]?.json;
  const objects = message?.blocks.map((block) => block.text ?? block.elements[0]) ?? [];
  return { message, objects, text: objects.map((object) => object.text).join('\n') };
}

const about = (tools, type = 'approval.requested', more = {}) => announcement(type, { ...request, tools, ...more });

test('a request says who asks for what, and where to decide', async () => {
  const { message, text } = await posted(about([call({ quorum: 2, hint: 'Check the photo.' })]));

  expect(message.text).toBe('Approval needed: refund');
  expect(text).toMatch(/clerk@example.com.*2 approvals from finance.*2030-01-02.*Check the photo.*dollars: 40.*mail/s);
});

test("a call's title is shown", async () => {
  expect((await posted(about([call({ title: 'Refund $40 <now>' })]))).text).toContain('Title: Refund $40 &lt;now&gt;');
});

test('a denial names who denied and why', async () => {
  const votes = [{ by: 'cfo@example.com', approved: false, reason: 'Already refunded' }];
  const { text } = await posted(about([call({ status: 'denied', votes })], 'approval.decided'));

  expect(text).toMatch(
    /^Decided: refund.*Outcome: denied\nDenied by cfo@example.com\nReason:\n {2}\| Already refunded/s,
  );
  expect(text).not.toContain('Deadline');
});

test('of finished runs, only a failed one is posted', async () => {
  const failed = await posted(announcement('run.finished', { status: 'failed', error_code: 'model_quota' }));
  const complete = await posted(announcement('run.finished', { status: 'complete' }));

  expect(failed.message.text).toBe('Run failed: model_quota');
  expect(complete.message).toBeUndefined();
});

test('hostile text is shown, and mentions, links and formats nothing', async () => {
  const tools = [call({ name: HOSTILE, args: { memo: HOSTILE }, hint: HOSTILE })];
  const { message, objects, text } = await posted(about(tools, undefined, { requester: HOSTILE }));

  expect(message).toMatchObject({ mrkdwn: false, unfurl_links: false, unfurl_media: false });
  expect(new Set(objects.map(({ type }) => type))).toEqual(new Set(['plain_text']));
  expect(JSON.stringify(message)).not.toMatch(/[<>]|https?:\/\//);
  expect(text.match(HIDDEN)).toBeNull();
  for (const shown of ['&lt;script&gt;', '&lt;!channel&gt;', '&lt;U+202E&gt;', 'evil[.]example'])
    expect(text).toContain(shown);
});

test.each(['x', '&', '\u202e', '😀'])("100 KB of %j in 128 calls stays within Slack's limits", async (character) => {
  const long = character.repeat(100_000);
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [index, long.slice(0, 1_000)]));
  const huge = call({ name: long.slice(0, 200), args: { memo: long, dollars: 9_000 }, hint: long, warning: long });
  const tools = [huge, call({ args: many }), ...Array(126).fill(call())];
  const { objects, text } = await posted(about(tools, undefined, { requester: long }));

  expect(objects.length).toBeLessThanOrEqual(50);
  expect(objects[0].text.length).toBeLessThanOrEqual(150);
  expect(Math.max(...objects.map((object) => object.text.length))).toBeLessThanOrEqual(3_000);
  expect(text.length).toBeLessThan(12_000);
  expect(text.isWellFormed()).toBe(true);
  expect(text).toMatch(/\[cut\]\n {2}\| dollars: 9000.*Not shown: \d+ more of the 128 calls/s);
});

test('a rate limit is retried, and a revoked URL is not', async () => {
  const { url, deliveries } = await receiver(429, 404);
  const channel = slackChannel({ url: `${url}/services/private`, retryDelaysMs: [1, 1, 1] });

  await expect(channel.send('msg_1', announcement())).rejects.toThrow(
    /^slack [\d.:]+ \(\w+\) .* 2 attempts: HTTP 404$/,
  );
  expect(deliveries).toHaveLength(2);
});

test('a second asking gives its reason and its facts first, inert', async () => {
  const facts = { facts: { Total: 24_000, Note: HOSTILE }, previous_facts: { Total: 240, Note: HOSTILE } };
  const { message, text } = await posted(about([call({ ...facts, asked_again: 'facts', hint: 'Look' })]));

  expect(message.text).toBe('Approval needed again: refund');
  expect(text).toMatch(/facts changed.*Total \(was\): 240\n.*Total \(now\): 24000.*&lt;script.*Hint.*Arguments/s);
  expect(JSON.stringify(message)).not.toMatch(/[<>]|https?:\/\//);
});

test("many long facts stay within Slack's limits, and do not push out the arguments", async () => {
  const facts = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [index, '&'.repeat(500)]));
  const { objects, text } = await posted(about(Array(20).fill(call({ facts }))));

  expect(objects.length).toBeLessThanOrEqual(50);
  expect(Math.max(...objects.map((object) => object.text.length))).toBeLessThanOrEqual(3_000);
  expect(text).toContain('dollars: 40');
});
