import { CountersignError, messageOf } from '../../core/base/errors.js';

/** A write that nobody waits for, such as a tool's result while the model thinks, is flushed after this long. */
const UNASKED_MS = 10;

/** The writes that one flush covers. */
class Batch {
  readonly actions: (() => void)[] = [];
  isAwaited = false;
  settle!: () => void;
  readonly settled = new Promise<void>((resolve) => {
    this.settle = resolve;
  });
}

/** Lets writes share flushes. One flush runs at a time, and covers all that was written before it began. */
export class Flusher {
  /** Written since the last flush began. */
  private waiting?: Batch;
  private running?: Batch;
  private timer?: NodeJS.Timeout;
  private failure?: CountersignError;

  /** While `isCrowded`, more writes are about to come, so even a flush that is waited for is left to its timer. */
  constructor(
    private readonly flush: () => Promise<void>,
    private readonly isCrowded: () => boolean,
  ) {}

  /** The system may drop what it failed to write, and report the next flush as a success. So a failure is final. */
  checkSound(): void {
    if (this.failure) throw this.failure;
  }

  get hasWork(): boolean {
    return (this.waiting ?? this.running) !== undefined;
  }

  noteWrite(): void {
    if (this.waiting) return;
    this.waiting = new Batch();
    this.timer = setTimeout(() => this.hurry(), UNASKED_MS);
  }

  /** Resolves once all that was written before this call is on disk. */
  async flushed(): Promise<void> {
    const batch = this.waiting ?? this.running;
    if (!this.isCrowded()) this.hurry();
    if (batch) await batch.settled;
    this.checkSound();
  }

  /** Calls `action`, which must not throw, when `flushed` would resolve. It asks for no flush of its own. */
  afterFlush(action: () => void): void {
    const batch = this.waiting ?? this.running;
    if (batch) batch.actions.push(action);
    else if (!this.failure) action();
  }

  private hurry(): void {
    if (!this.waiting) return;
    this.waiting.isAwaited = true;
    if (!this.running) void this.run();
  }

  private async run(): Promise<void> {
    while (this.waiting?.isAwaited) {
      const batch = this.waiting;
      this.waiting = undefined;
      this.running = batch;
      clearTimeout(this.timer);
      await this.flush().catch((cause) => {
        const message = `The database could not be flushed (${messageOf(cause)}); check the disk, and start again`;
        this.failure ??= new CountersignError('flush_failed', message, { cause });
      });
      this.running = undefined;
      batch.settle();
      if (!this.failure) for (const action of batch.actions) action();
    }
  }
}
