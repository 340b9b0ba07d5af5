import { callsTool, callsTools, says } from 'countersign-cdk/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { openShop, recorder, until } from '../support/shop.js';

const calls = (...names: string[]) => callsTools(...names.map((name) => callsTool(name)));
const gated = { requireConfirmation: true };

test('calls before a gated one run at once, those after it are held, and a restart repeats none', async () => {
  const { tool, names } = recorder();
  const shop = await openShop([calls('a', 'b', 'c'), says('Done.')], {
    tools: [tool('a'), tool('b', gated), tool('c')],
  });
  const run = await shop.ask();
  expect(run.tools.map((call) => call.name)).toEqual(['b']);
  expect(names()).toEqual(['a']);

  await shop.restart();
  expect(await shop.decide('local', run, true)).toMatchObject({ status: 'complete', output: 'Done.' });
  expect(names()).toEqual(['a', 'b', 'c']);
  expect(shop.told()).toEqual(['a done', 'b done', 'c done']);
  expect(shop.requests).toHaveLength(2);
});

test.each([
  ['denied', false, undefined, 'was not approved'],
  ['approved but fails', true, () => Promise.reject(new Error('bank is down')), 'did not succeed'],
])('a held call is skipped when the gated one before it is %s', async (_, approved, execute, why) => {
  const { tool, names } = recorder();
  const shop = await openShop([calls('b', 'c'), says('Done.')], {
    tools: [tool('b', { ...gated, execute }), tool('c')],
  });
  await shop.decide('local', await shop.ask(), approved);
  expect(names()).not.toContain('c');
  expect(shop.told()).toEqual([
    approved ? { status: 'error', error: 'bank is down' } : { status: 'denied', reason: 'Denied by user' },
    { status: 'skipped', reason: `Not run, because the earlier call to b ${why}.` },
  ]);
});

test('decisions made in any order give results in the order of the calls', async () => {
  const { tool, ran } = recorder();
  const paints = ['red', 'green', 'blue'].map((colour) => callsTool('paint', { colour }));
  const paint = tool('paint', { ...gated, execute: ({ colour }) => colour });
  const shop = await openShop([callsTools(...paints), says('Done.')], { tools: [paint] });
  const run = await shop.ask();
  const [red, green, blue] = run.tools.map((call) => call.id);

  expect((await shop.decide('local', run, { id: blue, approved: true })).tools).toHaveLength(2);
  await shop.decide('local', run, { id: green, approved: false, reason: 'Too loud' });
  expect(ran).toEqual([]);
  await shop.decide('local', run, { id: red, approved: true });
  expect(ran.map(([, args]) => args.colour)).toEqual(['red', 'blue']);
  expect(shop.told()).toEqual(['red', { status: 'denied', reason: 'Too loud' }, 'blue']);
});

test.each([['c1'], [''], [undefined]])('calls that share the provider id %j are decided apart', async (provider_id) => {
  const { tool, names } = recorder();
  const reply = { text: '', calls: ['pay', 'wipe'].map((name) => ({ name, provider_id, arguments: '{}' })) };
  const shop = await openShop([reply, says('Done.')], { tools: [tool('pay', gated), tool('wipe', gated)] });
  const run = await shop.ask();
  await shop.restart();
  const [pay, wipe] = run.tools;
  await shop.decide('local', run, { id: wipe.id, approved: false }, { id: pay.id, approved: true });
  expect(names()).toEqual(['pay']);
  expect(shop.told()).toMatchObject(['pay done', { status: 'denied' }]);
});

test('unknown tools, broken JSON and wrong arguments go back to the model, and nobody is asked', async () => {
  const { tool, ran } = recorder();
  const pay = tool('pay', { ...gated, parameters: z.object({ dollars: z.number() }) });
  const wrong = [
    '{"dollars":',
    '[1]',
    '{"dollars":"ten"}',
    '{"dollars":1e999}',
    `${'{"a":'.repeat(99)}1${'}'.repeat(99)}`,
  ];
  const reply = callsTools(callsTool('steal'), ...wrong.map((args) => callsTool('pay', args)));
  const shop = await openShop([reply, says('Sorry.')], { tools: [pay] });
  expect(await shop.ask()).toMatchObject({ status: 'complete' });
  expect(ran).toEqual([]);
  expect(shop.told().map((result) => result.error)).toEqual([
    'There is no tool "steal"; expected one of pay',
    expect.stringContaining('not valid JSON'),
    expect.stringContaining('expected a JSON object'),
    expect.stringContaining('dollars: Invalid input: expected number'),
    expect.stringContaining('too large'),
    expect.stringContaining('nested more than 64'),
  ]);
});

test('defaults and transforms apply once, and the tool gets what the approver saw with its types', async () => {
  const { tool, ran } = recorder();
  const parameters = z.object({
    count: z.string().transform((text) => Number(text) * 2),
    key: z.string().default(() => crypto.randomUUID()),
    when: z.array(z.coerce.date()),
    cents: z.string().transform(BigInt),
  });
  // Neither a gate nor a preview can change what is approved.
  const meddle = (args) => {
    args.count = 999;
    return true;
  };
  const order = tool('order', { parameters, requireConfirmation: meddle, preview: (args) => String(meddle(args)) });
  const asked = { count: '3', when: ['2030-05-01'], cents: '12345678901234567890' };
  const shop = await openShop([callsTool('order', asked), says('Done.')], { tools: [order] });
  const run = await shop.ask();
  const { key } = run.tools[0].args;
  expect(run.tools[0].args).toEqual({ count: 6, key, when: ['2030-05-01T00:00:00.000Z'], cents: asked.cents });

  await shop.restart();
  await shop.decide('local', run, true);
  expect(ran).toEqual([['order', { count: 6, key, when: [new Date('2030-05-01')], cents: 12345678901234567890n }]]);
});

test('arguments that could not come back from storage as they were are refused', async () => {
  const { tool, ran } = recorder();
  const parameters = z.object({ ids: z.array(z.string()).transform((ids) => new Set(ids)) });
  const shop = await openShop([callsTool('t', { ids: ['a'] }), says('.')], { tools: [tool('t', { parameters })] });
  await shop.ask();
  expect(ran).toEqual([]);
  expect(shop.told()[0].error).toMatch(/made ids a Set, which cannot be stored/);
});

test('results that are not plain JSON are kept whole or named, and no tool is repeated', async () => {
  const { tool, ran } = recorder();
  const loop: any = {};
  loop.self = loop;
  const odd = 'nul\0 lone\ud800';
  const values = [
    { n: 12345678901234567890n },
    { at: new Date(0) },
    undefined,
    new Map([['k', new Set([Number.NaN])]]),
    odd,
    JSON.parse('{"__proto__":1}'),
    loop,
  ];
  const reply = callsTools(...values.map((_, index) => callsTool('give', { index })));
  const shop = await openShop([reply, says('One.'), says('Two.')], {
    tools: [tool('give', { execute: ({ index }) => values[index] })],
  });
  await shop.ask();
  await shop.restart();
  await shop.ask();
  expect(ran).toHaveLength(values.length);
  expect(shop.told()).toEqual([
    { n: '12345678901234567890' },
    { at: '1970-01-01T00:00:00.000Z' },
    null,
    { k: ['NaN'] },
    odd,
    JSON.parse('{"__proto__":1}'),
    { status: 'ok', result: null, note: expect.stringMatching(/The tool ran.*contains itself/) },
  ]);
});

test('read-only neighbours run side by side, a writer waits for them, and results keep their order', async () => {
  const { tool, names } = recorder();
  const finish: (() => void)[] = [];
  const read = tool('read', {
    readOnly: true,
    execute: ({ n }) => new Promise((done) => finish.push(() => done(`r${n}`))),
  });
  const reply = callsTools(callsTool('read', { n: 1 }), callsTool('read', { n: 2 }), callsTool('write'));
  const shop = await openShop([reply, says('Done.')], { tools: [read, tool('write')] });
  const run = shop.ask();
  await until(() => expect(finish).toHaveLength(2));
  expect(names()).toEqual(['read', 'read']);
  for (const done of finish.reverse()) done();
  await run;
  expect(shop.told()).toEqual(['r1', 'r2', 'write done']);
});

test('a model that never stops is ended by maxSteps, and the session goes on', async () => {
  const { tool, ran } = recorder();
  const shop = await openShop([calls('a'), calls('a'), calls('a'), says('Back.')], { tools: [tool('a')], maxSteps: 3 });
  expect(await shop.ask()).toMatchObject({ status: 'failed', error: { code: 'max_steps' } });
  expect(ran).toHaveLength(3);
  expect(await shop.ask()).toMatchObject({ output: 'Back.' });
});

test('a reply with too many calls fails the run and runs none', async () => {
  const { tool, ran } = recorder();
  const shop = await openShop([calls(...Array(129).fill('a'))], { tools: [tool('a')] });
  expect((await shop.ask()).error.message).toMatch(/129 calls long; the limit is 128/);
  expect(ran).toEqual([]);
});

test('usage is summed over a run, across its pause', async () => {
  const { tool } = recorder();
  const usage = { input_tokens: 10, output_tokens: 2, cached_input_tokens: 4 };
  const shop = await openShop(
    [
      { ...calls('a'), usage },
      { ...says('.'), usage },
    ],
    { tools: [tool('a', gated)] },
  );
  const run = await shop.ask();
  expect(run.usage).toEqual(usage);
  await shop.restart();
  expect((await shop.decide('local', run, true)).usage).toEqual({
    input_tokens: 20,
    output_tokens: 4,
    cached_input_tokens: 8,
  });
});

test('wrong arguments for a gated tool hold back the calls after it, and those for a free tool do not', async () => {
  const { tool, ran } = recorder();
  const parameters = z.object({ dollars: z.number() });
  const tools = [tool('quote', { parameters }), tool('pay', { ...gated, parameters }), tool('receipt')];
  const reply = callsTools(
    callsTool('quote'),
    callsTool('receipt', { n: 1 }),
    callsTool('pay'),
    callsTool('receipt', { n: 2 }),
  );
  const shop = await openShop([reply, says('.')], { tools });
  await shop.ask();
  expect(ran).toEqual([['receipt', { n: 1 }]]);
  expect(shop.told()[3]).toMatchObject({ status: 'skipped' });
});

test('a number that JSON would round is refused, from the model and from a caller', async () => {
  const { tool, ran } = recorder();
  const shop = await openShop([callsTool('pay', '{"account":12345678901234567890}'), says('.')], {
    tools: [tool('pay')],
  });
  await shop.ask();
  expect([ran, shop.told()[0].error]).toEqual([[], expect.stringContaining('too large to keep exactly')]);
  expect((await shop.http('POST', '/agent/gates', '{"name":"x","args":{"account":9007199254740993}}')).status).toBe(
    400,
  );
  expect((await shop.http('POST', '/agent/gates', '{"name":"x","args":{"account":9007199254740991}}')).status).toBe(
    200,
  );
});

test('a method or bytes in a result cost only their own place', async () => {
  const { tool } = recorder();
  const pay = tool('pay', { execute: () => ({ receipt: 'r1', pdf: Buffer.alloc(4), refresh() {} }) });
  const shop = await openShop([callsTool('pay'), says('.')], { tools: [pay] });
  await shop.ask();
  expect(shop.told()).toEqual([{ receipt: 'r1', pdf: '[4 bytes, not kept]', refresh: '[a function, not kept]' }]);
});
