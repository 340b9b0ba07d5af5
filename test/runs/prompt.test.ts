import { ModelError } from 'countersign-cdk';
import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import { chatBody, responsesBody } from '../../lib/models/index.js';
import { openShop, recorder } from '../support/shop.js';

const { tool } = recorder();
const PNG = Buffer.from('89504e470d0a1a0a', 'hex');
const imagesIn = (request) => request.messages.flatMap((message) => message.images ?? []).map((image) => image.name);
const textsIn = (request) => request.messages.map((message) => message.text);

test('each request begins with the one before it, byte for byte, through a pause, a restart and a new file', async () => {
  const script = [
    callsTools(callsTool('a'), callsTool('b')),
    callsTool('a'),
    says('One.'),
    callsTool('a'),
    says('Two.'),
  ];
  const shop = await openShop(script, {
    instruction: 'Help.',
    tools: [tool('a'), tool('b', { requireConfirmation: true })],
  });
  await shop.client.uploadArtifact('s', 'first.log', 'x');
  const run = await shop.ask();
  await shop.restart();
  await shop.decide('local', run, true);
  await shop.client.uploadArtifact('s', 'second.log', 'x');
  await shop.ask();
  for (const build of [chatBody, responsesBody]) {
    const bodies: any[] = shop.requests.map((request) => build(request, { model: 'm' }));
    const prompts = bodies.map((body) => JSON.stringify([body.tools, ...(body.messages ?? body.input)]).slice(0, -1));
    expect(prompts).toHaveLength(5);
    for (const [index, prompt] of prompts.slice(1).entries()) expect(prompt.startsWith(prompts[index]!)).toBe(true);
  }
});

test("the model is told of files apart from the user's words, and can read them once there are any", async () => {
  const shop = await openShop([says('.'), callsTool('load_artifact', { name: 'app.log' }), says('.')]);
  await shop.ask('First');
  await shop.client.uploadArtifact('s', 'app.log', 'ERROR 1', 'text/plain');
  await shop.ask('Second');
  expect(shop.requests.map((request) => request.tools.length)).toEqual([0, 1, 1]);
  expect(textsIn(shop.requests[1]).slice(2)).toEqual([
    expect.stringContaining('"app.log" (text/plain, 7 bytes, version 0)'),
    'Second',
  ]);
  expect(shop.told()).toEqual(['ERROR 1']);
  expect(JSON.stringify((await shop.client.getSession('s')).messages)).not.toContain('Files in this session');
});

test('an uploaded image is shown for one run, and again when the model loads it', async () => {
  const shop = await openShop([says('A cat.'), callsTool('load_artifact', { name: 'cat.png' }), says('Still a cat.')]);
  await shop.client.uploadArtifact('s', 'cat.png', PNG, 'image/png');
  await shop.ask();
  await shop.ask();
  expect(shop.requests.map(imagesIn)).toEqual([['cat.png'], [], ['cat.png']]);
  expect(Buffer.from((shop.requests[2]!.messages.at(-1) as any).images[0].bytes)).toEqual(PNG);
});

test('a model that refuses images is asked again without them', async () => {
  const blind = (request) =>
    imagesIn(request).length > 0 ? Promise.reject(new ModelError('model_bad_request', 'No images')) : says('Fine.');
  const shop = await openShop([blind]);
  await shop.client.uploadArtifact('s', 'cat.png', PNG, 'image/png');
  expect(await shop.ask()).toMatchObject({ output: 'Fine.' });
  expect(textsIn(shop.requests[1]).at(-1)).toContain('"cat.png" could not be attached');
});

const upTo = (most: number, reply) => (request) =>
  request.messages.length > most ? Promise.reject(new ModelError('context_overflow', 'Too long')) : reply;

test('on an overflow the oldest turns leave the prompt, and stay in the session', async () => {
  const shop = await openShop(Array(6).fill(upTo(8, says('ok'))));
  await shop.client.uploadArtifact('s', 'kept.log', 'x');
  for (const prompt of ['1', '2', '3', '4', '5']) expect((await shop.ask(prompt)).status).toBe('complete');
  await shop.restart();
  await shop.ask('6');
  expect(textsIn(shop.requests.at(-1))).toEqual([
    expect.stringContaining('kept.log'),
    '3',
    'ok',
    '4',
    'ok',
    '5',
    'ok',
    '6',
  ]);
  expect((await shop.client.getSession('s')).messages).toHaveLength(12);
});

test('a single long run loses its oldest calls and keeps its prompt', async () => {
  const shop = await openShop([...Array(8).fill(upTo(7, callsTool('a'))), upTo(7, says('Done.'))], {
    tools: [tool('a')],
  });
  expect(await shop.ask('The task')).toMatchObject({ output: 'Done.' });
  expect(textsIn(shop.requests.at(-1))[0]).toBe('The task');
});

test('a prompt that can never fit fails its run, and not the next', async () => {
  const picky = (request) =>
    textsIn(request).includes('Huge') ? Promise.reject(new ModelError('context_overflow', 'Too long')) : says('ok');
  const shop = await openShop([picky]);
  expect(await shop.ask('Huge')).toMatchObject({ status: 'failed', error: { code: 'context_overflow' } });
  expect(await shop.ask('Small')).toMatchObject({ output: 'ok' });
});
