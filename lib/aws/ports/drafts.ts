import { setTimeout as sleep } from 'node:timers/promises';
import { type Position, positionOf, randomId } from '../../core/base/ids.js';
import { jsonBytes } from '../../core/base/json.js';
import { LIMITS } from '../../core/base/limits.js';
import type { DraftPiece, DraftReader, DraftWriter, RunWatch, Telemetry } from '../../workflow/ports.js';
import { partitionKey, sortable, TTL_ATTRIBUTE } from '../layout.js';
import { type Item, type Table, textOf } from './table.js';

/*
 * A session's drafts are one partition, sorted by `RUN/STEP/ATTEMPT/OFFSET`. A row holds an attempt's text from that
 * offset on. The last row is written again as the text grows, until it is as large as one write unit allows. So a
 * batch costs one unit, and a reply leaves only a few rows to remove.
 */

/** A piece waits at most for the next write and then for the next read. Both are paid for, so this sets the cost too. */
const WRITE_EVERY_MS = 125;
const READ_EVERY_MS = 50;
/** After a read that brought text, no more comes until the next write. A little less keeps a follower close behind it. */
const READ_AFTER_TEXT_MS = WRITE_EVERY_MS - 10;

/** How often a follower reads the journal: with no reply due, before a reply's first text, and while text comes. */
const JOURNAL_EVERY_MS = { idle: 100, waiting: 250, writing: 1_000 };

/** A write unit, less the attributes' names and the TTL. */
const ROW_BYTES = 990;
/** Text that comes faster than it is written goes into larger rows. */
const LARGEST_ROW_CHARS = 16_000;
const ROWS_PER_READ = 32;

/** Only the rows of a step that was killed are left for their TTL. */
const ROW_SECONDS = 3_600;
const CLOSE_TIMEOUT_MS = 2_000;

type DraftTable = Pick<Table, 'put' | 'page' | 'removeAll'>;

function stepKey(runSeq: number, step: number): string {
  return `${sortable(runSeq)}/${sortable(step)}/`;
}

/** Removes the drafts of the runs that began before `seq`. */
export function removeDrafts(table: Pick<Table, 'removeAll'>, sessionId: string, seq: number): Promise<void> {
  return table.removeAll({ pk: partitionKey('draft', sessionId), sk: ['<', sortable(seq)] });
}

/** The draft of one reply, while the model writes it. */
class OpenDraft {
  private readonly pk: string;
  private readonly stepKey: string;
  private startedAt = 0;
  private attempt = '';
  private row = { offset: 0, text: '' };
  private unwritten = '';
  private writing: Promise<void> | undefined;
  private hasRows = false;
  private readonly stopped = new AbortController();

  constructor(
    private readonly table: DraftTable,
    private readonly onFailure: (error: unknown) => void,
    { sessionId, seq }: Position,
    step: number,
  ) {
    this.pk = partitionKey('draft', sessionId);
    this.stepKey = stepKey(seq, step);
    this.restart();
  }

  /* A model may pass these on as callbacks, so they are bound. */

  readonly restart = (): void => {
    // A later attempt sorts after the earlier ones, where their followers are reading.
    this.startedAt = Math.max(Date.now(), this.startedAt + 1);
    this.attempt = `${this.startedAt}-${randomId().slice(0, 8)}`;
    this.row = { offset: 0, text: '' };
    this.unwritten = '';
  };

  readonly write = (text: string): void => {
    const chars = this.row.offset + this.row.text.length + this.unwritten.length;
    if (this.stopped.signal.aborted || typeof text !== 'string' || text === '' || chars > LIMITS.replyBytes) return;
    this.unwritten += text;
    this.writing ??= this.writeBatches();
  };

  /** The first batch goes at once. After a failure the draft ends, since its followers could not go on past a gap. */
  private async writeBatches(): Promise<void> {
    const { signal } = this.stopped;
    try {
      while (this.unwritten !== '' && !signal.aborted) {
        await Promise.all([this.writeBatch(), pause(WRITE_EVERY_MS, signal)]);
      }
    } catch (error) {
      this.stopped.abort();
      this.unwritten = '';
      this.onFailure(error);
    }
    this.writing = undefined;
  }

  private writeBatch(): Promise<void> {
    const batch = this.unwritten.slice(0, LARGEST_ROW_CHARS);
    this.unwritten = this.unwritten.slice(batch.length);
    const keyAt = (offset: number): string => `${this.stepKey}${this.attempt}/${sortable(offset)}`;
    const { offset, text } = this.row;
    const fits = this.pk.length + keyAt(offset).length + jsonBytes(text + batch) <= ROW_BYTES;
    this.row = fits ? { offset, text: text + batch } : { offset: offset + text.length, text: batch };
    this.hasRows = true;
    return this.table.put(this.pk, keyAt(this.row.offset), {
      // As JSON, since a batch may end in the middle of a surrogate pair.
      text: { S: JSON.stringify(this.row.text) },
      [TTL_ATTRIBUTE]: { N: String(Math.ceil(Date.now() / 1000) + ROW_SECONDS) },
    });
  }

  /** Without this, a reply's last words would reach its followers only after the removal and a read of the journal. */
  private async writeLastBatch(): Promise<void> {
    await this.writing;
    if (this.unwritten === '') return;
    await this.writeBatch().catch(this.onFailure);
    await pause(READ_AFTER_TEXT_MS);
  }

  /** Removes the rows, with those of attempts that were killed. Followers take their absence as the reply's end. */
  private async removeRows(): Promise<void> {
    if (this.hasRows) await this.table.removeAll({ pk: this.pk, sk: ['<', `${this.stepKey}~`] }).catch(this.onFailure);
  }

  readonly close = async (): Promise<void> => {
    this.stopped.abort();
    const closed = new AbortController();
    const done = this.writeLastBatch().then(() => this.removeRows());
    await Promise.race([done, pause(CLOSE_TIMEOUT_MS, closed.signal)]);
    closed.abort();
  };
}

/** One follower's place in a run's drafts. */
class DraftWatch implements RunWatch {
  /** The row that was read last, and how much of its attempt's text has been handed over. */
  private place: { key: string; attempt: string; chars: number } | undefined;
  private readAt = Number.NEGATIVE_INFINITY;
  private nextReadAt = Number.NEGATIVE_INFINITY;
  private journalReadAt = performance.now();

  constructor(
    private readonly table: DraftTable,
    private readonly onFailure: (error: unknown) => void,
    private readonly run: Position,
  ) {}

  async next({ step }: { step?: number }, maxMs: number, signal?: AbortSignal): ReturnType<RunWatch['next']> {
    const dueAt = step === undefined ? this.journalReadAt + JOURNAL_EVERY_MS.idle : this.nextReadAt;
    await pause(Math.min(dueAt - performance.now(), maxMs), signal);
    this.readAt = performance.now();
    const found = step === undefined ? { pieces: [], mayHaveEvents: true } : await this.read(step);
    this.nextReadAt = this.readAt + (found.pieces.length > 0 ? READ_AFTER_TEXT_MS : READ_EVERY_MS);
    if (found.mayHaveEvents) this.journalReadAt = this.readAt;
    return found;
  }

  private async read(step: number): ReturnType<RunWatch['next']> {
    const prefix = stepKey(this.run.seq, step);
    if (!this.place?.key.startsWith(prefix)) this.place = undefined;
    const all = await this.rowsFrom(this.place?.key ?? prefix);
    const rows = all.filter((row) => textOf(row, 'sk').startsWith(prefix));
    const isOver = rows.length < all.length || (this.place !== undefined && rows.length === 0);
    const every = rows.length > 0 ? JOURNAL_EVERY_MS.writing : JOURNAL_EVERY_MS.waiting;
    return {
      pieces: rows.flatMap((row) => this.take(row)),
      mayHaveEvents: isOver || this.readAt - this.journalReadAt >= every,
    };
  }

  private async rowsFrom(key: string): Promise<Item[]> {
    try {
      const range = { pk: partitionKey('draft', this.run.sessionId), sk: ['>=', key] } as const;
      return (await this.table.page(range, ROWS_PER_READ)).items;
    } catch (error) {
      this.onFailure(error);
      return [];
    }
  }

  /** What is new in the row. Nothing is, if a row before it is missing. */
  private take(row: Item): DraftPiece[] {
    const key = textOf(row, 'sk');
    const [, , attempt = '', offset] = key.split('/');
    const chars = attempt === this.place?.attempt ? this.place.chars : 0;
    const known = chars - Number(offset);
    const text = known < 0 ? '' : (JSON.parse(textOf(row, 'text')) as string).slice(known);
    this.place = { key, attempt, chars: chars + text.length };
    return text ? [{ attempt, text }] : [];
  }

  close(): void {
    this.place = undefined;
  }
}

/** Ends early, and without an error, when `signal` aborts. */
async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  if (ms > 0) await sleep(ms, undefined, { signal }).catch(() => undefined);
}

/** Drafts as short-lived rows, which the Model function writes and the functions that stream poll. */
export class DynamoDrafts implements DraftWriter, DraftReader {
  constructor(
    private readonly table: DraftTable,
    private readonly telemetry: Pick<Telemetry, 'problem'>,
  ) {}

  open(runId: string, step: number): ReturnType<DraftWriter['open']> {
    return new OpenDraft(this.table, this.firstFailureLogger(), positionOf('run', runId), step);
  }

  watch(run: Position): RunWatch {
    return new DraftWatch(this.table, this.firstFailureLogger(), run);
  }

  private firstFailureLogger(): (error: unknown) => void {
    let isLogged = false;
    return (error) => {
      if (!isLogged) this.telemetry.problem("A reply's draft failed, so its text comes only once it is whole", error);
      isLogged = true;
    };
  }
}
