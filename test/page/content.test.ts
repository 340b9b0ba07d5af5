import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/core/base/limits.js';
import { CFO } from '../support/shop.js';
import { EDITABLE, paused } from './support.js';

const MOST = LIMITS.argumentBytes - 100;
const APPROVE = 'value="approve"';

function expectToFitLambda(markup: string) {
  expect(Buffer.byteLength(markup)).toBeLessThan(LIMITS.directTransferBytes);
}

test('values that look alike are told apart', async () => {
  const args = { a: '40', b: 40, c: '', d: ' x', e: null, f: 'null', g: [], h: { i: [true] }, 'a ': '<U+202E>\u202e' };
  const { text, markup } = await (await paused([args])).visit();
  expect(text).toContain(
    'a40 textb40 numberc empty textd x text, starts with white spaceenull no valuefnull textgempty list' +
      'hi list of 1 item true yes or no',
  );
  expect(markup).toContain('<q>a </q></th><td><q>&lt;U+202E><mark>&lt;U+202E></mark></q>');
});

test.each([
  ['<', '&lt;'.repeat(MOST)],
  ['&', '&amp;'.repeat(MOST)],
  ['\x7f', `&lt;U+007F>×${MOST}`],
])('the largest argument made of %j is shown whole, beside the largest prompt', async (character, shown) => {
  const { visit, ids } = await paused(
    [{ text: character.repeat(MOST) }],
    { requireConfirmation: EDITABLE },
    {},
    '&'.repeat(LIMITS.promptBytes),
  );
  for (const query of ['', `?edit=${ids[0]}`]) {
    const { markup, text } = await visit({}, CFO, query);
    expectToFitLambda(markup);
    expect([markup.includes(shown), markup.includes(APPROVE)]).toEqual([true, true]);
    expect(text.includes('This is only the start')).toBe(true);
    expect(text.includes('too large to edit here')).toBe(query !== '');
  }
});

test('a call that cannot be shown can only be denied, and does not hide the others', async () => {
  const { visit, ids } = await paused([{ text: '&\x7f'.repeat(MOST / 2) }, { dollars: 40 }]);
  const { markup } = await visit();
  expectToFitLambda(markup);
  const [, huge, small] = markup.split('<article');
  expect(huge).toContain('cannot be approved here');
  expect(huge).toContain('value="deny"');
  expect(huge).not.toContain(APPROVE);
  expect(small).toContain(ids[1]);
  expect(markup.split(APPROVE)).toHaveLength(2);
});

test('the most calls with the worst hints still fit', async () => {
  const calls = Array.from({ length: LIMITS.callsPerReply }, (_, n) => ({ n }));
  const hint = '&\x7f'.repeat(LIMITS.hintChars / 2);
  const { markup } = await (await paused(calls, { requireConfirmation: { ...EDITABLE, hint } })).visit();
  expectToFitLambda(markup);
  expect(markup.split('<article').length - 1).toBe(LIMITS.callsPerReply);
});
