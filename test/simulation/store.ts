import { ConditionalCheckFailedException, type PutItemCommand } from '@aws-sdk/client-dynamodb';
import { partitionKey } from '../../lib/aws/layout.js';
import { DynamoJournal } from '../../lib/aws/ports/journal.js';
import { Table } from '../../lib/aws/ports/table.js';
import type { BudgetEntry } from '../../lib/core/journal/budget-total.js';
import { parseEvent } from '../../lib/core/journal/chain.js';
import type { JournalEvent } from '../../lib/core/journal/events.js';
import type { Blobs, JournalStore, Records } from '../../lib/workflow/ports.js';
import type { Kernel, Task } from './kernel.js';

type Item = NonNullable<PutItemCommand['input']['Item']>;

function summary(event: JournalEvent): string {
  const { v, seq, at, nonce, prev, hash, type, usage, requester, run_started_at, idempotency, ...rest } = event as any;
  return `#${seq} ${type} ${JSON.stringify(rest)}`;
}

function isBudget(journalId: string): boolean {
  return journalId.startsWith('budget:');
}

/**
 * The journals and the records, in memory. It promises no more than the ports' contracts do. Events are
 * written by the product's DynamoDB adapter, so it is the product that has to make each write conditional.
 */
export class Store {
  /** Every write that a session's journal accepted, deleted ones too. */
  readonly written: { sessionId: string; event: JournalEvent; time: number; task: Task }[] = [];
  /** Every write that a budget's journal accepted. */
  readonly budgetWrites: { journalId: string; entry: BudgetEntry; time: number }[] = [];
  readonly collections = new Map<string, Map<string, string>>();
  readonly connections = new Map<Task, AbortController>();
  onInsert: (sessionId: string, event: JournalEvent, item: Item) => void = () => {};
  onBudgetWrite: (entry: BudgetEntry) => void = () => {};
  /** What each budget's journal holds when the schedule begins. */
  budgetHistory: readonly BudgetEntry[] = [];
  private readonly journals = new Map<string, Map<number, string>>();
  private readonly deletedAt = new Map<string, number>();

  constructor(private readonly kernel: Kernel) {}

  /** What a journal holds now, by `seq`. */
  items(journalId: string): Map<number, string> {
    if (!this.journals.has(journalId)) {
      const history = isBudget(journalId) ? this.budgetHistory : [];
      this.journals.set(journalId, new Map(history.map((entry) => [entry.seq, JSON.stringify(entry)])));
    }
    return this.journals.get(journalId)!;
  }

  seqs(journalId: string): number[] {
    return [...this.items(journalId).keys()].sort((a, b) => a - b);
  }

  /** DynamoDB's `PutItem`. Answers with the error if the condition fails. */
  private put(id: string, { Item, ConditionExpression, ReturnValuesOnConditionCheckFailure }: PutItemCommand['input']) {
    const text = Item!.event!.S!;
    const event = parseEvent(text);
    const there = this.items(id).get(event.seq);
    if (there !== undefined && ConditionExpression === 'attribute_not_exists(pk)') {
      const { nonce } = parseEvent(there);
      const outcome = nonce === event.nonce ? 'write met itself' : 'write lost a race';
      this.kernel.note(isBudget(id) ? `budget ${outcome}` : outcome, `#${event.seq} ${event.type}`);
      const old = ReturnValuesOnConditionCheckFailure === 'ALL_OLD' ? { nonce: { S: nonce } } : undefined;
      return new ConditionalCheckFailedException({ message: 'The condition failed', $metadata: {}, Item: old });
    }
    this.items(id).set(event.seq, text);
    this.kernel.log(`${id.slice(0, 11)} ${summary(event)}`);
    if (isBudget(id)) this.acceptEntry(id, event as unknown as BudgetEntry);
    else this.acceptEvent(id, event, Item!);
    return undefined;
  }

  private acceptEntry(journalId: string, entry: BudgetEntry): void {
    this.budgetWrites.push({ journalId, entry, time: this.kernel.now });
    this.onBudgetWrite(entry);
  }

  private acceptEvent(sessionId: string, event: JournalEvent, item: Item): void {
    const deletedAt = this.deletedAt.get(sessionId) ?? 0;
    // Such a write is in nobody's history, but what its writer does next is judged.
    if (event.seq < deletedAt) this.kernel.note('write landed behind a deletion');
    else this.written.push({ sessionId, event, time: this.kernel.now, task: this.kernel.current! });
    if (event.type === 'session_deleted') this.deletedAt.set(sessionId, Math.max(deletedAt, event.seq));
    this.onInsert(sessionId, event, item);
  }

  private readonly client = {
    send: async ({ input }: PutItemCommand) => {
      const id = input.Item!.pk!.S!.slice(partitionKey('journal', '').length);
      const refusal = await this.kernel.call(isBudget(id) ? 'budget write' : 'journal write', () =>
        this.put(id, input),
      );
      if (refusal) throw refusal;
    },
  };

  private readonly writer = new DynamoJournal(new Table('table', this.client as never), () => {
    throw new Error('No simulated event is large enough to go to the bucket');
  });

  readonly journal: JournalStore = {
    read: (id, from, limit) =>
      this.kernel.call(isBudget(id) ? 'budget read' : 'journal read', () => {
        const seqs = this.seqs(id).filter((seq) => seq >= from);
        const page = seqs.slice(0, this.kernel.chance(0.05) ? 1 + this.kernel.below(Math.min(limit, 4)) : limit);
        return { events: page.map((seq) => parseEvent(this.items(id).get(seq)!)), more: page.length < seqs.length };
      }),
    lastSeq: (id) => this.kernel.call(isBudget(id) ? 'budget read' : 'journal read', () => this.seqs(id).at(-1) ?? 0),
    append: (sessionId, event) => this.writer.append(sessionId, event),
    // Holds are in real time, so the caller hangs up instead.
    awaitChange: async () => this.connections.get(this.kernel.current!)!.abort(),
    // In batches, as DynamoDB deletes.
    removeBefore: async (id, end) => {
      const seqs = await this.kernel.call('journal read', () => this.seqs(id).filter((seq) => seq < end));
      while (seqs.length > 0) {
        const batch = seqs.splice(0, 8);
        await this.kernel.call('journal delete', () => {
          for (const seq of batch) this.items(id).delete(seq);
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
