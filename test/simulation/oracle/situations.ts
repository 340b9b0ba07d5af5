import { type Facts, settlingVote } from './facts.js';

/** Records what a schedule reached, so that a test can tell a product that holds from a run that tried nothing. */
export function noteSituations({ world, events, calls }: Facts): void {
  const note = (situation: string, reached: unknown) => reached && world.kernel.seen.add(situation);
  for (const event of events) {
    note(`event ${event.type}`, true);
    if (event.type === 'run_finished') note(`run ${event.status}`, true);
    if (event.type === 'run_finished')
      note('gate approved', event.status === 'complete' && (event.output as any)?.approved);
    if (event.type === 'call_started') note(`cleared by ${event.approval?.by}`, event.approval);
    if (event.type === 'approval_decided') note(`vote by ${event.channel}`, true);
    if (event.type === 'approval_requested') note('sub-agent asked people', event.agent === 'specialist');
  }
  for (const call of calls) {
    const [result] = call.results;
    const last = call.versions.at(-1);
    const ran = call.effects.length > 0;
    note(`result ${result?.status}`, result);
    note(`denied by ${result?.denied_by}`, result?.denied_by);
    note('skipSummarization', result?.final);
    note('repeatable call ran again', call.effects.length > 1);
    note('approved call ran, outcome unknown', last && ran && result?.status === 'unknown');
    note('edited call ran', ran && call.versions.length > 1);
    note('edit moved to another group', last && last.approvers !== call.versions[0]!.approvers);
    note(
      'edit voided a vote',
      call.votes.some((vote, index) => vote.edit && index > 0),
    );
    note('quorum of two ran', ran && last?.quorum === 2);
    note('held call ran', ran && !last && call.earlier.some(({ versions }) => versions.length > 0));
    note('warned of a repeat', last?.warning);
    const vote = settlingVote(call);
    note('decided within seconds of the deadline', vote && Date.parse(last!.expires_at) - vote.time < 5_000);
  }
}
