import { parseEvent } from '../../lib/core/chain.js';
import type { JournalEvent } from '../../lib/core/events.js';
import type { Blobs, Journal, Records } from '../../lib/workflow/ports.js';
import type { Kernel, Task } from './kernel.js';

function summary(event: JournalEvent): string {
  const { v, seq, at, nonce, prev, hash, type, usage, requester, run_started_at, idempotency, ...rest } = event as any;
  return `#${seq} ${type} ${JSON.stringify(rest)}`;
}

/** One session's journal, and the records, in memory. It promises no more than the ports' contracts do. */
export class Store {
  /** Every write that the journal accepted, deleted ones too. */
  readonly written: { event: JournalEvent; time: number }[] = [];
  /** What it holds now, by `seq`. */
  readonly items = new Map<number, string>();
  readonly collections = new Map<string, Map<string, string>>();
  readonly connections = new Map<Task, AbortController>();
  onInsert: (event: JournalEvent) => void = () => {};
  private deletedAt = 0;

  constructor(private readonly kernel: Kernel) {}

  seqs(): number[] {
    return [...this.items.keys()].sort((a, b) => a - b);
  }

  private put(event: JournalEvent): boolean {
    const there = this.items.get(event.seq);
    if (there !== undefined) {
      const isOwn = parseEvent(there).nonce === event.nonce;
      this.kernel.note(isOwn ? 'write met itself' : 'write lost a race', `#${event.seq} ${event.type}`);
      return isOwn;
    }
    const text = JSON.stringify(event);
    const stored = parseEvent(text);
    this.items.set(event.seq, text);
    // Such a write is in nobody's history, but what its writer does next is judged.
    if (event.seq < this.deletedAt) this.kernel.note('write landed behind a deletion');
    else this.written.push({ event: stored, time: this.kernel.now });
    if (event.type === 'session_deleted') this.deletedAt = Math.max(this.deletedAt, event.seq);
    this.kernel.log(summary(stored));
    this.onInsert(stored);
    return true;
  }

  readonly journal: Journal = {
    read: (_, from, limit) =>
      this.kernel.call('journal read', () => {
        const seqs = this.seqs().filter((seq) => seq >= from);
        const page = seqs.slice(0, this.kernel.chance(0.05) ? 1 + this.kernel.below(Math.min(limit, 4)) : limit);
        return { events: page.map((seq) => parseEvent(this.items.get(seq)!)), more: page.length < seqs.length };
      }),
    append: (_, event) => this.kernel.call('journal write', () => this.put(event)),
    // Holds are in real time, so the caller hangs up instead.
    awaitChange: async () => this.connections.get(this.kernel.current!)!.abort(),
    // In batches, as DynamoDB deletes.
    removeBefore: async (_, end) => {
      const seqs = await this.kernel.call('journal read', () => this.seqs().filter((seq) => seq < end));
      while (seqs.length > 0) {
        const batch = seqs.splice(0, 8);
        await this.kernel.call('journal delete', () => {
          for (const seq of batch) this.items.delete(seq);
          this.kernel.log(`deleted #${batch.join(' #')}`);
        });
      }
    },
  };

  readonly records: Records = {
    put: (name, key, value) =>
      this.kernel.call('record write', () => {
        this.collections.set(name, (this.collections.get(name) ?? new Map()).set(key, value));
      }),
    list: (name, { after = '', limit } = {}) =>
      this.kernel.call('record read', () =>
        [...(this.collections.get(name) ?? [])]
          .map(([key, value]) => ({ key, value }))
          .filter(({ key }) => key > after)
          .sort((a, b) => (a.key < b.key ? -1 : 1))
          .slice(0, limit),
      ),
    remove: (name, key) => this.kernel.call('record delete', () => void this.collections.get(name)?.delete(key)),
  };

  /** No simulated tool saves a file, so only a deletion comes here. */
  readonly blobs = { removeFolder: () => this.kernel.call('blob delete', () => {}) } as unknown as Blobs;
}
