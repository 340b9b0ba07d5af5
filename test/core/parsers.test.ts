import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseId, requestIdOf, runIdOf, SESSION_ID } from '../../lib/core/base/ids.js';
import { canonicalJson } from '../../lib/core/base/json.js';
import { seal, verifyChain } from '../../lib/core/journal/chain.js';
import { linkFor, readLinkToken } from '../../lib/workflow/approvals/link.js';

const SEEDED = { seed: 20_300_101, numRuns: 500 };
const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...'run_req.019aA-/ \n'), fc.string({ unit: 'binary', maxLength: 1 })),
});
const sessionId = fc.stringMatching(SESSION_ID);
const seq = fc.integer({ min: 1, max: 999_999_999_999 });

/** One character changed, added or removed. */
const tampered = (text: string) =>
  fc
    .tuple(fc.nat(text.length), fc.nat(1), fc.constantFrom('', ...'AQgw09_-.=% '))
    .map(([at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut))
    .filter((changed) => changed !== text);

test('an id names its position, and only as its own kind', () => {
  fc.assert(
    fc.property(sessionId, seq, (id, n) => {
      expect(parseId('run', runIdOf(id, n))).toEqual({ sessionId: id, seq: n });
      expect(parseId('req', requestIdOf(id, n))).toEqual({ sessionId: id, seq: n });
      expect(parseId('req', runIdOf(id, n))).toBeUndefined();
    }),
    SEEDED,
  );
});

test('a position has one spelling', () => {
  fc.assert(
    fc.property(
      fc.oneof(
        anyText,
        tampered('run_10_a_b'),
        anyText.map((text) => `run_1${text}`),
      ),
      (text) => {
        const position = parseId('run', text);
        expect(position ? runIdOf(position.sessionId, position.seq) : text).toBe(text);
      },
    ),
    SEEDED,
  );
});

const links = (...keys: string[]) => ({ baseUrl: () => '', keys: async () => keys });
const tokenFor = async (id: string, person: string) =>
  (await linkFor(links('key'), { id, event: { nonce: 'abcdef0123' } } as any, person)).replace('/approvals/', '');

test('a link names its request and its person, while its key is current or the one before', async () => {
  await fc.assert(
    fc.asyncProperty(sessionId, seq, fc.oneof(fc.emailAddress(), fc.constant('財務@例.jp')), async (id, n, person) => {
      const token = await tokenFor(requestIdOf(id, n), person);
      expect(await readLinkToken(links('new', 'key'), token)).toEqual({
        requestId: requestIdOf(id, n),
        nonce: 'abcdef01',
        person,
        edits: 0,
      });
      expect(await readLinkToken(links('newer', 'new'), token)).toBeUndefined();
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test('no other text passes for a link', async () => {
  const token = await tokenFor('req_3_s', 'cfo@example.com');
  await fc.assert(
    fc.asyncProperty(fc.oneof(tampered(token), anyText), async (text) => {
      expect(await readLinkToken(links('key'), text)).toBeUndefined();
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test('canonical JSON loses nothing, and is the same after a trip through storage', () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
      const value = JSON.parse(text);
      expect(JSON.parse(canonicalJson(value))).toEqual(value);
      expect(canonicalJson(JSON.parse(canonicalJson(value)))).toBe(canonicalJson(value));
    }),
    SEEDED,
  );
  expect(canonicalJson({ b: [1, { d: undefined, c: 'é' }], 10: 0, 9: 0 })).toBe('{"10":0,"9":0,"b":[1,{"c":"é"}]}');
});

function chainOf(...froms: number[]) {
  const events: any[] = [];
  for (const from of froms)
    events.push(seal({ type: 'context_trimmed', run: 1, from }, events.at(-1) ?? { seq: 0, hash: null }, 0));
  return events;
}

test('the chain names the first event that was altered, resealed or removed', () => {
  const events = chainOf(1, 2, 3, 4);
  expect(verifyChain(events, events[1].hash)).toEqual({ intact: true, head: { seq: 4, hash: events[3].hash } });
  expect(verifyChain(events.with(1, { ...events[1], from: 9 }))).toMatchObject({ intact: false, seq: 2 });
  expect(verifyChain(events.with(1, seal({ type: 'context_trimmed', run: 1, from: 9 }, events[0], 0)))).toMatchObject({
    intact: false,
    seq: 2,
  });
  expect(verifyChain(events.toSpliced(1, 1))).toMatchObject({ intact: false, seq: 2, problem: 'is missing' });
  expect(verifyChain(events.slice(1))).toMatchObject({ intact: false, seq: 1 });
});

test('a chain that was cut short or rewritten whole shows only against a hash from outside', () => {
  const events = chainOf(1, 2, 3);
  for (const forged of [events.slice(0, 2), chainOf(1, 9, 3)]) {
    expect([verifyChain(forged).intact, verifyChain(forged, events[2].hash).intact]).toEqual([true, false]);
  }
});
