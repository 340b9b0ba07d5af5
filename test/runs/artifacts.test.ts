import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { createDeepAgent } from 'countersign-cdk';
import { callsTool, says } from 'countersign-cdk/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LocalBlobs } from '../../lib/local/stores/blobs.js';
import { openShop, recorder, until } from '../support/shop.js';

const { tool } = recorder();
const load = tool('load', { execute: async ({ name }, ctx) => (await ctx.loadArtifact(name))?.text });
const at = (name: string) => `/agent/sessions/s/artifacts/${name}`;

function filesWithCanary({ data }) {
  return readdirSync(data, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.endsWith('outbox'))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes('CANARY'));
}

test('a name with a slash keeps its versions, and bytes come back exactly', async () => {
  const bytes = Buffer.from('fbfffe00', 'hex');
  const save = tool('save', {
    execute: async (_, ctx) => [
      await ctx.saveArtifact('reports/q1.txt', 'one'),
      await ctx.saveArtifact('reports/q1.txt', 'two'),
      await ctx.saveArtifact('x.png', bytes, 'image/png'),
    ],
  });
  const look = tool('look', {
    async execute(_, ctx) {
      const { bytes: read, mimeType } = (await ctx.loadArtifact('x.png'))!;
      return [await ctx.listArtifacts(), [...read], mimeType, await ctx.loadArtifact('x.png', 1)];
    },
  });
  const shop = await openShop([callsTool('save'), callsTool('look'), says('.')], { tools: [save, look] });
  await shop.ask();
  await shop.restart();
  expect(shop.told()).toEqual([
    [0, 1, 0],
    [['reports/q1.txt', 'x.png'], [...bytes], 'image/png', null],
  ]);
  expect(String((await shop.http('GET', at('reports/q1.txt'))).bytes)).toBe('two');
  expect(String((await shop.http('GET', at('reports/q1.txt?version=0'))).bytes)).toBe('one');
  expect((await shop.http('GET', at('reports/q1.txt?version=2'))).body.error.message).toMatch(/expected 0 to 1/);
  const image = await shop.http('GET', at('x.png'));
  expect([image.bytes, image.headers.get('content-type')]).toEqual([bytes, 'image/png']);
});

test.each(['my report.txt', 'résumé.txt', '報告.txt', '100%.txt', 'a%20b', 'a+b?c#d&e', 'it\'s "x"', '__proto__'])(
  '%j is a name on both routes',
  async (name) => {
    const shop = await openShop([]);
    expect((await shop.http('PUT', at(encodeURIComponent(name)), 'a')).body).toEqual({ name, version: 0 });
    expect(await shop.client.uploadArtifact('s', name.normalize('NFD'), 'b')).toMatchObject({ version: 1 });
    expect(String((await shop.http('GET', at(encodeURIComponent(name)))).bytes)).toBe('b');
  },
);

test.each([0, 1, 256 * 1024, 256 * 1024 + 1])('%i bytes survive a restart', async (size) => {
  const shop = await openShop([]);
  const bytes = Buffer.alloc(size, '\0\xff');
  await shop.http('PUT', at('blob'), bytes);
  await shop.restart();
  expect((await shop.http('GET', at('blob'))).bytes.equals(bytes)).toBe(true);
});

test('uploads at once get a version each', async () => {
  const shop = await openShop([]);
  const saved = await Promise.all(
    ['a', 'b', 'c', 'd'].map(async (text) => [text, (await shop.http('PUT', at('f'), text)).body.version]),
  );
  for (const [text, version] of saved)
    expect(String((await shop.http('GET', at(`f?version=${version}`))).bytes)).toBe(text);
});

test('the list of artifacts comes in pages', async () => {
  const shop = await openShop([]);
  for (const name of 'cab') await shop.http('PUT', at(name), name);
  const page = async (cursor: string) =>
    (await shop.http('GET', `/agent/sessions/s/artifacts?limit=2&cursor=${cursor}`)).body;
  expect(await page('')).toMatchObject({ artifacts: [{ name: 'a' }, { name: 'b' }], next_cursor: '2' });
  expect(await page('2')).toMatchObject({ artifacts: [{ name: 'c' }], next_cursor: null });
});

test('a download cannot run as a page', async () => {
  const shop = await openShop([]);
  await shop.http('PUT', at('page.html'), '<script>1</script>', { 'content-type': 'text/html' });
  expect(Object.fromEntries((await shop.http('GET', at('page.html'))).headers)).toMatchObject({
    'content-disposition': expect.stringMatching(/^attachment; /),
    'content-security-policy': expect.stringMatching(/^sandbox;/),
    'x-content-type-options': 'nosniff',
  });
});

test.each([
  ['a BOM and CRLF', Buffer.from('\ufeffCafé €5\r\nok\r\n'), 'text/plain'],
  ['UTF-16 with a BOM', Buffer.from('\ufeffCafé €5\r\nok\r\n', 'utf16le'), 'application/octet-stream'],
  ['CR alone', Buffer.from('Café €5\rok\r'), 'text/plain'],
  ['a named charset', Buffer.from('Caf\xe9 \x805\nok\n', 'latin1'), 'text/csv; charset="Windows-1252"'],
])('text saved with %s reads as clean text, and downloads as it came', async (_, bytes, type) => {
  const shop = await openShop([callsTool('load', { name: 'f' }), says('.')], { tools: [load] });
  await shop.http('PUT', at('f'), bytes, { 'content-type': type });
  await shop.ask();
  expect(shop.told()).toEqual(['Café €5\nok\n']);
  expect((await shop.http('GET', at('f'))).bytes).toEqual(bytes);
});

test('a refused upload stores nothing, not even its session', async () => {
  const shop = await openShop([]);
  expect((await shop.http('PUT', at('big'), Buffer.alloc(50 * 1024 * 1024 + 1))).status).toBe(413);
  expect((await shop.http('PUT', at('n'.repeat(256)), 'x')).status).toBe(413);
  expect((await shop.http('PUT', at('a%0Ab'), 'x')).status).toBe(400);
  expect((await shop.http('PUT', at('caf%E9'), 'x')).status).toBe(400);
  expect((await shop.http('PUT', at('f'), 'x', { 'content-type': 'text/plain; charset=klingon' })).status).toBe(400);
  expect((await shop.http('GET', '/agent/sessions/s')).status).toBe(404);
});

test("an upload is refused while a run is open, and to someone else's session", async () => {
  const shop = await openShop([callsTool('t')], { tools: [tool('t', { requireConfirmation: true })] });
  await shop.ask();
  expect((await shop.http('PUT', at('f'), 'x')).status).toBe(409);
  expect((await shop.http('PUT', at('f'), 'x', { 'x-countersign-user': 'guest' })).status).toBe(404);
});

test('a result too large for the prompt becomes an artifact that the model can page through', async () => {
  const text = Array.from({ length: 30_000 }, (_, n) => `line ${n}\n`).join('');
  const page = ({ messages }) =>
    callsTool('load_artifact', { name: JSON.parse(messages.at(-1).text).artifact, offset: 100_000 });
  const tools = [tool('dump', { execute: () => text }), tool('pay', { requireConfirmation: true })];
  const shop = await openShop([callsTool('dump'), page, callsTool('pay'), says('Done.')], { tools });
  expect(await shop.decide('local', await shop.ask(), true)).toMatchObject({ output: 'Done.' });
  const [summary, more] = shop.told();
  expect(summary).toMatchObject({ characters: text.length, preview: `${text.slice(0, 4000)}…` });
  expect(more).toBe(
    `${text.slice(100_000, 120_000)}\n[${text.length - 120_000} more characters; go on with offset 120000]`,
  );
  expect(String((await shop.http('GET', at(summary.artifact))).bytes)).toBe(text);
});

test('deleting a session removes every trace of its data, kills its ids and links, and frees the name', async () => {
  const write = tool('write', {
    requireConfirmation: { approvers: 'legal' },
    execute: (_, ctx) => ctx.workspace.write('f', Buffer.from('CANARY file')),
  });
  const shop = await openShop([callsTool('write'), says('.')], { tools: [write] });
  await shop.http('PUT', at('small'), 'CANARY small');
  await shop.http('PUT', at('large'), 'CANARY'.repeat(100_000));
  const run = await shop.ask('CANARY prompt');
  await expect(shop.client.deleteSession('s')).rejects.toMatchObject({ status: 409 });
  await shop.decide('counsel@example.com', run, true);
  await expect(shop.local.clientFor('guest').deleteSession('s')).rejects.toMatchObject({ status: 404 });
  await shop.client.deleteSession('s');

  expect(filesWithCanary(shop)).toEqual([]);
  expect((await shop.http('GET', '/agent/sessions/s')).status).toBe(404);
  expect((await shop.http('GET', `/agent/runs/${run.run_id}`)).status).toBe(404);
  expect(await shop.byLink('counsel@example.com', 'approve')).toBe(404);

  const again = await shop.ask('Hello', 's', 'guest');
  expect(again.request_id).not.toBe(run.request_id);
  expect(shop.requests.at(-1)!.messages).toMatchObject([{ text: 'Hello' }]);
  expect((await shop.events('s', 'guest'))[0]).toMatchObject({ type: 'session_deleted' });
});

test.each([60, 300_000])(
  'a deletion that races an upload of %i bytes is no error, and leaves nothing',
  async (size) => {
    const shop = await openShop([says('.')]);
    for (let turns = 0; turns < 20; turns += 1) {
      await shop.ask('CANARY prompt');
      const upload = shop.http('PUT', at('file'), 'CANARY'.repeat(size / 6));
      for (let turn = 0; turn < turns ** 2; turn += 1) await setImmediate();
      expect((await shop.http('DELETE', '/agent/sessions/s')).status).toBe(200);
      expect([200, 409]).toContain((await upload).status);
      expect(filesWithCanary(shop)).toEqual([]);
    }
  },
);

test.each([
  ['an artifact', (ctx, text) => ctx.saveArtifact('a', text)],
  ['a workspace file', (ctx, text) => ctx.workspace.write('a', Buffer.from(text))],
])('%s that a cancelled tool stores after its session is deleted is not kept', async (_, save) => {
  const shop = await openShop([callsTool('save'), says('.')], {
    tools: [tool('save', { execute: (_, ctx) => save(ctx, 'CANARY'.repeat(50_000)) })],
  });
  const { put } = LocalBlobs.prototype;
  const latePut = vi.spyOn(LocalBlobs.prototype, 'put').mockImplementation(async function (this: LocalBlobs, ...args) {
    await shop.client.cancel((await shop.client.getSession('s')).run_id!);
    await shop.client.deleteSession('s');
    await setImmediate();
    await put.apply(this, args);
  });
  onTestFinished(() => latePut.mockRestore());
  await shop.http('POST', '/agent/run?wait=0', { prompt: 'Go', session_id: 's' });
  await until(() => expect(latePut).toHaveResolved());
  expect(filesWithCanary(shop)).toEqual([]);
});

test('a download that a deletion overtakes is not found', async () => {
  const shop = await openShop([]);
  await shop.http('PUT', at('file'), 'Gone soon');
  const { get } = LocalBlobs.prototype;
  const lateGet = vi.spyOn(LocalBlobs.prototype, 'get').mockImplementation(async function (this: LocalBlobs, ref) {
    await shop.client.deleteSession('s');
    return get.call(this, ref);
  });
  onTestFinished(() => lateGet.mockRestore());
  expect((await shop.http('GET', at('file'))).status).toBe(404);
});

test('the charset of a type that is not text does not matter', async () => {
  const shop = await openShop([callsTool('load', { name: 'f' }), says('.')], { tools: [load] });
  await shop.http('PUT', at('f'), 'plain', { 'content-type': 'application/pdf; charset=binary' });
  await shop.ask();
  expect(shop.told()).toEqual(['plain']);
});

test('a deep agent can copy an upload into uploads/, and nowhere else', async () => {
  const { tools } = createDeepAgent();
  const script = [
    callsTool('copy_to_workspace', { name: '../sums.csv' }),
    callsTool('read_file', { path: 'uploads/sums.csv' }),
    says('.'),
  ];
  const shop = await openShop(script, { tools });
  await shop.client.uploadArtifact('s', '../sums.csv', '1,2');
  await shop.ask();
  expect(shop.told()).toEqual(['Copied to uploads/sums.csv (3 bytes).', '1\t1,2']);
});
