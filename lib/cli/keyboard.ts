import { createInterface, type Interface } from 'node:readline';
import { visibleLine } from '../core/base/visible.js';

/** Lines from a person at a terminal, or from a pipe. */
export class Keyboard {
  readonly isTerminal: boolean;
  private readonly reader: Interface;
  private readonly lines: string[] = [];
  private ended = false;
  private wake?: () => void;

  constructor(
    private readonly output: NodeJS.WriteStream,
    private readonly signal: AbortSignal,
  ) {
    this.isTerminal = process.stdin.isTTY === true;
    const terminal = this.isTerminal && output.isTTY === true;
    this.reader = createInterface({ input: process.stdin, output, terminal, prompt: '', crlfDelay: Infinity, signal });
    this.reader.on('line', (line) => {
      this.lines.push(line);
      this.wake?.();
    });
    this.reader.on('close', () => {
      this.ended = true;
      this.wake?.();
    });
    // In raw mode Ctrl-C is a key, not a signal.
    this.reader.on('SIGINT', () => process.emit('SIGINT'));
  }

  /** Forgets what a person typed ahead, which must not answer a question that they have not seen. */
  discardTypeAhead(): void {
    if (!this.isTerminal) return;
    this.lines.length = 0;
    if (this.ended || !this.reader.line) return;
    this.reader.write(null, { ctrl: true, name: 'e' });
    this.reader.write(null, { ctrl: true, name: 'u' });
  }

  /** The next line, trimmed, or `undefined` at the end of input. */
  async ask(question: string): Promise<string | undefined> {
    this.signal.throwIfAborted();
    if (this.ended) this.output.write(question);
    else {
      this.reader.setPrompt(question);
      this.reader.prompt(true);
    }
    const typedNow = this.isTerminal && this.lines.length === 0;
    if (this.lines.length === 0 && !this.ended) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    this.reader.setPrompt('');
    const line = this.lines.shift()?.trim();
    if (!typedNow || line === undefined) this.output.write(`${visibleLine(line ?? '')}\n`);
    this.signal.throwIfAborted();
    return line;
  }

  close(): void {
    this.reader.close();
  }
}
