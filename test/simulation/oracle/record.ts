import { isDeepStrictEqual as same } from 'node:util';
import { type Moment, SESSION } from '../world.js';
import { type Facts, settlingVote, sha256 } from './facts.js';

function sortKeys(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** What the store holds at the end is every write since the last deletion, in one unbroken chain. */
export function* chainHolds({ world: { store, lost }, events }: Facts) {
  const start = Math.max(1, ...events.map((event) => (event.type === 'session_deleted' ? event.seq : 0)));
  const kept = events.filter(({ seq }) => seq >= start);
  for (const [index, { hash, ...body }] of kept.entries()) {
    if (body.seq !== start + index) yield `#${body.seq} was written where #${start + index} belongs`;
    if (!store.items.get(body.seq)?.includes(hash)) yield `#${body.seq} ${body.type} was written and is gone`;
    if (sha256(JSON.stringify(body, sortKeys)) !== hash) yield `#${body.seq} does not match its hash`;
    if (index > 0 && body.prev !== kept[index - 1]!.hash) yield `#${body.seq} does not follow the event before`;
  }
  const left = store.seqs().filter((seq) => seq < start);
  if (left.length > 0 && !lost) yield `#${left.join(' #')} outlived the deletion of the session`;
}

/** A request that overlaps its session's deletion may be acknowledged into a record that is gone. */
function wasDeleted({ events }: Facts, seq: number, { written }: Moment): boolean {
  return events.slice(0, written).some((event) => event.type === 'session_deleted' && event.seq > seq);
}

function* ballotsAreKept(facts: Facts) {
  const { world, calls } = facts;
  for (const { person, channel, decisions, acknowledged } of world.ballots) {
    if (!acknowledged) continue;
    const kept = decisions.map(({ id, approved, args }) => {
      const call = calls.find(({ versions }) => versions.some((version) => version.id === id))!;
      if (wasDeleted(facts, call.run, acknowledged)) return true;
      return call.votes.some((vote) => {
        const version = vote.edit ?? call.versions.find((each) => each.id === vote.call)!;
        // Agreeing with what others have settled is acknowledged and changes nothing.
        const speaks =
          (vote.by === person && vote.call === id) || (version.id === id && (vote.outcome || vote.by === person));
        const matches = vote.approved === approved && (!args || same(args, version.args));
        return vote.index < acknowledged.written && speaks && matches;
      });
    });
    // A link's form passes over the calls that are for others to decide.
    if (channel === 'link' ? !kept.includes(true) : kept.includes(false)) {
      yield `${person} was told that ${JSON.stringify(decisions)} was taken, and it is not in the journal`;
    }
  }
}

function* decisionsStand({ calls, endOf }: Facts) {
  for (const call of calls) {
    const vote = settlingVote(call);
    if (!vote) continue;
    const status = call.results[0]?.status;
    const overturned = vote.approved ? status === 'denied' || status === 'expired' : status && status !== 'denied';
    const decided = `${vote.by} ${vote.outcome} ${call.id}`;
    if (overturned || call.expiries.length > 0) yield `${decided}, but it ended ${status ?? 'expired'}`;
    if (vote !== call.votes.at(-1)) yield `${decided}, and a later vote was taken`;
    const end = endOf(call.run);
    if (end && vote.index > end.index) yield `${decided} after its run had ended`;
    if (end?.status !== 'complete') continue;
    if (status === 'skipped') yield `${decided}, but it was skipped`;
    if (!call.key && (end.output as any).approved !== vote.approved) yield `${decided}, but the gate says otherwise`;
  }
}

function* answersAreKept(facts: Facts) {
  const { world, events, calls, endOf } = facts;
  for (const { run, ...moment } of world.answers) {
    const start = events.find((event) => event.type === 'run_started' && run.run_id === `run_${event.seq}_${SESSION}`);
    if (!start) yield `${run.run_id} was acknowledged and is not in the journal`;
    if (!start || run.status === 'running' || run.status === 'pending_approval') continue;
    if (wasDeleted(facts, start.seq, moment)) continue;
    const end = endOf(start.seq);
    if (end?.status !== run.status) yield `${run.run_id} was reported ${run.status}, and is ${end?.status ?? 'open'}`;
    if (run.status !== 'cancelled' || !end) continue;
    for (const { id, effects, results } of calls.filter((call) => call.run === start.seq)) {
      const isKnown = run.started_calls.some((named: any) => named.id === id) || results[0]?.status === 'unknown';
      if (!isKnown && effects.some(({ written }) => written > end.index)) yield `${id} ran after the cancel, unnamed`;
    }
  }
  const keys = new Set<string | undefined>();
  for (const event of events) {
    if (event.type === 'session_deleted') keys.clear();
    if (event.type !== 'run_started') continue;
    if (keys.has(event.idempotency?.key)) yield `One Idempotency-Key started a second run at #${event.seq}`;
    keys.add(event.idempotency?.key);
  }
}

export function* acknowledgedIsKept(facts: Facts) {
  yield* ballotsAreKept(facts);
  yield* decisionsStand(facts);
  yield* answersAreKept(facts);
}
