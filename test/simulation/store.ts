import { ConditionalCheckFailedException, type PutItemCommand } from '@aws-sdk/client-dynamodb';
import { DynamoJournal } from '../../lib/aws/ports/journal.js';
import { Table } from '../../lib/aws/ports/table.js';
import { parseEvent } from '../../lib/core/journal/chain.js';
import type { JournalEvent } from '../../lib/core/journal/events.js';
import type { Blobs, JournalStore, Records } from '../../lib/workflow/ports.js';
import type { Kernel, Task } from './kernel.js';

function summary(event: JournalEvent): string {
  const { v, seq, at, nonce, prev, hash, type, usage, requester, run_started_at, idempotency, ...rest } = event as any;
  return `#${seq} ${type} ${JSON.stringify(rest)}`;
}

/**
 * One session's journal, and the records, in memory. It promises no more than the ports' contracts do. Events are
 * written by the product's DynamoDB adapter, so it is the product that has to make each write conditional.
 */
export class Store {
  /** Every write that the journal accepted, deleted ones too. */
  readonly written: { event: JournalEvent; time: number; task: Task }[] = [];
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

  /** DynamoDB's `PutItem`. Answers with the error if the condition fails. */
  private put({ Item, ConditionExpression, ReturnValuesOnConditionCheckFailure }: PutItemCommand['input']) {
    const text = Item!.event!.S!;
    const event = parseEvent(text);
    const there = this.items.get(event.seq);
    if (there !== undefined && ConditionExpression === 'attribute_not_exists(pk)') {
      const { nonce } = parseEvent(there);
      this.kernel.note(nonce === event.nonce ? 'write met itself' : 'write lost a race', `#${event.seq} ${event.type}`);
      const old = ReturnValuesOnConditionCheckFailure === 'ALL_OLD' ? { nonce: { S: nonce } } : undefined;
      return new ConditionalCheckFailedException({ message: 'The condition failed', $metadata: {}, Item: old });
    }
    this.items.set(event.seq, text);
    // Such a write is in nobody's history, but what its writer does next is judged.
    if (event.seq < this.deletedAt) this.kernel.note('write landed behind a deletion');
    else this.written.push({ event, time: this.kernel.now, task: this.kernel.current! });
    if (event.type === 'session_deleted') this.deletedAt = Math.max(this.deletedAt, event.seq);
    this.kernel.log(summary(event));
    this.onInsert(event);
    return undefined;
  }

  private readonly client = {
    send: async ({ input }: PutItemCommand) => {
      const refusal = await this.kernel.call('journal write', () => this.put(input));
      if (refusal) throw refusal;
    },
  };

  private readonly writer = new DynamoJournal(new Table('table', this.client as never), () => {
    throw new Error('No simulated event is large enough to go to the bucket');
  });

  readonly journal: JournalStore = {
    read: (_, from, limit) =>
      this.kernel.call('journal read', () => {
        const seqs = this.seqs().filter((seq) => seq >= from);
        const page = seqs.slice(0, this.kernel.chance(0.05) ? 1 + this.kernel.below(Math.min(limit, 4)) : limit);
        return { events: page.map((seq) => parseEvent(this.items.get(seq)!)), more: page.length < seqs.length };
      }),
    append: (sessionId, event) => this.writer.append(sessionId, event),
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
