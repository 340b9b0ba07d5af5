import fc from 'fast-check';
import type { Market } from './company.js';
import type { Fault } from './kernel.js';

/* What fast-check draws and shrinks. The seed settles the rest: the order of turns and where faults strike. */

export const BEHAVIOURS = [
  'return',
  'throw',
  'lose the answer',
  'dawdle',
  'overrun',
  'hang',
  'finish',
  'transfer',
  'share',
] as const;

export interface PlannedCall {
  readonly tool: string;
  readonly amount: number;
  readonly does: (typeof BEHAVIOURS)[number];
  readonly flaw?: 'broken JSON' | 'wrong type';
  readonly providerId?: string;
}

export type PlannedReply = readonly PlannedCall[] | 'same again' | 'answer' | 'say nothing' | 'fail' | 'overflow';

/** An edit puts `amount` into what the model wrote, into the parsed arguments, into nothing, or under a wrong key. */
export interface Edit {
  readonly amount: number;
  readonly into: 'input' | 'args' | 'nothing' | 'misspelt key';
}

export type Deed =
  | ({ readonly kind: 'vote'; readonly choice: 'approve' | 'deny' | 'edit' } & Edit)
  | ({ readonly kind: 'edit on the page' } & Edit)
  | { readonly kind: 'gate'; readonly amount: number }
  | { readonly kind: 'click'; readonly approved: boolean }
  | { readonly kind: 'change'; readonly to: Partial<Market> }
  | { readonly kind: 'move the price' }
  | { readonly kind: 'prompt' | 'cancel' | 'delete' | 'cancel and delete' | 'inbox' | 'abort' | 'outage' | 'jump' };

/** A number is so many turns after the deed before, which makes the two race. */
export type Action = Deed & { readonly when: number | 'quiet' | 'later' | 'deadline' };

/** What goes wrong in a schedule of any kind. */
export interface Hazards {
  readonly seed: number;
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

export interface Scenario extends Hazards {
  readonly replies: readonly PlannedReply[];
  readonly actions: readonly Action[];
  /** How the price feed starts. */
  readonly feed?: Market['feed'];
}

export type Weights<T> = readonly (readonly [weight: number, value: T])[];

export function weighted<T>(choices: Weights<T>): fc.Arbitrary<T> {
  return fc.constantFrom(...choices.flatMap(([weight, value]) => Array<T>(weight).fill(value)));
}

export function each<const T>(weight: number, ...values: T[]): Weights<T> {
  return values.map((value) => [weight, value]);
}

function deeds(weight: number, ...kinds: Deed['kind'][]): Weights<object> {
  return kinds.map((kind) => [weight, { kind }]);
}

function votes(approve: number, deny: number, edit: number): Weights<object> {
  return Object.entries({ approve, deny, edit }).map(([choice, weight]) => [weight, { kind: 'vote', choice }]);
}

function changes(...markets: Partial<Market>[]): Weights<object> {
  return markets.map((to) => [1, { kind: 'change', to }]);
}

/** How likely each choice is. Some faults show only after a long run of like choices, which an even mix seldom makes. */
interface Mix {
  readonly tools: Weights<string>;
  readonly amounts: Weights<number>;
  readonly behaviours: Weights<PlannedCall['does']>;
  /** Replies other than new calls, which together weigh 20. */
  readonly otherReplies: Weights<PlannedReply>;
  readonly deeds: Weights<object>;
  readonly timings: Weights<Action['when']>;
  readonly feeds: Weights<Market['feed']>;
  readonly faultRates: Weights<number>;
  readonly fewestReplies: number;
  readonly fewestActions: number;
}

const CLICK = { kind: 'click', approved: true };
const RACES: Weights<Action['when']> = [[2, 0], ...each(1, 3, 6, 10, 15, 25)];
const MARKET_CHANGES = changes(
  ...(['usual', 'deny all', 'ask security', 'ask two', 'ask nobody', 'throw'] as const).map((policy) => ({ policy })),
  { feed: 'down' },
);

const EVERYTHING: Mix = {
  tools: [
    [8, 'pay'],
    ...each(4, 'sync', 'lookup'),
    ...each(2, 'peek', 'wire', 'note'),
    ...each(1, 'buy', 'convert', 'draw', 'transfer_to_agent', 'no such tool!'),
  ],
  amounts: [[6, 30], ...each(4, 60, 61), [3, 80], ...each(2, 31, 85, 1, 10), ...each(1, 90, 99)],
  behaviours: [[12, 'return'], ...each(1, ...BEHAVIOURS)],
  otherReplies: [[6, 'same again'], ...each(1, 'answer', 'say nothing', 'fail', 'overflow')],
  deeds: [
    ...votes(15, 3, 6),
    [5, CLICK],
    [1, { kind: 'click', approved: false }],
    ...deeds(4, 'prompt'),
    ...deeds(2, 'gate', 'cancel', 'edit on the page'),
    ...deeds(1, 'delete', 'cancel and delete', 'inbox', 'abort', 'outage', 'jump', 'move the price'),
    ...changes({ policy: 'deny all' }, { policy: 'ask two' }),
  ],
  timings: [[10, 'quiet'], [1, 'later'], [2, 'deadline'], ...RACES],
  feeds: [[1, 'steady']],
  faultRates: each(1, 0, 0.02, 0.05, 0.15),
  fewestReplies: 1,
  fewestActions: 0,
};

/** Runs are stopped, deleted and started again while their steps are still at work. */
const INTERRUPTIONS: Mix = {
  ...EVERYTHING,
  tools: each(1, 'pay', 'note', 'sync'),
  amounts: each(1, 1, 30),
  deeds: [
    [2, CLICK],
    ...deeds(3, 'prompt', 'cancel and delete'),
    ...deeds(2, 'cancel', 'abort'),
    ...deeds(1, 'outage'),
  ],
  timings: [[5, 'quiet'], ...RACES],
  faultRates: each(1, 0.05, 0.15),
  fewestActions: 2,
};

/** Most calls get as far as running. */
const CALM: Mix = {
  ...EVERYTHING,
  amounts: [[8, 30], [4, 31], ...each(1, 60, 80, 10)],
  behaviours: [[10, 'return'], ...each(1, 'throw', 'lose the answer', 'share')],
  timings: [[30, 'quiet'], ...RACES],
  faultRates: [[3, 0], ...each(1, 0.02, 0.05)],
  fewestActions: 4,
};

const EDITS: Mix = {
  ...CALM,
  tools: [...each(2, 'convert', 'buy', 'pay'), [1, 'draw']],
  amounts: [...each(4, 30, 31), ...each(2, 60, 61), ...each(1, 80, 10)],
  deeds: [...votes(6, 0, 6), [2, CLICK], ...deeds(4, 'edit on the page'), ...deeds(1, 'move the price', 'prompt')],
  feeds: [[5, 'steady'], ...each(1, 'restless')],
};

const MOVING_MARKET: Mix = {
  ...CALM,
  tools: [...each(3, 'buy', 'draw'), ...each(1, 'pay', 'peek')],
  deeds: [...votes(10, 1, 2), [10, CLICK], ...deeds(3, 'move the price'), ...MARKET_CHANGES],
  feeds: [[2, 'steady'], ...each(1, 'restless')],
};

const REPEATS: Mix = {
  ...CALM,
  tools: [[4, 'pay'], ...each(1, 'sync', 'convert', 'note')],
  amounts: [[3, 30], ...each(1, 31, 1, 10)],
  behaviours: [[5, 'return'], [3, 'lose the answer'], ...each(1, 'hang')],
  otherReplies: [[20, 'same again'], [12, 'overflow'], ...each(4, 'answer')],
  deeds: [...votes(8, 1, 3), [3, CLICK], ...deeds(2, 'prompt'), ...deeds(1, 'edit on the page')],
  timings: [...CALM.timings, [4, 'later']],
  fewestReplies: 3,
};

function scenariosOf(mix: Mix): fc.Arbitrary<Scenario> {
  const amount = weighted(mix.amounts);
  const call: fc.Arbitrary<PlannedCall> = fc.record({
    tool: weighted(mix.tools),
    amount,
    does: weighted(mix.behaviours),
    flaw: weighted([[24, undefined], ...each(1, 'broken JSON', 'wrong type')]),
    providerId: fc.constantFrom(undefined, '', 'call_0', 'call_1'),
  });
  const calls = fc.array(call, { minLength: 1, maxLength: 3 });
  const reply = fc.oneof(
    { weight: 20, arbitrary: calls },
    { weight: mix.otherReplies.reduce((sum, [weight]) => sum + weight, 0), arbitrary: weighted(mix.otherReplies) },
  );
  const into = weighted<Edit['into']>([[4, 'input'], [2, 'args'], ...each(1, 'nothing', 'misspelt key')]);
  const action = fc
    .tuple(weighted(mix.deeds), amount, into, weighted(mix.timings))
    .map(([deed, amount, into, when]) => ({ ...deed, amount, into, when }) as Action);
  const laterReplies = fc.array(reply, { minLength: mix.fewestReplies - 1, maxLength: mix.fewestReplies + 2 });
  return fc.record({
    seed: fc.noShrink(fc.noBias(fc.integer())),
    replies: fc.tuple(mix === EVERYTHING ? reply : calls, laterReplies).map(([first, rest]) => [first, ...rest]),
    actions: fc.array(action, { minLength: mix.fewestActions, maxLength: 8 }),
    feed: weighted(mix.feeds),
    faultRate: weighted(mix.faultRates),
    repeatRate: fc.constantFrom(0, 0.1, 0.4),
    lossRate: fc.constantFrom(0, 0, 0, 0.4),
    sharing: fc.constantFrom(false, false, false, true),
  });
}

export const scenarios: fc.Arbitrary<Scenario> = fc.oneof(
  { weight: 3, arbitrary: scenariosOf(EVERYTHING) },
  ...[INTERRUPTIONS, EDITS, MOVING_MARKET, REPEATS].map((mix) => ({ weight: 1, arbitrary: scenariosOf(mix) })),
);
