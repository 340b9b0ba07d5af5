import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { CFO, COUNSEL, call, converse, type Stage, together } from './stage.js';

export function steeringScenarios(stage: Stage) {
  test('each scope of state crosses a pause, and reaches as far as it says', async () => {
    const state = { cart: 1, 'temp:ticket': 2, 'user:plan': 'gold', 'app:rate': 4 };
    const read = call('get', { keys: Object.keys(state) });
    const sees = async (chat) => {
      await chat.decide(chat.user, await chat.ask(), true);
      return chat.told().at(-1);
    };
    const first = converse(stage, [call('set', state), read, { text: 'Done.' }, read]);
    expect(await sees(first)).toEqual([1, 2, 'gold', 4]);
    expect(first.part.requests.at(-1)!.instruction).toContain('The plan is gold.');
    expect(await sees(first)).toEqual([1, null, 'gold', 4]);
    expect(await sees(converse(stage, [read], first.user))).toEqual([null, null, 'gold', 4]);
    expect(await sees(converse(stage, [read]))).toEqual([null, null, null, 4]);
  });

  test('sessions that write different user keys at once lose neither', async () => {
    const chats = ['a', 'b', 'c'].map((key) => converse(stage, [call('set', { [`user:${key}`]: key })], 'regular'));
    await Promise.all(chats.map((chat) => chat.ask()));
    const { state } = await chats[0]!.client.getSession(chats[0]!.id);
    expect(state).toMatchObject({ 'user:a': 'a', 'user:b': 'b', 'user:c': 'c' });
  });

  test('an approved tool hands over to another agent, where gates hold too', async () => {
    const chat = converse(stage, [call('hand_off'), call('sign')]);
    const run = await chat.ask();
    await chat.decide(CFO, run, true);
    const second: any = await chat.client.getRun(run);
    expect(second).toMatchObject({ agent: 'supervisor', tools: [{ name: 'sign' }] });
    await chat.decide(COUNSEL, second, true);
    expect(chat.part.requests.map(({ wire }) => wire)).toEqual(['responses', 'chat', 'chat']);
    expect(chat.ran()).toEqual(['hand_off', 'sign']);
  });

  test("skipSummarization makes the tool's result the output, and the next turn still works", async () => {
    const chat = converse(stage, [call('receipt')]);
    expect(await chat.ask()).toMatchObject({ status: 'complete', output: { total: 40 } });
    expect(chat.part.requests).toHaveLength(1);
    expect(await chat.ask('Thanks')).toMatchObject({ output: 'Done.' });
  });

  test.each([
    ['100% résumé+1.txt', 0],
    ['報告/q1?#&.bin', 64 * 1024 + 1],
    ['just fits.bin', 4 * 1024 * 1024],
    ['large "reçu" 報告.bin', 7 * 1024 * 1024],
  ])('the artifact %s of %i bytes goes up, through a tool and down again', async (name, size) => {
    const bytes = randomBytes(size);
    const chat = converse(stage, [call('copy', { from: name, to: name })]);
    expect(await chat.client.uploadArtifact(chat.id, name, bytes, 'application/zip')).toEqual({ name, version: 0 });
    await chat.ask();
    const copy = await chat.client.downloadArtifact(chat.id, name);
    expect([copy.version, copy.mimeType, bytes.equals(copy.bytes)]).toEqual([1, 'application/zip', true]);

    const url = `${stage.url}/agent/sessions/${chat.id}/artifacts/${encodeURIComponent(name)}?version=0`;
    const original = await fetch(url, { headers: stage.headersFor(chat.user) });
    expect(original.headers.get('content-disposition')).toMatch(/^attachment; /);
    expect(bytes.equals(Buffer.from(await original.arrayBuffer()))).toBe(true);
  });

  test('the model is shown an uploaded image', async () => {
    const image = Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), randomBytes(100_000)]);
    const chat = converse(stage, [call('load_artifact', { name: 'dent.png' })]);
    await chat.client.uploadArtifact(chat.id, 'dent.png', image, 'image/png');
    await chat.ask();
    expect(chat.part.requests.at(-1)!.last.images).toEqual([`data:image/png;base64,${image.toString('base64')}`]);
  });

  test('a result and arguments too large for one item arrive whole', async () => {
    const note = 'é'.repeat(240_000);
    const chat = converse(stage, [together(call('dump', { lines: 60_000 }), call('sign', { note }))]);
    await chat.decide(COUNSEL, await chat.ask(), true);
    expect(chat.effects()[1].args.note === note).toBe(true);
    const { bytes } = await chat.client.downloadArtifact(chat.id, chat.told()[0].artifact);
    expect(Buffer.from('a line of the log\n'.repeat(60_000)).equals(bytes)).toBe(true);
  });

  test.each([
    ['hello.sh', 'echo "hello" "world"', 'bash hello.sh'],
    ['hello.py', 'print("hello", "world")', 'python3 hello.py'],
    ['hello.js', 'console.log("hello", "world")', 'node hello.js'],
  ])('the coding agent writes %s and runs it, pausing for each', async (path, content, command) => {
    const chat = converse(stage, [call('write_file', { path, content }), call('execute', { command, timeout: 100 })]);
    const asked: string[] = [];
    await chat.client.runToEnd(await chat.ask(), ({ name }) => asked.push(name) > 0);
    expect(asked).toEqual(['write_file', 'execute']);
    expect(chat.told()[1]).toBe('hello world\n[exit code 0]');
    expect(Buffer.from(await chat.client.readFile(chat.id, path)).toString()).toBe(content);
  });

  test('the rm rule denies without asking anyone', async () => {
    const chat = converse(stage, [call('execute', { command: 'rm notes.txt' })]);
    expect(await chat.ask()).toMatchObject({ status: 'complete' });
    expect(await chat.events('call_finished')).toMatchObject([
      { status: 'denied', denied_by: 'policy', reason: 'Destructive command not allowed' },
    ]);
  });
}
