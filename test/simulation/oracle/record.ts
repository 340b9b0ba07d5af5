import { isDeepStrictEqual as same } from 'node:util';
import { type Moment, SESSION } from '../world.js';
import { type History, settlingVote, sha256 } from './history.js';
import { mayBeOverruled } from './second-asking.js';

function sortKeys(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** What the store holds at the end is every write since the last deletion, in one unbroken chain. */
export function* chainHolds({ world: { store, lost }, events }: History) {
  const start = Math.max(1, ...events.map((event) => (event.type === 'session_deleted' ? event.seq : 0)));
  const kept = events.filter(({ seq }) => seq >= start);
  for (const [index, { hash, ...body }] of kept.entries()) {
    if (body.seq !== start + index) yield `#${body.seq} was written where #${start + index} belongs`;
    if (!store.items(SESSION).get(body.seq)?.includes(hash)) yield `#${body.seq} ${body.type} was written and is gone`;
    if (sha256(JSON.stringify(body, sortKeys)) !== hash) yield `#${body.seq} does not match its hash`;
    if (index > 0 && body.prev !== kept[index - 1]!.hash) yield `#${body.seq} does not follow the event before`;
  }
  const left = store.seqs(SESSION).filter((seq) => seq < start);
  if (left.length > 0 && !lost) yield `#${left.join(' #')} outlived the deletion of the session`;
}

/** A request that overlaps its session's deletion may be acknowledged into a record that is gone. */
function wasDeleted({ events }: History, seq: number, { written }: Moment): boolean {
  return events.slice(0, written).some((event) => event.type === 'session_deleted' && event.seq > seq);
}

function* ballotsAreKept(history: History) {
  for (const { person, channel, request, decisions, acknowledged } of history.world.ballots) {
    if (!acknowledged) continue;
    const kept = decisions.map(({ id, approved, args }) => {
      const { call, asking } = history.askings.find(
        ({ asking }) => asking.seq === request && asking.versions.some((version) => version.id === id),
      )!;
      if (wasDeleted(history, call.run, acknowledged)) return true;
      return asking.votes.some((vote) => {
        const version = vote.edit ?? asking.versions.find((each) => each.id === vote.call)!;
        // Agreeing with what others have settled is acknowledged and changes nothing.
        const speaks =
          (vote.by === person && vote.call === id) ||
          (version.id === id && (vote.outcome || (vote.by === person && !vote.uncounted)));
        const matches = vote.approved === approved && (!args || same(args, version.args) || same(args, version.input));
        return vote.index < acknowledged.written && speaks && matches;
      });
    });
    // A link's form passes over the calls that are for others to decide.
    if (channel === 'link' ? !kept.includes(true) : kept.includes(false)) {
      yield `${person} was told that ${JSON.stringify(decisions)} was taken, and it is not in the journal`;
    }
  }
}

function* decisionsStand(history: History) {
  for (const { call, asking } of history.askings) {
    const vote = settlingVote(asking);
    if (!vote) continue;
    // An approval that a later asking took up has no result of its own.
    const result = asking === call.askings.at(-1) ? call.results[0] : undefined;
    const status = result?.status;
    const overturned = vote.approved
      ? status === 'expired' || (status === 'denied' && !mayBeOverruled(history, call, result!))
      : status && status !== 'denied';
    const decided = `${vote.by} ${vote.outcome} ${call.id}`;
    if (overturned || asking.expiries.length > 0) yield `${decided}, but it ended ${status ?? 'expired'}`;
    if (vote !== asking.votes.at(-1)) yield `${decided}, and a later vote was taken`;
    const end = history.endOf(call.run);
    if (end && vote.index > end.index) yield `${decided} after its run had ended`;
    if (end?.status !== 'complete') continue;
    if (status === 'skipped') yield `${decided}, but it was skipped`;
    if (!call.key && (end.output as any).approved !== vote.approved) yield `${decided}, but the gate says otherwise`;
  }
}

function* answersAreKept(history: History) {
  const { world, events, calls, endOf } = history;
  for (const { run, ...moment } of world.answers) {
    const start = events.find((event) => event.type === 'run_started' && run.run_id === `run_${event.seq}_${SESSION}`);
    if (!start) yield `${run.run_id} was acknowledged and is not in the journal`;
    if (!start || run.status === 'running' || run.status === 'pending_approval') continue;
    if (wasDeleted(history, start.seq, moment)) continue;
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

export function* acknowledgedIsKept(history: History) {
  yield* ballotsAreKept(history);
  yield* decisionsStand(history);
  yield* answersAreKept(history);
}
