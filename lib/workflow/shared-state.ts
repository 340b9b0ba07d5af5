import type { Effects } from '../core/events.js';
import { type Json, sha256 } from '../core/json.js';
import type { SessionState } from '../core/session.js';
import { isShared, type Scopes, scopeOf } from '../core/state.js';
import type { Records } from './ports.js';

/* `user:` and `app:` state has a row for each key, so sessions that write different keys lose neither. */

function collectionOf(scope: string, userId: string): string {
  return scope === 'app' ? 'state/app' : `state/user/${sha256(userId)}`;
}

/** A session's own state, for where shared state is not looked at. */
export function ownScopes(session: SessionState): Scopes {
  return { session: session.state, temp: session.memory.temp, user: new Map(), app: new Map() };
}

export async function loadScopes(records: Records, session: SessionState): Promise<Scopes> {
  const load = async (scope: string): Promise<Map<string, Json>> => {
    const rows = await records.list(collectionOf(scope, session.owner ?? ''));
    return new Map(rows.map(({ key, value }) => [JSON.parse(key), JSON.parse(value)]));
  };
  const [user, app] = await Promise.all([load('user'), load('app')]);
  return { ...ownScopes(session), user, app };
}

export async function storeSharedState(records: Records, userId: string, writes: Effects['state'] = []): Promise<void> {
  await Promise.all(
    writes
      .filter(([key]) => isShared(key))
      .map(([key, value]) => {
        // As JSON, a key with a NUL or a lone surrogate in it is safe in any store.
        const place = [collectionOf(scopeOf(key), userId), JSON.stringify(key)] as const;
        return value === undefined ? records.remove(...place) : records.put(...place, JSON.stringify(value));
      }),
  );
}
