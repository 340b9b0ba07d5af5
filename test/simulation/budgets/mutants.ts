import type { Mutant } from '../mutants.js';
import type { Action, Deed, PlannedCall } from './scenario.js';

const OVERSPENT = /^promise 7/;

function run(tool: PlannedCall['tool'], amount: number, does: PlannedCall['does'] = 'return'): PlannedCall[] {
  return [{ tool, amount, account: 'a', does }];
}

function inTurn(...deeds: Deed[]): Action[] {
  return deeds.map((deed) => ({ deed, when: 'quiet' }));
}

/** Hides part of a call's log entry from the guards on resolving it. */
function resolvingWith(change: (entry: any) => object): Mutant['replace'] {
  return {
    isNewResolution: (original, services, viewer, entry, input) =>
      original(services, viewer, { ...entry, ...change(entry) }, input),
  };
}

export const BUDGET_MUTANTS: readonly Mutant[] = [
  {
    without: "a budget's conditional write",
    caughtBy: OVERSPENT,
    replace: {
      async 'Table.claim'(original, pk, sk, item) {
        if (!pk.includes('budget:')) return original(pk, sk, item);
        await this.put(pk, sk, item);
        return item;
      },
    },
  },
  {
    without: "checking a budget's room when reserving",
    caughtBy: OVERSPENT,
    replace: { hasRoom: () => true },
  },
  {
    without: 'reserving a budget once',
    caughtBy: /^reservations: .* was reserved 2 times/,
    replace: {
      'BudgetReader.commit'(original, decide) {
        return original((now: number) => {
          this.latest = undefined;
          return decide(now);
        });
      },
    },
  },
  {
    without: 'giving a budget back only after the claim is impossible',
    caughtBy: OVERSPENT,
    replace: { unusedReservations: (original, call) => (call.result ? original(call) : (call.reservations ?? [])) },
  },
  {
    without: 'giving a budget back once',
    caughtBy: /^reservations: .* was given back 2 times/,
    replace: {
      'BudgetReader.advance'(original, entry) {
        const { latest } = this;
        original(entry);
        if (entry.type === 'budget_given_back') this.latest = latest;
      },
    },
  },
  {
    without: 'giving a budget back at all',
    caughtBy: /^waste: .* paid for no effect/,
    replace: { giveBack: async () => {} },
  },
  {
    without: 'keeping the budget of a call whose second attempt threw',
    caughtBy: /^reservations: .* took effect, and was given back/,
    replace: { unusedReservations: (original, call) => original({ ...call, attempts: 1 }) },
  },
  {
    without: "the minute within which a budget's reservation must be claimed",
    caughtBy: OVERSPENT,
    replace: {
      claimCall: (original, step, call, reserved) =>
        original(step, call, { ...reserved, claimBy: Number.POSITIVE_INFINITY }),
    },
    given: {
      runs: [run('pay', 60), run('pay', 60)],
      together: 1,
      actions: [
        { deed: 'jump', when: 'reserved' },
        { deed: 'prompt', when: 'window' },
      ],
    },
  },
  {
    without: "the slack on a budget's window",
    caughtBy: OVERSPENT,
    replace: { stillCounts: (original, second, windowSeconds, now) => original(second, windowSeconds, now + 60_000) },
    given: {
      runs: [run('pay', 60), run('pay', 60)],
      together: 1,
      actions: [
        { deed: 'jump', when: 'reserved' },
        { deed: 'prompt', when: 'window' },
      ],
    },
  },
  {
    without: "the end of a budget's window",
    caughtBy: /^waste: .* though it fitted/,
    replace: { stillCounts: () => true },
  },
  {
    without: "renewing a budget's reservation when a call starts again",
    caughtBy: OVERSPENT,
    replace: {
      reserveBudgets: async (original, step, call) =>
        call.plan.charges
          ? original(step, call)
          : { reservations: call.plan.parsedCall.call.started.reservations, claimBy: Number.POSITIVE_INFINITY },
    },
    given: {
      runs: [run('sync', 60), run('pay', 60)],
      together: 1,
      actions: [
        { deed: 'move the rate', when: 'reserved' },
        { deed: 'prompt', when: 'window' },
      ],
      faultRate: 0.12,
    },
  },
  {
    without: 'the rule that an approval showed the excess of a budget',
    caughtBy: OVERSPENT,
    replace: { isExcessApproved: (_, approvals) => approvals.length > 0 },
  },
  {
    without: 'tying the excess of a budget to its amount',
    caughtBy: /^promise 7: .* for convert/,
    replace: {
      isExcessApproved: (_, approvals, key) =>
        approvals.some(({ asked }: any) => asked.budgets?.some((use: any) => use.excess && use.key === key)),
    },
    given: {
      runs: [run('convert', 110)],
      together: 1,
      actions: inTurn('move the rate', 'approve'),
    },
  },
  {
    without: 'voiding the excess of a budget on an edit',
    caughtBy: OVERSPENT,
    replace: {
      async checkToolEdit(original, step, request, approval, input) {
        const answer = await original(step, request, approval, input);
        return answer.call ? { ...answer, call: { ...answer.call, budgets: approval.asked.budgets } } : answer;
      },
    },
    given: {
      runs: [run('refund', 110)],
      together: 1,
      actions: inTurn('edit the memo'),
    },
  },
  {
    without: 'voiding the excess of a budget on an edit in a later request',
    caughtBy: OVERSPENT,
    replace: {
      currentApprovals: (original, call) => [...(call.earlierApprovals ?? []), ...original(call)],
    },
    given: {
      runs: [run('grant', 60), run('grant', 60)],
      together: 1,
      actions: inTurn('approve', 'prompt', 'approve', 'edit the memo', 'approve', 'approve'),
    },
  },
  {
    without: 'keeping the requester from freeing a budget',
    caughtBy: /^resolving: .* by its requester/,
    replace: resolvingWith(() => ({ requester: { id: 'someone else' } })),
  },
  {
    without: 'refusing to free a budget while the tool may run',
    caughtBy: /^resolving: .* still running/,
    replace: resolvingWith(() => ({ runningUntil: undefined })),
    given: {
      runs: [run('pay', 60, 'act late')],
      together: 1,
      actions: [{ deed: 'resolve', when: 'later' }],
    },
  },
  {
    without: 'refusing to free a budget after a late success',
    caughtBy: /^resolving: .* had reported success/,
    replace: resolvingWith(({ row }) => ({ row: { ...row, late_status: undefined } })),
    given: {
      runs: [run('pay', 60, 'act late')],
      together: 1,
      actions: [{ deed: 'resolve carelessly', when: 'later' }],
    },
  },
];
