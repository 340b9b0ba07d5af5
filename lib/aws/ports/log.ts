import { type LogEntry, logIdPrefix } from '../../core/approval/log-rows.js';
import type { Clock } from '../../core/base/clock.js';
import { sha256 } from '../../core/base/hash.js';
import { SESSION_ID } from '../../core/base/ids.js';
import type { LogRow } from '../../core/wire/types.js';
import type { LogFilter, LogStore } from '../../workflow/ports.js';
import { partitionKey, TTL_ATTRIBUTE } from '../layout.js';
import { type Item, type Table, textOf } from './table.js';

/*
 * This is a stored format. Every sort key is a row's id, except in the list of days.
 *
 *   log/rows/DAY/SHARD   the rows, spread over shards so that a busy day is not one hot partition
 *   log/days             the days that have rows, so that a read passes over the others
 *   log/session/ID       an empty item that points to each row of a session
 *   log/unknown          the same for each row whose outcome is unknown
 */

const SHARDS = 8;
const DAYS = partitionKey('log', 'days');
const UNKNOWN = partitionKey('log', 'unknown');
const DAY_MS = 86_400_000;

/** One `list` stops at the end of the batch with which it reaches either of these. */
const MOST_ROWS_EXAMINED = 2_000;
const MOST_BATCHES = 32;

const MOST_ROWS_PER_QUERY = 125;

/** Rows in the order of their ids. No row up to the id `through` is still to come. */
interface Batch {
  readonly rows: readonly LogRow[];
  readonly through: string;
}

function timeOf(id: string): number {
  return Number(id.slice(0, logIdPrefix(0).length));
}

/** A day is named by the id prefix of its first millisecond, in UTC. */
function dayOf(id: string): string {
  return logIdPrefix(Math.floor(timeOf(id) / DAY_MS) * DAY_MS);
}

function shardKey(day: string, shard: number): string {
  return partitionKey('log', `rows/${day}/${shard}`);
}

function rowPartition(id: string): string {
  return shardKey(dayOf(id), Number.parseInt(sha256(id).slice(0, 2), 16) % SHARDS);
}

function sessionPartition(sessionId: string): string {
  return partitionKey('log', `session/${sessionId}`);
}

function entryIn(item: Item): LogEntry {
  return JSON.parse(textOf(item, 'entry'));
}

function matches(row: LogRow, { tool, status, decided_by, session_id, unresolved }: LogFilter): boolean {
  return (
    (tool === undefined || row.name === tool) &&
    (status === undefined || row.status === status) &&
    (session_id === undefined || row.session_id === session_id) &&
    (decided_by === undefined || row.decided_by.some((person) => person.toLowerCase() === decided_by.toLowerCase())) &&
    (!unresolved || (row.status === 'unknown' && !row.resolution))
  );
}

export class DynamoLog implements LogStore {
  /** The day that this process last put in the list of days. */
  private listedDay?: string;

  constructor(
    private readonly table: Table,
    private readonly clock: Clock,
    private readonly keepDays = Number.POSITIVE_INFINITY,
  ) {}

  /** Rows whose ids are below this have outlived `keepDays`. DynamoDB's TTL can take days to remove them. */
  private get firstKeptId(): string {
    return logIdPrefix(Math.ceil(this.clock.now() - this.keepDays * DAY_MS));
  }

  async get(id: string): Promise<LogEntry | undefined> {
    const item = id < this.firstKeptId ? undefined : await this.table.get(rowPartition(id), id);
    return item && entryIn(item);
  }

  async put(entry: LogEntry): Promise<void> {
    const { id, session_id, status } = entry.row;
    if (id < this.firstKeptId) return;
    const expiresAt = Math.ceil((timeOf(id) + this.keepDays * DAY_MS) / 1000);
    const ttl: Item = Number.isFinite(expiresAt) ? { [TTL_ATTRIBUTE]: { N: String(expiresAt) } } : {};
    const day = dayOf(id);
    // What leads to the row is written first, because a retry that finds the row stored writes nothing more.
    await Promise.all([
      day !== this.listedDay && this.table.put(DAYS, day, {}),
      this.table.put(sessionPartition(session_id), id, ttl),
      status === 'unknown' && this.table.put(UNKNOWN, id, ttl),
    ]);
    this.listedDay = day;
    await this.table.putIfNewer(rowPartition(id), id, entry.version, { entry: { S: JSON.stringify(entry) }, ...ttl });
  }

  async list(filter: LogFilter, after: string | undefined, limit: number): Promise<{ rows: LogRow[]; next?: string }> {
    const from = [logIdPrefix(filter.since ?? 0), this.firstKeptId, after ?? ''].sort().at(-1) ?? '';
    const isInRange = (id: string): boolean => filter.until === undefined || id < logIdPrefix(filter.until);
    const rows: LogRow[] = [];
    let examined = 0;
    let batches = 0;
    for await (const batch of this.batchesFor(filter, from, limit)) {
      rows.push(...batch.rows.filter((row) => isInRange(row.id) && matches(row, filter)));
      if (rows.length > limit) return { rows: rows.slice(0, limit), next: rows[limit - 1]?.id };
      if (!isInRange(batch.through)) break;
      examined += batch.rows.length;
      if (examined >= MOST_ROWS_EXAMINED || ++batches >= MOST_BATCHES) return { rows, next: batch.through };
    }
    return { rows };
  }

  /** The rows after the id `from`, out of the smallest partitions that hold all that the filter can match. */
  private async *batchesFor(filter: LogFilter, from: string, limit: number): AsyncGenerator<Batch> {
    const { session_id, status, unresolved, tool, decided_by } = filter;
    const isSelective = [status, tool, decided_by].some((value) => value !== undefined);
    const sizeFor = (wanted: number): number => Math.min(isSelective ? Infinity : wanted + 1, MOST_ROWS_PER_QUERY);
    if (session_id !== undefined) {
      if (SESSION_ID.test(session_id)) yield* this.pointedTo(sessionPartition(session_id), from, sizeFor(limit));
    } else if (unresolved || status === 'unknown') {
      yield* this.pointedTo(UNKNOWN, from, MOST_ROWS_PER_QUERY);
    } else {
      // Twice a shard's even share, so that one batch usually fills the page.
      const size = sizeFor(Math.ceil((2 * limit) / SHARDS));
      // Each day gives at least one batch, so `list` stops with a cursor before it could need a further day.
      const days = await this.table.page({ pk: DAYS, sk: ['>=', dayOf(from)] }, MOST_BATCHES);
      for (const item of days.items) yield* this.rowsOfDay(textOf(item, 'sk'), from, size);
    }
  }

  private async *pointedTo(pk: string, from: string, size: number): AsyncGenerator<Batch> {
    for (let through = from, more = true; more; ) {
      const { items, next } = await this.table.page({ pk, sk: ['>', through] }, size);
      const ids = items.map((item) => textOf(item, 'sk'));
      const entries = await Promise.all(ids.map((id) => this.get(id)));
      through = ids.at(-1) ?? through;
      more = next !== undefined;
      yield { rows: entries.flatMap((entry) => entry?.row ?? []), through };
    }
  }

  private async *rowsOfDay(day: string, from: string, size: number): AsyncGenerator<Batch> {
    const endOfDay = logIdPrefix(timeOf(day) + DAY_MS);
    for (let through = from; through < endOfDay; ) {
      const sk = ['>', through] as const;
      const pages = await Promise.all(
        Array.from({ length: SHARDS }, (_, shard) => this.table.page({ pk: shardKey(day, shard), sk }, size)),
      );
      // Past the first place where a shard's page was cut short, that shard's rows are still unread.
      through = pages.flatMap(({ next }) => (next ? textOf(next, 'sk') : [])).sort()[0] ?? endOfDay;
      const rows = pages.flatMap(({ items }) => items.map((item) => entryIn(item).row));
      yield { rows: rows.filter(({ id }) => id <= through).sort((a, b) => (a.id < b.id ? -1 : 1)), through };
    }
  }
}
