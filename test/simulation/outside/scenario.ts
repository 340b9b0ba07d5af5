import fc from 'fast-check';
import { POLICIES, type Policy, type ToolName } from '../budgets/company.js';
import { BEHAVIOURS, type Behaviour, type PlannedCall } from '../budgets/scenario.js';
import { each, type Hazards, type Weights, weighted } from '../scenario.js';

/* What fast-check draws and shrinks for a schedule in which callers propose their own calls. */

/**
 * A joined call or gate has `join`. An early claim sends its `claim_id` as it opens the gate, so each of its processes
 * has a run of its own. The processes of every other way share an idempotency key.
 */
export type Way = 'call' | 'joined call' | 'guard' | 'tryGuard' | 'joined gate' | 'early claim' | 'requestApproval';

export interface Proposal extends Omit<PlannedCall, 'account'> {
  readonly way: Way;
  /* The rest is for gate runs. */
  /** The caller's own terms. */
  readonly approvers: string;
  readonly outsideAgent: boolean;
  readonly claimWithinSeconds: number;
  readonly actionTimeoutSeconds: number;
  /** Only a joined gate says so. */
  readonly reportOptional: boolean;
}

export type Deed =
  | 'propose'
  | 'repeat'
  | 'repeat in two processes'
  | 'approve'
  | 'approve as the agent'
  | 'deny'
  | 'edit'
  | 'withdraw'
  | 'cancel'
  | 'cancel and delete'
  | 'delete'
  | 'abort'
  | 'outage'
  | 'jump'
  | `policy: ${Policy}`;

export interface Action {
  readonly deed: Deed;
  /** A number is so many turns after the deed before. `due` is about when the newest claim or report is due. */
  readonly when: number | 'quiet' | 'later' | 'due';
}

export interface OutsideScenario extends Hazards {
  /** Each `propose` starts a process for the next one, and each `repeat` another process for an earlier one. */
  readonly proposals: readonly Proposal[];
  /** How many processes start together, before the first action. They take the proposals in turn. */
  readonly together: number;
  readonly policy: Policy;
  readonly actions: readonly Action[];
}

interface Mix {
  readonly ways: Weights<Way>;
  readonly tools: Weights<ToolName>;
  readonly behaviours: Weights<Behaviour>;
  readonly proposals: number;
  /** The first actions, each drawn from its own choices. */
  readonly opening: readonly Weights<Action>[];
  readonly actions: Weights<Action>;
}

function doing(weight: number, deeds: Deed[], ...timings: Action['when'][]): Weights<Action> {
  return deeds.flatMap((deed) => timings.map((when) => [weight, { deed, when }] as const));
}

const APPROVE = doing(1, ['approve'], 'quiet');
const SHIFTS = Object.keys(POLICIES).map((policy) => `policy: ${policy}` as Deed);
const UPSETS = doing(1, ['withdraw', 'cancel', 'cancel and delete', 'abort', 'outage', 'jump'], 12, 30, 'quiet');
const MOSTLY_RETURN: Weights<Behaviour> = [[12, 'return'], ...each(1, ...BEHAVIOURS)];
const EVERY_WAY = each<Way>(
  1,
  'call',
  'joined call',
  'guard',
  'tryGuard',
  'joined gate',
  'early claim',
  'requestApproval',
);

/** Processes race for one claim, and against its lapse and its withdrawal. */
const CLAIMS: Mix = {
  ways: [[2, 'tryGuard'], ...each<Way>(1, 'guard', 'early claim')],
  tools: each(1, 'note', 'pay', 'tip', 'refund'),
  behaviours: [[3, 'return'], ...each(1, ...BEHAVIOURS)],
  proposals: 1,
  opening: [
    [
      ...doing(4, ['approve', 'approve', 'edit'], 'quiet'),
      ...doing(1, ['deny', 'withdraw', 'approve as the agent'], 'quiet'),
    ],
  ],
  actions: [
    ...doing(4, ['repeat', 'repeat in two processes'], 5, 'quiet', 'due'),
    ...doing(3, ['withdraw'], 20, 28),
    ...UPSETS,
  ],
};

/** Processes come back for a claim just as it lapses. */
const LAPSES: Mix = {
  ...CLAIMS,
  ways: each(1, 'tryGuard'),
  tools: each(1, 'note', 'pay'),
  opening: [APPROVE, doing(1, ['repeat in two processes'], 'due')],
};

/** A gate function changes its answer between the approval and the claim. */
const SHIFTING: Mix = {
  ways: [[4, 'tryGuard'], ...EVERY_WAY],
  tools: each(1, 'deploy', 'order'),
  behaviours: MOSTLY_RETURN,
  proposals: 1,
  opening: [APPROVE, doing(1, SHIFTS, 10, 'quiet'), doing(1, ['repeat', 'repeat in two processes'], 'quiet')],
  actions: [
    ...doing(12, ['approve'], 15, 'quiet', 'quiet'),
    ...doing(5, ['repeat', 'edit', 'approve as the agent'], 'quiet'),
    ...doing(1, SHIFTS, 'quiet'),
    ...UPSETS,
  ],
};

/** Two approvals wait for their claims, and the budget has room for one. */
const LATE_EXCESSES: Mix = {
  ...SHIFTING,
  ways: each(1, 'tryGuard'),
  tools: each(1, 'refund', 'wire', 'order'),
  proposals: 2,
  opening: [APPROVE, APPROVE, APPROVE, ...[1, 2].map(() => doing(1, ['repeat in two processes'], 'quiet')), APPROVE],
};

/** The same call comes again, before and after its receipt, and after an unknown outcome. */
const REPEATS: Mix = {
  ways: [...each<Way>(3, 'joined call', 'joined gate'), [1, 'call']],
  tools: each(1, 'note', 'sync', 'tip', 'deploy'),
  behaviours: each(1, 'return', 'lose the answer', ...BEHAVIOURS),
  proposals: 1,
  opening: [
    APPROVE,
    doing(1, ['repeat'], 10, 'quiet', 'later', 'due'),
    doing(1, ['repeat'], 'quiet', 'later'),
    APPROVE,
  ],
  actions: [
    ...doing(14, ['approve', 'repeat'], 'quiet'),
    ...doing(3, ['repeat in two processes', 'delete', 'edit', 'approve as the agent'], 'quiet', 'later'),
    ...UPSETS,
  ],
};

/** Runs of every kind share budgets. */
const BUDGETS: Mix = {
  ways: EVERY_WAY,
  tools: [[3, 'refund'], ...each<ToolName>(1, 'pay', 'split', 'tip', 'wire', 'order')],
  behaviours: [[4, 'throw'], ...MOSTLY_RETURN],
  proposals: 2,
  opening: [APPROVE, doing(1, ['approve', 'edit'], 5, 'quiet'), APPROVE],
  actions: [...doing(14, ['approve', 'repeat'], 5, 'quiet'), ...doing(6, ['propose', 'edit'], 'quiet'), ...UPSETS],
};

function scenariosOf(mix: Mix): fc.Arbitrary<OutsideScenario> {
  const proposal = fc.record({
    way: weighted(mix.ways),
    tool: weighted(mix.tools),
    amount: weighted([[5, 59.9], ...each(1, 40.1, 110)]),
    does: weighted(mix.behaviours),
    approvers: weighted([[5, 'finance'], ...each(1, 'security', 'owner')]),
    outsideAgent: fc.boolean(),
    claimWithinSeconds: fc.constantFrom(3_600, 30),
    actionTimeoutSeconds: fc.constantFrom(7_200, 20),
    reportOptional: fc.constantFrom(false, false, true),
  });
  const rest = fc.array(weighted(mix.actions), { minLength: 1, maxLength: 3 });
  return fc.record({
    seed: fc.noShrink(fc.noBias(fc.integer())),
    proposals: fc.array(proposal, { minLength: mix.proposals, maxLength: mix.proposals }),
    together: fc.constantFrom(2, mix.proposals),
    policy: weighted<Policy>([[4, 'ask finance'], ...each<Policy>(1, 'ask nobody', 'approve', 'ask the owner')]),
    actions: fc.tuple(fc.tuple(...mix.opening.map(weighted)), rest).map((parts) => parts.flat()),
    faultRate: fc.constantFrom(0, 0.02, 0.05, 0.12),
    repeatRate: fc.constantFrom(0, 0, 0.1, 0.4),
    lossRate: fc.constantFrom(0, 0, 0, 0.4),
    sharing: fc.constantFrom(false, false, false, true),
  });
}

export const outsideScenarios = fc.oneof(
  ...[CLAIMS, LAPSES, SHIFTING, LATE_EXCESSES, REPEATS, BUDGETS].map(scenariosOf),
);
