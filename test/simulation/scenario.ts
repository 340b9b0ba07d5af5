import fc from 'fast-check';
import type { Fault } from './kernel.js';

/* What fast-check draws and shrinks. The seed settles the rest: the order of turns and where faults strike. */

export const BEHAVIOURS = ['return', 'throw', 'dawdle', 'overrun', 'hang', 'finish', 'transfer', 'share'] as const;

export interface PlannedCall {
  readonly tool: string;
  readonly amount: number;
  readonly does: (typeof BEHAVIOURS)[number];
  readonly flaw?: 'broken JSON' | 'wrong type';
  readonly providerId?: string;
}

export type PlannedReply = readonly PlannedCall[] | 'same again' | 'answer' | 'say nothing' | 'fail' | 'overflow';

export type Deed =
  | { readonly kind: 'vote'; readonly choice: 'approve' | 'deny' | 'edit'; readonly amount: number }
  | { readonly kind: 'gate'; readonly amount: number }
  | { readonly kind: 'click'; readonly approved: boolean }
  | { readonly kind: 'prompt' | 'cancel' | 'delete' | 'cancel and delete' | 'inbox' | 'abort' | 'outage' | 'jump' };

/** A number is so many turns after the deed before, which makes the two race. */
export type Action = Deed & { readonly when: number | 'quiet' | 'later' | 'deadline' };

export interface Scenario {
  readonly seed: number;
  readonly replies: readonly PlannedReply[];
  readonly actions: readonly Action[];
  /** The chance that a port call meets a fault. */
  readonly faultRate: number;
  /** The chance that a step, a wake-up or a stream record comes twice. */
  readonly repeatRate: number;
  /** The chance that a wake-up, a stream record or a status event is lost for good. */
  readonly lossRate: number;
  /** Whether tasks share a process, and so its cursors, as they do locally. */
  readonly sharing: boolean;
  /** One fault at the port call with this number. */
  readonly strike?: { readonly call: number; readonly fault: Fault };
}

function weighted<const T>(...choices: [weight: number, value: T][]): fc.Arbitrary<T> {
  return fc.constantFrom(...choices.flatMap(([weight, value]) => Array<T>(weight).fill(value)));
}

const amount = weighted([6, 30], [2, 31], [4, 60], [4, 61], [3, 80], [2, 85], [2, 1], [2, 10], [1, 90], [1, 99]);

const call: fc.Arbitrary<PlannedCall> = fc.record({
  tool: weighted(
    [10, 'pay'],
    [4, 'sync'],
    [2, 'peek'],
    [2, 'wire'],
    [3, 'note'],
    [4, 'lookup'],
    [1, 'transfer_to_agent'],
    [1, 'no such tool!'],
  ),
  amount,
  does: weighted([12, 'return'], ...BEHAVIOURS.map((each): [number, typeof each] => [1, each])),
  flaw: weighted([24, undefined], [1, 'broken JSON'], [1, 'wrong type']),
  providerId: fc.constantFrom(undefined, '', 'call_0', 'call_1'),
});

const reply: fc.Arbitrary<PlannedReply> = fc.oneof(
  { weight: 2, arbitrary: fc.array(call, { minLength: 1, maxLength: 3 }) },
  {
    weight: 1,
    arbitrary: weighted([6, 'same again'], [2, 'answer'], [1, 'say nothing'], [1, 'fail'], [1, 'overflow']),
  },
);

const action: fc.Arbitrary<Action> = fc
  .tuple(
    weighted<Record<string, unknown>>(
      [15, { kind: 'vote', choice: 'approve' }],
      [3, { kind: 'vote', choice: 'deny' }],
      [7, { kind: 'vote', choice: 'edit' }],
      [5, { kind: 'click', approved: true }],
      [1, { kind: 'click', approved: false }],
      [4, { kind: 'prompt' }],
      [2, { kind: 'gate' }],
      [2, { kind: 'cancel' }],
      ...['delete', 'cancel and delete', 'inbox', 'abort', 'outage', 'jump'].map((kind): [number, { kind: string }] => [
        1,
        { kind },
      ]),
    ),
    amount,
    weighted<Action['when']>(
      [10, 'quiet'],
      [1, 'later'],
      [2, 'deadline'],
      [2, 0],
      [1, 3],
      [1, 6],
      [1, 10],
      [1, 15],
      [1, 25],
    ),
  )
  .map(([deed, amount, when]) => ({ ...deed, amount, when }) as Action);

export const scenarios: fc.Arbitrary<Scenario> = fc.record({
  seed: fc.noShrink(fc.noBias(fc.integer())),
  replies: fc.array(reply, { minLength: 1, maxLength: 4 }),
  actions: fc.array(action, { maxLength: 8 }),
  faultRate: fc.constantFrom(0, 0.02, 0.05, 0.15),
  repeatRate: fc.constantFrom(0, 0.1, 0.4),
  lossRate: fc.constantFrom(0, 0, 0, 0.4),
  sharing: fc.constantFrom(false, false, false, true),
});
