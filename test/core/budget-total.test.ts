import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyToTotal, EMPTY_TOTAL, secondFor, spentOf } from '../../lib/core/journal/budget-total.js';

const WINDOW = 100_000;
const SLACK = 66;

test('a total counts every amount for its whole window, and for less than 1/100 of the window more', () => {
  const step = fc.record({
    wait: fc.nat(500),
    cents: fc.integer({ min: 1, max: 9_999 }),
    giveBack: fc.option(fc.nat(), { freq: 4 }),
  });
  fc.assert(
    fc.property(fc.array(step, { minLength: 700, maxLength: 700 }), (steps) => {
      let [total, now] = [EMPTY_TOTAL, 1_000_000_000];
      const live: { second: number; cents: number }[] = [];
      const apply = (change) => applyToTotal(total, { reservation: '', window_seconds: WINDOW, ...change }, now * 1000);
      const centsWithin = (seconds) =>
        live.reduce((sum, each) => sum + (now < each.second + seconds ? each.cents : 0), 0);
      for (const { wait, cents, giveBack } of steps) {
        now += wait;
        const second = secondFor(total, now * 1000);
        total = apply({ amount: cents / 100, to: second });
        live.push({ second, cents });
        if (giveBack !== null && giveBack % 4 === 0) {
          const [gone] = live.splice((giveBack >> 2) % live.length, 1);
          total = apply({ amount: gone!.cents / 100, from: gone!.second });
        }
        const spent = spentOf(total, WINDOW, now * 1000)
          .times(100)
          .toNumber();
        expect(spent >= centsWithin(WINDOW + SLACK - 1) && spent <= centsWithin(WINDOW * 1.01 + SLACK)).toBe(true);
        expect(total.sums.length).toBeLessThanOrEqual(256);
      }
    }),
    { seed: 1, numRuns: 4 },
  );
});
