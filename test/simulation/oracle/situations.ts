import { isDeepStrictEqual as same } from 'node:util';
import { finalReading } from './consent.js';
import { type Asking, type CallHistory, type History, settlingVote, wasEdited } from './history.js';
import { repeatedBy } from './repeats.js';
import { changeSince, followsItsBatch } from './second-asking.js';

type Note = (situation: string, reached: unknown) => void;

function noteEvents({ events }: History, note: Note): void {
  for (const event of events) {
    note(`event ${event.type}`, true);
    if (event.type === 'run_finished') note(`run ${event.status}`, true);
    if (event.type === 'run_finished' && event.status === 'complete') {
      note('gate approved', (event.output as any)?.approved);
    }
    if (event.type === 'call_started') note(`cleared by ${event.approval?.by}`, event.approval);
    if (event.type === 'approval_decided') note(`vote by ${event.channel}`, true);
    if (event.type === 'approval_requested') note('sub-agent asked people', event.agent === 'specialist');
    if (event.type === 'approval_notified') note('mail arrived at a retry', event.retry && event.sent.length > 0);
  }
}

function noteAsking(history: History, call: CallHistory, asking: Asking, note: Note): void {
  const { versions, votes } = asking;
  const last = versions.at(-1)!;
  const settling = settlingVote(asking);
  const ran = call.effects.length > 0 && asking === call.askings.at(-1);
  note('quorum of two ran', ran && last.quorum === 2);
  note('warned of a repeat', last.warning);
  note('decided within seconds of the deadline', settling && Date.parse(last.expires_at) - settling.time < 5_000);
  note('edit moved to another group', last.approvers !== versions[0]!.approvers);
  note(`edit by ${settling?.channel} ran on its editor's vote`, ran && settling?.edit);
  for (const [index, { edit, uncounted, channel, call: id }] of votes.entries()) {
    if (!edit) continue;
    note('edit voided a vote', index > 0 && !votes[index - 1]!.uncounted);
    const before = versions.find((version) => version.id === id)!;
    if (!uncounted || edit.approvers !== before.approvers) continue;
    note('edit changed after its review', channel === 'link');
    note('edit made unseen values', call.name === 'convert');
    note('edit had other facts', !same(edit.facts, before.facts));
    note('edit ran once confirmed', ran && edit.id === last.id);
  }
  const previous = call.askings[call.askings.indexOf(asking) - 1];
  if (previous) note(`asked again for its ${changeSince(history, call, previous, asking)}`, true);
  note('ran after a second asking', previous && ran);
}

function noteCall(history: History, call: CallHistory, note: Note): void {
  const [result] = call.results;
  const [effect] = call.effects;
  const asking = call.askings.at(-1);
  note(`result ${result?.status}`, result);
  note(`denied by ${result?.denied_by}`, result?.denied_by);
  note('skipSummarization', result?.final);
  note('repeatable call ran again', call.effects.length > 1);
  note('edited call ran', effect && wasEdited(call));
  note('held call ran', effect && !asking && call.earlier.some(({ askings }) => askings.length > 0));
  const twin = repeatedBy(history, call);
  note(`approved repeat ran after result ${twin?.results[0]?.status}`, twin && asking);
  if (!asking || !result || !settlingVote(asking)?.approved) return;
  note('approved call ran, outcome unknown', effect && result.status === 'unknown');
  note('approved call stopped by its facts', result.status === 'error' && call.claims.length === 0);
  note('approved call ran past a gate that threw', effect && finalReading(call, effect, 'gate')?.failed);
  const followsDraw = call.earlier.some(({ name, askings }) => name === 'draw' && askings[0]?.seq === asking.seq);
  note('batch ran as shown', effect && call.name === 'draw' && followsDraw && followsItsBatch(call));
  if (result.status !== 'denied') return;
  const isByGate = changeSince(history, call, asking, result) === 'denial';
  note(isByGate ? 'approved call denied by its gate' : 'denied after three askings', true);
}

/** Records what a schedule reached, so that a test can tell a product that holds from a run that tried nothing. */
export function noteSituations(history: History): void {
  const note: Note = (situation, reached) => void (reached && history.world.kernel.seen.add(situation));
  noteEvents(history, note);
  for (const call of history.calls) noteCall(history, call, note);
  for (const { call, asking } of history.askings) noteAsking(history, call, asking, note);
}
