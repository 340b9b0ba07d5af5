import { createHash } from 'node:crypto';
import type { AskedCall, CallResult, Effects, JournalEvent, Vote } from '../../../lib/core/journal/events.js';
import type { Task } from '../kernel.js';
import { type Effect, type Reading, SESSION, type World } from '../world.js';

/* The raw writes, sorted by call. The oracle imports only types from the product, so it shares none of its faults. */

export type EventOf<T> = Extract<JournalEvent, { type: T }>;

/** `index` is the place among all writes, to compare with a `Moment`'s `written`. `task` is the writer. */
export interface Placed {
  readonly index: number;
  readonly time: number;
  readonly task: Task;
}

export interface CastVote extends Vote, Placed {
  readonly by: string;
  readonly at: string;
  readonly channel: string;
}

/** One time that a call was put to people. */
export interface Asking extends Placed {
  /** The `seq` of the request. */
  readonly seq: number;
  readonly at: string;
  /** As first put, then each edit. */
  readonly versions: (AskedCall & Placed)[];
  readonly votes: CastVote[];
  readonly expiries: Placed[];
}

export interface CallHistory {
  readonly id: string;
  readonly name: string;
  readonly run: number;
  /** The `seq` of the last deletion before it. */
  readonly epoch: number;
  /** As the model wrote them. Absent for a gate with no model. */
  readonly arguments?: string;
  /** The calls before it in its reply. */
  readonly earlier: CallHistory[];
  readonly key?: string;
  readonly readings: Reading[];
  readonly askings: Asking[];
  readonly claims: Placed[];
  readonly effects: Effect[];
  readonly results: (CallResult & Effects & Placed)[];
}

export interface History {
  readonly world: World;
  readonly events: JournalEvent[];
  readonly calls: CallHistory[];
  /** Every asking of every call. */
  readonly askings: { readonly call: CallHistory; readonly asking: Asking }[];
  endOf(run: number): (EventOf<'run_finished'> & Placed) | undefined;
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** The vote that settled an asking, if one did. */
export function settlingVote(asking: Asking): CastVote | undefined {
  return asking.votes.find((vote) => vote.outcome);
}

export function wasEdited(call: CallHistory): boolean {
  return call.askings.some(({ versions }) => versions.length > 1);
}

export function gather(world: World): History {
  const calls: CallHistory[] = [];
  const askings: History['askings'] = [];
  const ends = new Map<number, EventOf<'run_finished'> & Placed>();
  const find = (id: string) => calls.findLast((call) => call.id === id);
  const findAsking = (request: number, id: string) =>
    askings.findLast(({ asking }) => asking.seq === request && asking.versions.some((each) => each.id === id))?.asking;
  let epoch = 0;

  function add(known: Pick<CallHistory, 'id' | 'name' | 'run' | 'earlier' | 'key' | 'arguments'>): CallHistory {
    const effects = world.effects.filter(({ key }) => key === known.key);
    const readings = world.readings.filter(({ key }) => key === known.key);
    const call = { ...known, epoch, effects, readings, askings: [], claims: [], results: [] };
    calls.push(call);
    return call;
  }

  world.store.written.forEach(({ event, time, task }, index) => {
    const place = { index, time, task };
    if (event.type === 'session_deleted') epoch = event.seq;
    if (event.type === 'model_replied') {
      const reply: CallHistory[] = [];
      for (const call of event.calls) {
        // How the product derives idempotency keys, which is all that a tool can tell of the call it serves.
        const key = sha256(`run_${event.run}_${SESSION} ${event.nonce} ${call.id}`).slice(0, 32);
        reply.push(add({ ...call, run: event.run, key, earlier: [...reply] }));
      }
    } else if (event.type === 'approval_requested') {
      for (const asked of event.calls) {
        const call = find(asked.id) ?? add({ id: asked.id, name: asked.name, run: event.run, earlier: [] });
        const versions = [{ ...asked, ...place }];
        const asking = { ...place, seq: event.seq, at: event.at, versions, votes: [], expiries: [] };
        call.askings.push(asking);
        askings.push({ call, asking });
      }
    } else if (event.type === 'approval_decided') {
      for (const vote of event.votes) {
        const asking = findAsking(event.request, vote.call);
        asking?.votes.push({ ...vote, ...place, by: event.by, at: event.at, channel: event.channel });
        if (vote.edit) asking?.versions.push({ ...vote.edit, ...place });
      }
    } else if (event.type === 'approval_expired') {
      for (const id of event.calls) findAsking(event.request, id)?.expiries.push(place);
    } else if (event.type === 'call_started') {
      find(event.call)?.claims.push(place);
    } else if (event.type === 'call_finished') {
      find(event.call)?.results.push({ ...event, ...place });
    } else if (event.type === 'run_finished') {
      if (!ends.has(event.run)) ends.set(event.run, { ...event, ...place });
      for (const closed of event.closed ?? []) find(closed.call)?.results.push({ ...closed, ...place });
    }
  });
  const events = world.store.written.map(({ event }) => event);
  return { world, events, calls, askings, endOf: (run) => ends.get(run) };
}
