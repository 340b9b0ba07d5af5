import { SentText, textUpdates } from '../core/base/sent-text.js';
import { shownStateOf } from '../core/base/shown-state.js';
import type { CallUpdate, Run, RunUpdate, StatusUpdate } from '../core/wire/types.js';

/**
 * What one reader has seen of a run, over any number of connections. Each connection repeats all that came after
 * `cursor`, and this lets through only what is new.
 */
export class SeenUpdates {
  /** Where the next connection begins. */
  cursor: string | undefined;
  /** The run as it was last seen. */
  run: Run | undefined;
  private readonly sent = new SentText();
  /** The earliest reply that may still change. */
  private step = 0;
  /** That reply's text as this connection has brought it. Undefined if no connection has brought any. */
  private received: string | undefined;
  /** How many call updates came after `cursor`: on any connection, and on this one. */
  private calls = { seen: 0, received: 0 };

  constructor(cursor?: string) {
    this.cursor = cursor;
  }

  reconnect(): void {
    this.sent.beginAgain();
    this.received &&= '';
    this.calls.received = 0;
  }

  newIn(update: RunUpdate): RunUpdate[] {
    switch (update.type) {
      case 'text': {
        if (update.step < this.step) return [];
        const ended = this.moveTo(update.step);
        this.received = (this.received ?? '') + update.text;
        return [...ended, ...textUpdates(update.step, this.sent.add(update.text))];
      }
      case 'restart':
        if (update.step !== this.step) return [];
        this.received &&= '';
        return textUpdates(update.step, this.sent.end(''));
      case 'call':
        return this.newCall(update);
      case 'run':
        return this.newStatus(update);
      default:
        // A later server may send more kinds.
        return [];
    }
  }

  /** The replies before `step` are final. If the one that was kept is shorter than what was seen, it starts over. */
  private moveTo(step: number): RunUpdate[] {
    if (step <= this.step) return [];
    const ended = textUpdates(this.step, this.sent.end(this.received ?? ''));
    this.step = step;
    this.received = undefined;
    return ended;
  }

  private newCall(update: CallUpdate): RunUpdate[] {
    if (++this.calls.received <= this.calls.seen) return [];
    this.calls.seen++;
    return [...this.moveTo(update.step + 1), update];
  }

  private newStatus(update: StatusUpdate): RunUpdate[] {
    const isFinal = update.run.status !== 'running' && this.received !== undefined;
    const ended = isFinal ? this.moveTo(this.step + 1) : [];
    // The cursor may be before or after an unfinished reply, so the next connection would not say what became of it.
    if (this.received === undefined) {
      this.cursor = update.cursor;
      this.calls = { seen: 0, received: 0 };
    }
    const before = this.run;
    this.run = update.run;
    return before && shownStateOf(before) === shownStateOf(update.run) ? ended : [...ended, update];
  }
}
