import { setTimeout as sleep } from 'node:timers/promises';
import { CountersignError } from '../core/base/errors.js';
import { randomId } from '../core/base/ids.js';
import type { BaseServices } from '../workflow/services.js';

/** Where a message was posted, and about what. This is a stored format, and holds nothing of the call itself. */
export interface Posted {
  /** The request's `seq`. */
  readonly request: number;
  readonly callId: string;
  readonly group: string;
  readonly channel: string;
  /** Slack's id for the message. Absent if Slack never answered, so that the message may or may not exist. */
  readonly ts?: string;
  /** The hash of what the message shows. */
  readonly digest?: string;
}

const LOCK = 'lock/';
/** Covers one request to Slack, the writes around it, and clock skew. */
const LEASE_MS = 30_000;

/** The keys of the locks that this process holds. */
const held = new Set<string>();

export function keyOf({ request, callId, group }: Posted): string {
  return `message/${request}/${callId}/${group}`;
}

/** One session's messages that may still change, and the lock under which they are changed. */
export class PostedMessages {
  private readonly collection: string;
  private readonly lockKey = LOCK + randomId();

  constructor(
    private readonly services: BaseServices,
    sessionId: string,
  ) {
    this.collection = `slack/${sessionId}`;
  }

  /** False too while someone holds the lock, since they may be about to post. */
  async isEmpty(): Promise<boolean> {
    return (await this.services.records.list(this.collection, { limit: 1 })).length === 0;
  }

  async list(): Promise<Posted[]> {
    const rows = await this.services.records.list(this.collection);
    return rows.filter(({ key }) => !key.startsWith(LOCK)).map(({ value }) => JSON.parse(value));
  }

  put(posted: Posted): Promise<void> {
    return this.services.records.put(this.collection, keyOf(posted), JSON.stringify(posted));
  }

  remove(posted: Posted): Promise<void> {
    return this.services.records.remove(this.collection, keyOf(posted));
  }

  /** The holder calls this before each request to Slack. Leases run on real time, as those requests do. */
  renewLock(): Promise<void> {
    return this.services.records.put(this.collection, this.lockKey, String(Date.now() + LEASE_MS));
  }

  /** Whether someone else holds the lock or is taking it. Removes what dead holders left. */
  private async isContended(): Promise<boolean> {
    const { records, exclusive } = this.services;
    for (const { key, value } of await records.list(this.collection)) {
      if (!key.startsWith(LOCK) || key === this.lockKey) continue;
      if (exclusive ? held.has(key) : Number(value) > Date.now()) return true;
      await records.remove(this.collection, key);
    }
    return false;
  }

  /** Runs `work` alone. Each taker writes its row and then reads the others', so of two, one always sees the other. */
  async withLock<T>(giveUpAt: number, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    for (let pauseMs = 40; Date.now() <= giveUpAt; pauseMs = Math.min(2 * pauseMs, 1_000)) {
      held.add(this.lockKey);
      try {
        await this.renewLock();
        if (!(await this.isContended())) return await work();
      } finally {
        held.delete(this.lockKey);
        // A stopped process has closed its store. The next one removes the row.
        if (!signal?.aborted) await this.services.records.remove(this.collection, this.lockKey);
      }
      await sleep(pauseMs * (0.5 + Math.random()), undefined, { signal });
    }
    throw new CountersignError('delivery_failed', "An earlier delivery to Slack kept this session's messages busy");
  }
}
