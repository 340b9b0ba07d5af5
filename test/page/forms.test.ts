import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readForm } from '../../lib/api/page/read-form.js';
import { ApiError } from '../../lib/core/base/errors.js';
import { readDecisions } from '../../lib/ui/forms/decisions.js';
import { fieldsOf, wholeField } from '../../lib/ui/forms/fields.js';
import { readEdit } from '../../lib/ui/forms/read-edit.js';

const SEEDED = { seed: 1, numRuns: 300 };
const URLENCODED = 'application/x-www-form-urlencoded';

const oneOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 });
const awkward = oneOf('a', ' ', '\n', '\r', '\0', '\ud800', '\ufeff', '\u202e', '\u{e0041}', 'é', '😀', '"', '\\');

function read(body: any, type?: string) {
  return readForm(
    new Request('http://127.0.0.1/', { method: 'POST', body, headers: type ? { 'content-type': type } : {} }),
  );
}

test('any text comes through either encoding as it was sent', () =>
  fc.assert(
    fc.asyncProperty(
      fc.oneof(fc.string({ unit: 'binary' }), oneOf('%', '41', '+', '&', '=', 'é', '\ufeff')),
      async (text) => {
        const reason = `.${text.replace(/[\r\n]/g, '')}`;
        const multipart = new FormData();
        multipart.set('reason', reason);
        expect((await read(multipart)).get('reason')).toBe(reason);
        expect((await read(new URLSearchParams({ reason }))).get('reason')).toBe(reason);
      },
    ),
    SEEDED,
  ));

test('any bytes are either refused with 400 or read without a replacement character', () => {
  const part = '--b\r\nContent-Disposition: form-data; name="decision"\r\n\r\n';
  const pieces = [
    'decision=',
    'approve',
    'deny',
    'edit',
    '&',
    '&call=c',
    '&args=',
    '&arg.0=',
    '%',
    '%C3',
    '%A9',
    '\xff',
  ];
  const body = oneOf(...pieces, '\xc3\xa9', '{', '[1]', part, '\r\n--b--\r\n');
  const type = fc.constantFrom(
    URLENCODED,
    'multipart/form-data; boundary=b',
    'multipart/form-data',
    ';;',
    'a/b; charset=x',
  );
  return fc.assert(
    fc.asyncProperty(body, type, async (text, contentType) => {
      const outcome = await read(Buffer.from(text, 'latin1'), contentType)
        .then((form) => ({ fields: [...form], decisions: readDecisions(form, ['c'], () => ({ args: { n: 1 } })) }))
        .catch((error) => error);
      if (outcome instanceof Error) expect(outcome instanceof ApiError && outcome.status).toBe(400);
      else expect(JSON.stringify(outcome)).not.toContain('\ufffd');
    }),
    { ...SEEDED, numRuns: 2_000, examples: [['decision=deny&reason=\xc3\xa9%%C3%A9', URLENCODED]] },
  );
});

test.each([
  ['\ufeffreason=caf%C3%A9+100%\r\n', URLENCODED],
  ['reason=café 100%', URLENCODED],
  ['reason=caf%E9+100%25', `${URLENCODED}; charset=windows-1252`],
])('%j as %s reads like a clean form', async (body, type) => {
  expect([...(await read(body, type))]).toEqual([['reason', 'café 100%']]);
});

test('fields that were not touched come back exactly, whatever a browser does to line breaks', () => {
  const value = fc.oneof(awkward, fc.jsonValue(), fc.array(awkward));
  const asBrowser = (text: string) => text.replace(/\r\n|\r|\n/g, '\r\n').replaceAll('\0', '\ufffd');
  fc.assert(
    fc.property(fc.dictionary(fc.oneof(awkward, fc.constant('__proto__')), value), (generated) => {
      const args = JSON.parse(JSON.stringify(generated));
      for (const fields of [fieldsOf({ args }), [wholeField({ args })]]) {
        const form = new URLSearchParams(fields.map(({ name, text }): [string, string] => [name, asBrowser(text)]));
        expect(JSON.stringify(readEdit({ args }, form))).toBe(JSON.stringify(args));
      }
    }),
    SEEDED,
  );
});

test('an edit keeps the type of each value, and the hidden characters around a change', () => {
  const args = { order: '17', dollars: 90, rush: false, note: 'a\0\r\nb' };
  const note = fieldsOf({ args })[3]!.text.replace('b', 'c');
  const form = new URLSearchParams({ 'arg.0': '18', 'arg.1': ' 40.50 ', 'arg.2': 'true', 'arg.3': note });
  expect(readEdit({ args }, form)).toEqual({ order: '18', dollars: 40.5, rush: true, note: 'a\0\r\nc' });
});

test.each([
  'arg.0=1,000',
  'arg.0=',
  'arg.0=$40',
  'arg.0=0x10',
  'arg.0=12345678901234567',
  'arg.0=123456789012345.678',
  'arg.0=.1234567890123456789',
  'args=[]',
])('%s is refused rather than guessed at', (form) =>
  expect(() => readEdit({ args: { n: 1 } }, new URLSearchParams(form))).toThrow(
    /two ways|Enter a number|too many digits|JSON object/,
  ),
);

test.each(['{"n":1e999}', '{"n":1234567890123456.78}', '{"n":[9007199254740993]}', '{"n":1e-999}'])(
  'the JSON %s is refused, since its number would not be kept',
  (args) => expect(() => readEdit({ args: { n: 1 } }, new URLSearchParams({ args }))).toThrow(/keep exactly/),
);

test.each([
  ['A17', 'A18\r\n', 'A18'],
  ['A17', '\r\nA18\r\n\r\n', 'A18'],
  ['A17', '\r\n', ''],
  ['A17 ', 'A18 \r\n', 'A18 '],
  ['Dear K,', 'Dear K,\r\n\r\nSorry.\r\n', 'Dear K,\n\nSorry.'],
  ['\none\ntwo\n', '\r\none\r\n2\r\n', '\none\n2\n'],
])('the text %j, sent back as %j, becomes %j', (text, typed, expected) =>
  expect(readEdit({ args: { text } }, new URLSearchParams({ 'arg.0': typed }))).toEqual({ text: expected }),
);
