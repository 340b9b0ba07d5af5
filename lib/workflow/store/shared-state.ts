import { setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../../core/base/hash.js';
import { isoTime, randomId } from '../../core/base/ids.js';
import type { Json } from '../../core/base/json.js';
import type { SessionState } from '../../core/journal/session.js';
import { growthOf, roomAfter, type Scopes, type StateWrite, scopeBytes } from '../../core/journal/state.js';
import type { RecordRow, Records } from '../ports.js';
import type { BaseServices } from '../services.js';

/*
 * `user:` and `app:` state has a row for each key, so sessions that write different keys lose neither.
 *
 * To keep a scope within its limit, a writer stores a reservation of its bytes, reads the other reservations, reads
 * the rows, writes if all of that fits, and removes its reservation. Of two writers, the second to reserve sees the
 * first one's reservation or its rows. Writers hold each other up only where their bytes do not fit together.
 */

/** Longer than a Lambda function can live, so a reservation this old belongs to a writer that died. */
const RESERVATION_MS = 16 * 60_000;
/** The waits for other writers. A step keeps five seconds for storing a result, and these take half of that. */
const RETRY_DELAYS_MS = [20, 40, 80, 160, 320, 640, 640, 640];

type SharedScope = 'user' | 'app';

function collectionOf(scope: SharedScope, userId: string): string {
  return scope === 'app' ? 'state/app' : `state/user/${sha256(userId)}`;
}

/** A session's own state, for where shared state is not looked at. */
export function ownScopes(session: SessionState): Scopes {
  return { session: session.state, temp: session.memory.temp, user: new Map(), app: new Map() };
}

async function loadScope(records: Records, collection: string): Promise<Map<string, Json>> {
  const rows = await records.list(collection);
  return new Map(rows.map(({ key, value }) => [JSON.parse(key), JSON.parse(value)]));
}

export async function loadScopes(records: Records, session: SessionState): Promise<Scopes> {
  const load = (scope: SharedScope): Promise<Map<string, Json>> =>
    loadScope(records, collectionOf(scope, session.owner ?? ''));
  const [user, app] = await Promise.all([load('user'), load('app')]);
  return Object.assign(ownScopes(session), { user, app });
}

async function writeRows(records: Records, collection: string, writes: readonly StateWrite[]): Promise<void> {
  await Promise.all(
    writes.map(([key, value]) => {
      // As JSON, a key with a NUL or a lone surrogate in it is safe in any store.
      const place = [collection, JSON.stringify(key)] as const;
      return value === undefined ? records.remove(...place) : records.put(...place, JSON.stringify(value));
    }),
  );
}

/** Frees room before it uses any, so that a crash in between leaves the scope within its limit. */
async function applyWrites(
  records: Records,
  collection: string,
  stored: ReadonlyMap<string, Json>,
  writes: readonly StateWrite[],
): Promise<void> {
  const freeing = writes.filter((write) => growthOf(stored, write) <= 0);
  const growing = writes.filter((write) => growthOf(stored, write) > 0);
  await writeRows(records, collection, freeing);
  await writeRows(records, collection, growing);
}

/** Removes the reservations that have lapsed, and returns the rest. A key starts with the time when it lapses. */
async function liveReservations({ records, clock }: BaseServices, reservations: string): Promise<RecordRow[]> {
  const now = isoTime(clock.now());
  const rows = await records.list(reservations);
  await Promise.all(rows.filter(({ key }) => key < now).map(({ key }) => records.remove(reservations, key)));
  return rows.filter(({ key }) => key >= now);
}

/** Stores one call's writes to a scope. False if they do not fit, in which case none of them is stored. */
export async function storeSharedState(
  services: BaseServices,
  scope: SharedScope,
  userId: string,
  writes: readonly StateWrite[],
): Promise<boolean> {
  const { records, clock } = services;
  const collection = collectionOf(scope, userId);
  const bytes = scopeBytes(writes);
  if (bytes === 0) {
    await writeRows(records, collection, writes);
    return true;
  }
  const reservations = `${collection}/reserved`;
  const ownKey = `${isoTime(clock.now() + RESERVATION_MS)} ${randomId()}`;
  const reserve = (): Promise<void> => records.put(reservations, ownKey, String(bytes));
  const release = (): Promise<void> => records.remove(reservations, ownKey);
  const delays = [...RETRY_DELAYS_MS];
  // After an error the reservation is left to lapse, since a write that reports failure may still arrive.
  await reserve();
  for (let isReserved = true; ; ) {
    const others = (await liveReservations(services, reservations)).filter(({ key }) => key !== ownKey);
    const stored = await loadScope(records, collection);
    const room = roomAfter(stored, writes);
    const fits = room >= others.reduce((sum, { value }) => sum + Number(value), 0);
    if (fits && isReserved) {
      await applyWrites(records, collection, stored, writes);
      await release();
      return true;
    }
    if (room < 0 || (!fits && delays.length === 0)) {
      await release();
      return false;
    }
    // Where writers are in each other's way, all but the oldest step back, so that the oldest gets through.
    const shouldReserve = fits || others.every(({ key }) => key > ownKey);
    if (shouldReserve !== isReserved) await (shouldReserve ? reserve() : release());
    isReserved = shouldReserve;
    if (!fits) await sleep(delays.shift());
  }
}
