import type { Mutant } from '../mutants.js';
import type { Deed, OutsideScenario, Proposal } from './scenario.js';

const ENTERED_TWICE = /^promise 2: .* was entered \d+ times/;
const UNAPPROVED = /^promise 1: .* was entered with arguments that/;

const USUAL: Proposal = {
  way: 'tryGuard',
  tool: 'note',
  amount: 59.9,
  does: 'return',
  approvers: 'finance',
  outsideAgent: false,
  claimWithinSeconds: 3_600,
  actionTimeoutSeconds: 3_600,
  reportOptional: false,
};
const UNCLAIMABLE: Proposal = { ...USUAL, way: 'requestApproval', tool: 'pay' };

/** One proposal, and these deeds in turn. */
function story(proposal: Partial<Proposal>, ...deeds: Deed[]): Partial<OutsideScenario> {
  return { proposals: [{ ...USUAL, ...proposal }], actions: deeds.map((deed) => ({ deed, when: 'quiet' })) };
}

/** The journal as it would be without a field of one type of event. */
function storing(type: string, change: object): Mutant['replace'] {
  return {
    seal: (original, draft, ...rest) => original(draft.type === type ? { ...draft, ...change } : draft, ...rest),
  };
}

function skippingBudgets(isClaimable: boolean): Mutant['replace'] {
  return {
    leaveToOpener(original, step, gate, { plan, isUnchanged }) {
      const charges = Boolean(gate.claim) === isClaimable ? undefined : plan.charges;
      return original(step, gate, { plan: { ...plan, charges }, isUnchanged });
    },
  };
}

export const OUTSIDE_MUTANTS: readonly Mutant[] = [
  {
    without: 'tying a claim to its claim_id',
    caughtBy: ENTERED_TWICE,
    replace: {
      claimRun: (original, services, viewer, runId) => original(services, viewer, runId, { claim_id: 'any' }),
    },
  },
  {
    without: "a guard's claim",
    caughtBy: /^promise 1: .* with no claim/,
    replace: {
      claimMethods: (original, api) => ({
        ...original(api),
        claim: async (run: object) => ({ ...run, claim: { status: 'running', claimed_at: '2030', report_by: '2030' } }),
        report: async () => {},
      }),
    },
  },
  {
    without: 'leaving the claim to the opener once people have been asked',
    caughtBy: /^results: .* was claimed, and its opener never/,
    replace: {
      leaveToOpener: (original, step, gate, watched) =>
        original({ claimant: gate.claim?.claimant, ...step }, gate, watched),
    },
    given: story({ way: 'early claim' }, 'approve'),
  },
  {
    without: 'the lapse of an approval',
    caughtBy: /^promise 1: .* after its approval lapsed/,
    replace: storing('call_cleared', { claim_by: '2030-01-02T00:00:00.000Z' }),
  },
  {
    without: 'storing a lapse before telling a caller of it',
    caughtBy: /^results: .* was entered, and a caller was told expired/,
    replace: {
      async claimRun(original, services, viewer, runId, input) {
        const { run } = (await services.journals.session(runId.split('_')[2])).state;
        if (!(services.clock.now() >= Date.parse(run?.claim?.cleared.claim_by)) || run.claim.started) {
          return original(services, viewer, runId, input);
        }
        return { status: 'complete', run_id: runId, output: run.claim.cleared.output, claim: { status: 'expired' } };
      },
    },
    given: {
      proposals: [USUAL],
      actions: [
        { deed: 'approve', when: 'quiet' },
        { deed: 'repeat in two processes', when: 'due' },
      ],
    },
  },
  {
    without: 'refusing to withdraw a claimed run',
    caughtBy: /^promise 1: .* and also withdrawn/,
    replace: {
      async cancelRun(original, services, viewer, runId) {
        const session = await services.journals.session(runId.split('_')[2]);
        await session.commit(({ run }: any) =>
          run?.id === runId && run.claim?.started && !run.end
            ? {
                type: 'run_finished',
                run: run.seq,
                status: 'cancelled',
                by: viewer.name,
                agent: 'gate',
                usage: run.usage,
              }
            : undefined,
        );
        return original(services, viewer, runId);
      },
    },
    given: story({ way: 'guard', does: 'act slowly' }, 'approve', 'cancel'),
  },
  {
    without: 'giving a guard the edited arguments',
    caughtBy: UNAPPROVED,
    replace: { approvedOutput: (original, gate, ...rest) => ({ ...original(gate, ...rest), args: gate.args }) },
  },
  {
    without: "the rule's terms in place of the caller's",
    caughtBy: UNAPPROVED,
    replace: { gateUnder: (_, _rule, { options }) => options },
    given: story({ tool: 'refund', approvers: 'security' }, 'approve', 'repeat'),
  },
  {
    without: "keeping the caller's terms for a run that cannot be claimed",
    caughtBy: UNAPPROVED,
    replace: { gateUnder: (original, rule, opened) => original(rule, { ...opened, isClaimable: true }) },
  },
  {
    without: 'heeding a rule that tightens before the claim',
    caughtBy: UNAPPROVED,
    replace: { isStricter: (original, step, ...rest) => !step.claimant && original(step, ...rest) },
    given: story({ tool: 'deploy' }, 'approve', 'policy: ask security', 'repeat'),
  },
  {
    without: 'heeding a rule that denies before the claim',
    caughtBy: /^promise 1: .* its rule denied it by then/,
    replace: {
      async askGate(original, step, parsedCall) {
        const answer = await original(step, parsedCall);
        return step.claimant && answer?.kind === 'deny' ? { kind: 'free' } : answer;
      },
    },
    given: story({ tool: 'deploy' }, 'approve', 'policy: deny', 'repeat'),
  },
  {
    without: "excluding an outside agent's credentials",
    caughtBy: /^own approver: .* took a vote/,
    replace: storing('approval_requested', { outside_agent: undefined }),
  },
  {
    without: 'denying a gate that falls to an outside agent',
    caughtBy: /^own approver: .* was put to/,
    replace: {
      whyUnapprovableFor: (original, directory, options, run) =>
        original(directory, options, { ...run, isOutside: false }),
    },
  },
  {
    without: "remembering a gate run's idempotency key",
    caughtBy: /^promise 2: .* has the key of/,
    replace: storing('run_started', { idempotency: undefined }),
  },
  {
    without: 'joining a run that has ended, until its receipt',
    caughtBy: /^promise 2: .* did not join/,
    replace: { runToJoin: (original, session, now) => (session.run?.end ? undefined : original(session, now)) },
  },
  {
    without: 'asking a person before an outside agent repeats a tool with no gate',
    caughtBy: /^promise 2: .* nobody was asked/,
    replace: { needsPersonToRepeat: (original, _kind, ...rest) => original('agent', ...rest) },
  },
  {
    without: "the warning on an outside agent's repeat",
    caughtBy: /^promise 2: .* nobody was warned/,
    replace: { repeatWarning: () => undefined, hasNewDoubt: () => false },
  },
  {
    without: 'taking a claim with no report for unknown',
    caughtBy: /^results: .* had no report, and its result is error/,
    replace: {
      resultOfSilence: (original, call, claim) => ({
        ...original(call, claim),
        ...(claim.started && { status: 'error' }),
      }),
    },
  },
  {
    without: "waiting for a claim's report",
    caughtBy: /^results: .* before its report was due/,
    replace: {
      claimDueAt: (original, run) => original({ ...run, claim: run.claim && { ...run.claim, started: undefined } }),
    },
  },
  {
    without: 'reserving budgets at the claim',
    caughtBy: /^promise 7/,
    replace: skippingBudgets(true),
  },
  {
    without: 'reserving budgets for a run that cannot be claimed',
    caughtBy: /^promise 7/,
    replace: skippingBudgets(false),
    given: { ...story({}, 'approve', 'approve'), proposals: [UNCLAIMABLE, UNCLAIMABLE], together: 2 },
  },
  {
    without: 'the relay waking a run that was claimed',
    caughtBy: /^prompt wake-up: .* after call_started/,
    replace: { followsClaim: () => false },
    given: story({ way: 'guard', does: 'hang', actionTimeoutSeconds: 20 }, 'approve'),
  },
  {
    without: 'the relay waking a gate run that has ended',
    caughtBy: /^tokens/,
    replace: {
      relay: (original, services, sessionId, event) =>
        original(services, sessionId, { ...event, awaited_opener: undefined }),
    },
    given: story({}, 'approve', 'abort'),
  },
  {
    without: 'ending a claimed run at once when its execution is aborted',
    caughtBy: /^promise 6: .* never ended/,
    replace: { failStep: (original, services, current, error) => original(services, current, { ...error }) },
    given: story({ way: 'guard', does: 'hang', actionTimeoutSeconds: 7_200 }, 'approve', 'abort'),
  },
  {
    without: 'looking for a claim after storing the token',
    caughtBy: /^prompt wake-up/,
    replace: { waitForOpener: async () => true },
  },
];
