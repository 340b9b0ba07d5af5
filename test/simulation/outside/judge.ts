import { isDeepStrictEqual } from 'node:util';
import { type Over, POLICIES, type Policy, TOOLS, type ToolRules } from '../budgets/company.js';
import { judge as judgeBudgets } from '../budgets/judge.js';
import type { Approval, Entry } from '../budgets/world.js';
import { membersOf, REQUESTER } from '../company.js';
import type { Violation } from '../oracle/judge.js';
import { PATIENCE_MS } from '../oracle/progress.js';
import { noteSituations } from './coverage.js';
import { NEVER, type Run, runsIn } from './history.js';
import type { OutsideWorld } from './world.js';

/** How far apart two clocks can be. */
const SKEW_MS = 5_000;
const JOIN_MS = 3_600_000;

type Check = (run: Run, world: OutsideWorld) => Iterable<string>;

function rulesOf({ tool }: Run): ToolRules {
  return TOOLS[tool];
}

/** The yeses to exactly these arguments, from people who may give one. */
function consentTo({ args, time }: Entry, { approvals, isOutside }: Run): Approval[] {
  return approvals
    .filter((approval) => approval.time <= time && !(isOutside && approval.person === REQUESTER))
    .filter(({ shown, edit = shown.args }) => isDeepStrictEqual({ ...edit }, { ...args }));
}

/** What the gate said last to the task that let the call start. `undefined` if that task never asked. */
function policyFor(entry: Entry, run: Run, { rulings }: OutsideWorld): Policy | undefined {
  const { gate } = rulesOf(run);
  if (gate === 'shifting')
    return rulings.findLast(({ task, time }) => task === entry.task && time <= entry.time)?.policy;
  return gate === 'finance' ? 'ask finance' : 'ask nobody';
}

function termsUnder(policy: Policy, run: Run): Over | undefined {
  const answer = POLICIES[policy];
  if (answer && 'approvers' in answer) return answer;
  const isFreed = run.kind === 'call' || (run.kind === 'claimable' && rulesOf(run).gate);
  return isFreed || policy === 'throw' ? undefined : { approvers: run.proposal.approvers };
}

const onlyAsApproved: Check = function* (run, world) {
  for (const entry of run.entries) {
    const policy = policyFor(entry, run, world);
    if (!policy || policy === 'deny') {
      yield `was entered, though its rule ${policy ? 'denied it by then' : 'was not asked again'}`;
      continue;
    }
    const people = new Set(consentTo(entry, run).map(({ person }) => person));
    const terms = termsUnder(policy, run);
    const { approvers, quorum = 1 } = terms ?? { approvers: '' };
    const entitled = membersOf(approvers).filter((person) => people.has(person)).length;
    if (terms && entitled < quorum)
      yield `was entered with arguments that ${entitled} of ${quorum} of ${approvers} approved`;
    const isAsProposed = entry.args.amount === run.proposal.amount && entry.args.memo === '';
    if (people.size === 0 && (policy === 'throw' || !isAsProposed))
      yield 'was entered with arguments that nobody approved';
  }
};

const neverAfterARefusal: Check = function* (run) {
  if (run.entries.length === 0) return;
  const [claim] = run.claims;
  const cleared = run.events('call_cleared').at(-1)?.time ?? NEVER;
  const end = run.events('run_finished')[0]?.event;
  if (run.events('approval_decided').some(({ event }) => event.votes[0]?.approved === false))
    yield 'was entered after a denial';
  if (run.events('approval_expired').length > 0) yield 'was entered after its request expired';
  if (end?.status === 'cancelled' && (run.kind !== 'call' || !claim)) yield 'was entered, and also withdrawn';
  if (run.kind !== 'claimable') return;
  if (!claim) yield 'was entered with no claim';
  else if (claim.time > cleared + run.proposal.claimWithinSeconds * 1000 + SKEW_MS)
    yield 'was entered after its approval lapsed';
};

const notItsOwnApprover: Check = function* (run) {
  if (!run.isOutside) return;
  if (run.events('approval_decided').some(({ event }) => event.by === REQUESTER))
    yield 'took a vote from its own agent';
  if (run.events('approval_requested').some(({ event }) => event.calls[0]?.approvers === 'owner'))
    yield 'was put to its own agent';
};

const atMostOnce: Check = function* (run) {
  const most = run.kind === 'call' && rulesOf(run).idempotent ? 3 : 1;
  if (run.entries.length > most) yield `was entered ${run.entries.length} times`;
};

const repeatsFindTheirRun: Check = function* ({ way, earlier, proposedTime }) {
  const last = earlier.at(-1);
  if (!last) return;
  const endTime = last.events('run_finished')[0]?.time ?? NEVER;
  // A write can stall for half a minute after its time was read.
  const joinableUntil = Math.min(last.sentTime('receipt'), endTime + JOIN_MS - SKEW_MS - 90_000);
  if (!way.startsWith('joined')) yield `has the key of ${last.runId}`;
  else if (proposedTime < joinableUntil) yield `did not join ${last.runId}, which had no receipt`;
};

const warnedOfAnUnknownOutcome: Check = function* (run) {
  const doubt = run.earlier.findLast(({ result }) => result?.status === 'unknown' || result?.status === 'ok');
  const { gate, idempotent } = rulesOf(run);
  if (doubt?.result?.status !== 'unknown' || (run.kind === 'call' && idempotent && !gate)) return;
  for (const entry of run.entries.filter(({ args }) => isDeepStrictEqual({ ...args }, { ...doubt.args }))) {
    const consent = consentTo(entry, run);
    if (consent.some(({ shown }) => shown.warning?.includes('outcome is unknown'))) continue;
    yield `repeated ${doubt.runId}, whose outcome is unknown, and ${consent.length > 0 ? 'nobody was warned' : 'nobody was asked'}`;
  }
};

/** What is stored, and what each caller was told, fits what the action did. */
const resultsAreTrue: Check = function* (run, { told, stopped }) {
  const { kind, entries, effects, claims, result, proposal } = run;
  const said = told.filter(({ runId }) => runId === run.runId).map(({ status }) => ['a caller was told', status]);
  for (const [who, status] of kind === 'unclaimable' ? said : [...said, ['its result is', result?.status]]) {
    if (entries.length > 0 && ['denied', 'expired', 'skipped'].includes(status!))
      yield `was entered, and ${who} ${status}`;
    if (status === 'ok' && effects.length === 0) yield `had no effect, and ${who} ok`;
    if (status === 'error' && effects.length > 0 && claims.length === 1) yield `took effect, and ${who} error`;
  }
  const wasAsked = run.events('approval_requested').length > 0;
  if (kind === 'claimable' && wasAsked && claims[0] && run.sentTime('claim') === NEVER) {
    yield 'was claimed, and its opener never came back for that';
  }
  if (kind !== 'claimable' || !claims[0] || !result || run.sentTime('result') <= result.time) return;
  const isOptional = proposal.reportOptional && run.way === 'joined gate';
  // A run that fails closes its call as unknown.
  const expected = isOptional && run.events('call_finished').length > 0 ? 'unreported' : 'unknown';
  if (result.status !== expected) yield `had no report, and its result is ${result.status}`;
  if (!stopped.has(run.runId) && result.time < claims[0].time + proposal.actionTimeoutSeconds * 1000 - SKEW_MS)
    yield 'was closed before its report was due';
};

const ends: Check = function* (run, { stopped }) {
  const [end, another] = run.events('run_finished').map(({ event }) => event);
  if (!end || another) yield end ? 'ended twice' : 'never ended';
  if (end?.status !== 'failed' || end.error.code === 'step_failed' || stopped.has(run.runId)) return;
  yield `failed with ${end.error.code}, for no cause`;
};

/** A deletion takes with it the events from which the relay would repeat a wake-up. */
const isWokenPromptly: Check = function* (run, { timeouts, lost, disturbedUntil }) {
  const steps = run.events('call_cleared', 'call_started', 'approval_requested', 'run_finished');
  for (const { dueAt, since, time } of lost ? [] : timeouts.filter(({ requestId }) => requestId === run.runId)) {
    const due = new Date(dueAt).toISOString();
    const began = steps.findLastIndex(({ event }: any) => (event.claim_by ?? event.lease_until) === due);
    const next = steps[began + 1];
    const idle = time - Math.max(next?.time ?? NEVER, since, disturbedUntil);
    if (idle > PATIENCE_MS) yield `slept on for ${Math.round(idle / 1000)} s after ${next?.event.type}`;
  }
};

const leavesNoToken: Check = function* (run, { store, lost, hasBrokenWait }) {
  if (!lost && !hasBrokenWait && store.collections.get(`wait/${run.runId}`)?.size) yield 'left a task token behind';
};

const CHECKS: [name: string, check: Check][] = [
  ['promise 1', onlyAsApproved],
  ['promise 1', neverAfterARefusal],
  ['own approver', notItsOwnApprover],
  ['promise 2', atMostOnce],
  ['promise 2', repeatsFindTheirRun],
  ['promise 2', warnedOfAnUnknownOutcome],
  ['results', resultsAreTrue],
  ['promise 6', ends],
  ['prompt wake-up', isWokenPromptly],
  ['tokens', leavesNoToken],
];

export function judge(world: OutsideWorld, rested: boolean): Violation[] {
  const violations = judgeBudgets(world, rested);
  if (!rested) return violations;
  const runs = runsIn(world);
  noteSituations(world, runs);
  for (const { runId } of world.entries.filter((entry) => !runs.some(({ entries }) => entries.includes(entry)))) {
    violations.push({ check: 'promise 1', problem: `${runId} was entered, and is in no journal` });
  }
  for (const [check, find] of CHECKS) {
    for (const run of runs) {
      for (const problem of find(run, world))
        violations.push({ check, problem: `The ${run.way} ${run.runId} ${problem}` });
    }
  }
  return violations;
}
