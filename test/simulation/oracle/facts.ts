import { createHash } from 'node:crypto';
import type { AskedCall, CallResult, Effects, JournalEvent, Vote } from '../../../lib/core/events.js';
import { type Effect, SESSION, type World } from '../world.js';

/* The raw writes, sorted by call. The oracle imports only types from the product, so it shares none of its faults. */

export type EventOf<T> = Extract<JournalEvent, { type: T }>;

/** `index` is the place among all writes, to compare with a `Moment`'s `written`. */
export interface Placed {
  readonly index: number;
  readonly time: number;
}

export interface CastVote extends Vote, Placed {
  readonly by: string;
  readonly at: string;
  readonly channel: string;
}

export interface CallFacts {
  readonly id: string;
  readonly name: string;
  readonly run: number;
  /** The `seq` of the last deletion before it. */
  readonly epoch: number;
  /** As the model wrote them. Absent for a gate with no model. */
  readonly arguments?: string;
  /** The calls before it in its reply. */
  readonly earlier: CallFacts[];
  readonly key?: string;
  readonly effects: Effect[];
  readonly requests: (Placed & { readonly seq: number; readonly at: string })[];
  /** As first put to people, then each edit. */
  readonly versions: AskedCall[];
  readonly votes: CastVote[];
  readonly expiries: Placed[];
  readonly results: (CallResult & Effects & Placed)[];
}

export interface Facts {
  readonly world: World;
  readonly events: JournalEvent[];
  readonly calls: CallFacts[];
  endOf(run: number): (EventOf<'run_finished'> & Placed) | undefined;
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** The vote that settled a call, if one did. */
export function settlingVote(call: CallFacts): CastVote | undefined {
  return call.votes.find((vote) => vote.outcome);
}

export function gather(world: World): Facts {
  const calls: CallFacts[] = [];
  const ends = new Map<number, EventOf<'run_finished'> & Placed>();
  const find = (id: string) => calls.findLast((call) => call.id === id || call.versions.some((each) => each.id === id));
  let epoch = 0;

  function add(known: Pick<CallFacts, 'id' | 'name' | 'run' | 'earlier' | 'key' | 'arguments'>): CallFacts {
    const effects = world.effects.filter(({ key }) => key === known.key);
    const call = { ...known, epoch, effects, requests: [], versions: [], votes: [], expiries: [], results: [] };
    calls.push(call);
    return call;
  }

  world.store.written.forEach(({ event, time }, index) => {
    const place = { index, time };
    if (event.type === 'session_deleted') epoch = event.seq;
    if (event.type === 'model_replied') {
      const reply: CallFacts[] = [];
      for (const call of event.calls) {
        // How the product derives idempotency keys, which is all that a tool can tell of the call it serves.
        const key = sha256(`run_${event.run}_${SESSION} ${event.nonce} ${call.id}`).slice(0, 32);
        reply.push(add({ ...call, run: event.run, key, earlier: [...reply] }));
      }
    } else if (event.type === 'approval_requested') {
      for (const asked of event.calls) {
        const call = find(asked.id) ?? add({ id: asked.id, name: asked.name, run: event.run, earlier: [] });
        call.requests.push({ ...place, seq: event.seq, at: event.at });
        call.versions.push(asked);
      }
    } else if (event.type === 'approval_decided') {
      for (const vote of event.votes) {
        find(vote.call)?.votes.push({ ...vote, ...place, by: event.by, at: event.at, channel: event.channel });
        if (vote.edit) find(vote.call)?.versions.push(vote.edit);
      }
    } else if (event.type === 'approval_expired') {
      for (const id of event.calls) find(id)?.expiries.push(place);
    } else if (event.type === 'call_finished') {
      find(event.call)?.results.push({ ...event, ...place });
    } else if (event.type === 'run_finished') {
      if (!ends.has(event.run)) ends.set(event.run, { ...event, ...place });
      for (const closed of event.closed ?? []) find(closed.call)?.results.push({ ...closed, ...place });
    }
  });
  return { world, events: world.store.written.map(({ event }) => event), calls, endOf: (run) => ends.get(run) };
}
