import { Readable } from 'node:stream';
import { callsTool, says } from 'countersign-cdk/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkNumbers } from '../../lib/core/base/json.js';
import { openShop, recorder } from '../support/shop.js';

async function toldOf(execute) {
  const shop = await openShop([callsTool('t'), says('.')], { tools: [recorder().tool('t', { execute })] });
  await shop.ask();
  return shop.told()[0];
}

const circular = new Error('Again');
circular.cause = new Error('And again', { cause: circular });

test.each([
  [new AggregateError([new Error('Refused on ::1'), new Error('Timed out')]), 'Refused on ::1; Timed out'],
  [
    new TypeError('fetch failed', { cause: new AggregateError([new Error('ECONNREFUSED')]) }),
    'fetch failed: ECONNREFUSED',
  ],
  [new Error('Charge failed: declined', { cause: new Error('declined') }), 'Charge failed: declined'],
  [Object.assign(new Error(), { code: 'EPIPE' }), 'Error EPIPE'],
  [circular, expect.stringMatching(/^Again: And again/)],
])('the model reads the cause of a thrown error (%#)', async (thrown, error) => {
  expect(await toldOf(() => Promise.reject(thrown))).toEqual({ status: 'error', error });
});

test('a returned response, stream or the like is a note, and not an empty object', async () => {
  const returned = { a: new Response('x'), b: Readable.from(['x']), c: /x/, d: {}, e: new Map() };
  expect(await toldOf(() => returned)).toEqual({
    a: '[a Response, not kept]',
    b: '[a Readable, not kept]',
    c: '[a RegExp, not kept]',
    d: {},
    e: {},
  });
});

test.each(['1234567890123456.78', '0.1234567890123456789', '1e-400'])(
  'the number %s would be rounded, so it is refused from a model and in a body',
  async (number) => {
    const { tool, ran } = recorder();
    const reply = { text: '', calls: [{ name: 't', arguments: `{"note":"\\"","amount":${number}}` }] };
    const shop = await openShop([reply, says('.')], { tools: [tool('t')] });
    await shop.ask();
    const message = expect.stringContaining(`the number ${number} has too many digits`);
    expect([ran, shop.told()]).toEqual([[], [{ status: 'error', error: message }]]);
    const body = `{"name":"pay","args":{"amount":${number}}}`;
    expect(await shop.http('POST', '/agent/gates', body)).toMatchObject({ status: 400, body: { error: { message } } });
  },
);

test('every number that an encoder writes passes, as do digits inside text', () => {
  const check = (text) => {
    expect(() => checkNumbers(text, 'It')).not.toThrow();
  };
  check('[40.50, 1E2, 0.0, -0, 0.10000000000000001, "1234567890123456.78", 100000000000000000000e-5]');
  check(JSON.stringify('\\"'.repeat(400_000)));
  const numbers = fc.double({ noNaN: true, noDefaultInfinity: true });
  fc.assert(
    fc.property(numbers, (value) => check(`[${value}, ${value.toPrecision(17)}, ${value.toExponential()}]`)),
    { seed: 1 },
  );
});
