import type { Run } from './history.js';
import type { OutsideWorld } from './world.js';

/* What the outside schedules have to reach. Checks that hold would otherwise say nothing. */

/** A few hundred schedules reach all of these. */
export const COMMON_OUTSIDE_SITUATIONS = [
  ...['call', 'joined call', 'guard', 'tryGuard', 'joined gate'].map((way) => `${way} acted`),
  ...['ok', 'error', 'denied', 'expired', 'skipped', 'unknown'].map((status) => `claimable result ${status}`),
  'refused: already_claimed',
  'reply to claim lost',
  'joined before the receipt',
  'new run after a receipt',
  'gate fell to its own agent',
  'approved excess ran',
];

/** A long run has to reach all of these. */
export const OUTSIDE_SITUATIONS = [
  ...COMMON_OUTSIDE_SITUATIONS,
  ...['claim', 'result', 'receipt'].flatMap((what) => [`reply to ${what} lost`, `caller died before ${what}`]),
  ...['claimable', 'call'].map((kind) => `${kind} repeat ran after a warning`),
  ...['claimable', 'unclaimable', 'call'].flatMap((kind) => [`${kind} denied by a budget`, `${kind} ran as an excess`]),
  'caller died after claim',
  'claimable result unreported',
  ...['claimable', 'call'].map((kind) => `${kind} repeat put to a person`),
  'claim sent back to people',
  'agent tried to vote',
  'killed after its action',
  ...['lapsed', 'not_approved', 'forbidden'].map((code) => `refused: ${code}`),
  'guard withdrew',
  'claimed at once',
  'requestApproval acted',
  'claimable ran as edited',
  'call ran as edited',
  'killed before its action',
  'late report',
  'claim denied by its rule',
  'claim met an excess',
  'claim ran after a second asking',
  'claimed within seconds of the lapse',
  'cancelled too late',
  'new run an hour later',
  'new run after a deletion',
  'claimed run aborted',
  'write landed behind a deletion',
];

export function noteSituations({ kernel, told, stopped }: OutsideWorld, runs: readonly Run[]): void {
  const note = (situation: string, isReached: unknown) => isReached && kernel.seen.add(situation);
  for (const run of runs) {
    const { way, kind, result, entries, effects, earlier, approvals } = run;
    const cleared = run.events('call_cleared');
    const requests = run.events('approval_requested').map(({ event }) => event);
    const sentBack = requests.find(({ before_claim }) => before_claim);
    const claim = kind === 'claimable' ? run.claims[0] : undefined;
    const isWarned = requests[0]?.calls[0]?.warning?.includes('unknown');
    const isSilent = claim && !Number.isFinite(run.sentTime('result'));
    const hadReceipt = earlier.at(-1) && earlier.at(-1)!.sentTime('receipt') <= run.proposedTime;
    note(`${way} acted`, effects[0]);
    note(`${kind} result ${result?.status}`, result);
    note(`${kind} repeat put to a person`, isWarned);
    note(`${kind} repeat ran after a warning`, isWarned && entries[0]);
    note(`${kind} denied by a budget`, result?.budget);
    note(`${kind} ran as an excess`, effects[0] && requests.at(-1)?.calls[0]?.budgets?.some(({ excess }) => excess));
    note(`${kind} ran as edited`, effects[0] && approvals.some(({ edit }) => edit));
    note(`killed ${effects[0] ? 'after' : 'before'} its action`, isSilent);
    note('claimed at once', claim && !cleared[0] && effects[0]);
    note('late report', claim && run.events('late_result')[0]);
    note('claim sent back to people', sentBack);
    note('claim met an excess', sentBack?.calls[0]?.only_excess);
    note('claim ran after a second asking', sentBack && entries[0]);
    note('claim denied by its rule', cleared[0] && result?.denied_by === 'policy' && !result.budget);
    note(
      'claimed within seconds of the lapse',
      claim && Date.parse(cleared.at(-1)?.event.claim_by ?? '') - claim.time < 3_000,
    );
    note('cancelled too late', claim && Number.isFinite(run.sentTime('cancel')));
    note('claimed run aborted', claim && stopped.has(run.runId));
    note('joined before the receipt', way.startsWith('joined') && told.filter(({ runId }) => runId === run.runId)[1]);
    note(hadReceipt ? 'new run after a receipt' : 'new run an hour later', earlier[0]);
    note(
      'new run after a deletion',
      way !== 'early claim' && !earlier[0] && runs.find(({ ref }) => ref === run.ref) !== run,
    );
    note('agent tried to vote', run.isOutside && approvals.some(({ shown }) => !shown.can_decide));
  }
}
