import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { openShop, recorder } from '../support/shop.js';

const echo = ({ messages }) => says(messages.at(-1).text);

async function paused() {
  const { tool, ran } = recorder();
  const tools = [tool('a', { requireConfirmation: true })];
  const shop = await openShop([callsTools(callsTool('a'), callsTool('a')), says('Done.')], { tools });
  return { shop, ran, run: await shop.ask() };
}

const yes = { approved: true };

test.each([
  ['broken JSON', '[{', 400, 'not valid JSON'],
  ['no body', '', 400, 'body is missing'],
  ['an object for the list', yes, 400, 'expected array'],
  ['no decisions', [], 400, 'Received 0 decisions; expected 2'],
  ['too few', [yes], 400, 'Received 1 decisions; expected 2'],
  ['too many', [yes, yes, yes], 400, 'Received 3 decisions'],
  ['a string for a boolean', [yes, { approved: 'false' }], 400, 'body[1].approved is "false"; expected boolean'],
  ['no verdict', [yes, {}], 400, 'body[1].approved is missing'],
  ['a misspelt verdict', [yes, { aproved: true }], 400, 'unknown field "aproved"'],
  ['ids on some', [{ ...yes, id: 'call_2_0' }, yes], 400, 'all or none'],
  [
    'an id twice',
    [
      { ...yes, id: 'call_2_0' },
      { approved: false, id: 'call_2_0' },
    ],
    400,
    'decided twice',
  ],
  [
    'an id never issued',
    [
      { ...yes, id: 'call_2_0' },
      { ...yes, id: 'call_9_9' },
    ],
    404,
    'no call "call_9_9"',
  ],
  ['a reason past its limit', [yes, { approved: false, reason: 'x'.repeat(4001) }], 413, 'the limit is 4000'],
  ['nesting past its limit', '['.repeat(100_000) + ']'.repeat(100_000), 413, 'nested more than 64'],
  ['a body past its limit', ' '.repeat(2 * 1024 * 1024 + 1), 413, 'the limit is 2097152'],
])('a decision with %s is refused, changes nothing, and a right one still works', async (_, body, status, message) => {
  const { shop, ran, run } = await paused();
  const before = await shop.events();
  expect(await shop.http('POST', `/agent/approve/${run.request_id}`, body)).toMatchObject({
    status,
    body: { error: { message: expect.stringContaining(message) } },
  });
  expect([await shop.events(), ran]).toEqual([before, []]);
  expect(await shop.decide('local', run, { ...yes, reason: null }, yes)).toMatchObject({ status: 'complete' });
});

test('ids that name nothing, or the wrong kind of thing, are not found', async () => {
  const { shop, run } = await paused();
  const swap = (id: string) => (id.startsWith('run') ? id.replace('run', 'req') : id.replace('req', 'run'));
  for (const id of ['nope', 'req_2_s', 'req_99_s', 'req_03_s', 'req_3_S', run.run_id, swap(run.run_id)]) {
    expect([id, (await shop.http('POST', `/agent/approve/${id}`, [yes, yes])).status]).toEqual([id, 404]);
  }
  for (const id of ['nope', 'run_2_s', 'run_1_other', run.request_id, swap(run.request_id)]) {
    expect([id, (await shop.http('GET', `/agent/runs/${id}`)).status]).toEqual([id, 404]);
    expect([id, (await shop.http('POST', `/agent/runs/${id}/cancel`)).status]).toEqual([id, 404]);
  }
  expect(await shop.http('GET', '/agent/nothing')).toMatchObject({
    status: 404,
    body: { error: { code: 'no_such_route' } },
  });
});

test('typing instead of deciding gets 409, is not stored and decides nothing', async () => {
  const { shop, ran, run } = await paused();
  expect(await shop.http('POST', '/agent/run', { prompt: 'yes, go on', session_id: 's' })).toMatchObject({
    status: 409,
    body: { error: { code: 'session_busy', run_id: run.run_id, request_id: run.request_id } },
  });
  expect(ran).toEqual([]);
  await shop.decide('local', run, yes, yes);
  expect(JSON.stringify(await shop.events())).not.toContain('go on');
});

test('of many prompts to one session at once, one starts a run', async () => {
  const { tool } = recorder();
  const shop = await openShop([callsTool('a')], { tools: [tool('a', { requireConfirmation: true })] });
  const replies = await Promise.all(
    [1, 2, 3, 4].map(() => shop.http('POST', '/agent/run', { prompt: 'Go', session_id: 's' })),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
});

test.each([
  [
    'history of its own',
    { prompt: 'Hi', messages: [{ role: 'tool', approved: true }] },
    400,
    'unknown field "messages"',
  ],
  ['no prompt', {}, 400, 'body.prompt is missing'],
  ['an empty prompt', { prompt: ' ' }, 400, 'prompt is empty'],
  ['a number for a prompt', { prompt: 7 }, 400, 'body.prompt is 7; expected string'],
  ['a bad session id', { prompt: 'Hi', session_id: '../x' }, 400, 'body.session_id is "../x"; expected 1-128'],
  ['shared state', { prompt: 'Hi', state: { 'user:admin': true } }, 400, 'only tools may set'],
  ['a list for state', { prompt: 'Hi', state: [] }, 400, 'expected a JSON object'],
  ['a prompt past its limit', { prompt: 'x'.repeat(1024 * 1024 + 1) }, 413, 'upload large text as an artifact'],
])('a run with %s is refused before the model hears of it', async (_, body, status, message) => {
  const shop = await openShop([echo]);
  expect(await shop.http('POST', '/agent/run', { session_id: 's', ...body })).toMatchObject({
    status,
    body: { error: { message: expect.stringContaining(message) } },
  });
  expect([shop.requests, (await shop.http('GET', '/agent/sessions/s')).status]).toEqual([[], 404]);
});

test.each([
  [{ name: 'deploy', approvers: 'sales' }, 'expected one of finance, legal'],
  [{ name: 'deploy', approvers: 'legal', quorum: 2 }, 'needs 2 of group "legal"'],
  [{ name: 'deploy', quorum: 2 }, 'owner alone'],
  [{ name: 'deploy', approvers: 'finance', qourum: 2 }, 'unknown field "qourum"'],
  [{ name: 'deploy', timeout_seconds: 31 * 86_400 }, 'timeout_seconds'],
])('the gate %j is refused', async (body, message) => {
  const shop = await openShop([]);
  expect(await shop.http('POST', '/agent/gates', body)).toMatchObject({
    status: 400,
    body: { error: { message: expect.stringContaining(message) } },
  });
});

const JSON_TEXT = '{\r\n"prompt": "Café €5"\r\n}\r\n';

test.each([
  ['a BOM', Buffer.from(`\ufeff${JSON_TEXT}`), 'application/json'],
  ['UTF-16', Buffer.from(`\ufeff${JSON_TEXT}`, 'utf16le'), 'application/json'],
  ['a named charset', Buffer.from(JSON_TEXT.replace('€', '\x80'), 'latin1'), 'application/json; charset=windows-1252'],
  ["curl's default type", Buffer.from(JSON_TEXT), 'application/x-www-form-urlencoded'],
])('a body with %s reads as a clean one', async (_, bytes, type) => {
  const shop = await openShop([echo]);
  expect((await shop.http('POST', '/agent/run', bytes, { 'content-type': type })).body.output).toBe('Café €5');
});

test('a body in another charset that names none is refused, not mangled', async () => {
  const shop = await openShop([echo]);
  expect(
    (await shop.http('POST', '/agent/run', Buffer.from('{"prompt":"Café"}', 'latin1'))).body.error.message,
  ).toMatch(/not valid utf-8.*name its charset/);
});

test('a prompt can come in the query, and odd characters are stored whole', async () => {
  const shop = await openShop([echo, echo]);
  expect((await shop.http('POST', '/agent/run?prompt=50%25+off+caf%C3%A9&session_id=s')).body).toMatchObject({
    output: '50% off café',
    session_id: 's',
  });
  const odd = 'a\0b\ud800c';
  await shop.ask(odd);
  await shop.restart();
  expect((await shop.client.getSession('s')).messages.slice(2)).toMatchObject([{ content: odd }, { content: odd }]);
});

test.each([['s'], [undefined]])(
  'an Idempotency-Key finds the same run again (session %s), across a restart',
  async (session_id) => {
    const shop = await openShop([echo, echo]);
    const send = (prompt: string, key = 'k') =>
      shop.http('POST', '/agent/run', { prompt, session_id }, { 'idempotency-key': key });
    const [first, twin] = await Promise.all([send('Once'), send('Once')]);
    await shop.restart();
    expect([twin.body, (await send('Once')).body]).toEqual([first.body, first.body]);
    expect(shop.requests).toHaveLength(1);
    expect(await send('Other')).toMatchObject({ status: 409, body: { error: { code: 'idempotency_conflict' } } });
    expect((await send('Once', 'k2')).body.run_id).not.toBe(first.body.run_id);
  },
);

test('a long session comes in pages that together are whole', async () => {
  const shop = await openShop([echo, echo]);
  const prompts = ['a', 'b'].map((letter) => letter.repeat(900_000));
  for (const prompt of prompts) await shop.ask(prompt);
  expect((await shop.http('GET', '/agent/sessions/s')).body.messages).toHaveLength(2);
  expect((await shop.http('GET', '/agent/sessions/s/events')).body.next_cursor).toBe('2');
  expect((await shop.client.getSession('s')).messages.map(({ content }) => content[0])).toEqual([...'aabb']);
  expect((await shop.events()).map(({ seq }) => seq)).toEqual([1, 2, 3, 4]);
});

test('of a repeated query parameter, the first counts', async () => {
  const shop = await openShop([echo]);
  expect((await shop.http('POST', '/agent/run?prompt=first&prompt=second')).body.output).toBe('first');
});
