const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const CLEAR_LINE = '\r\u001b[K';

/** Shows on a terminal's standard error that we are waiting. Stop it before printing. */
export class Spinner {
  private timer?: NodeJS.Timeout;

  start(label: string): void {
    this.stop();
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
    let frame = 0;
    // The cursor goes back, so that a tool's own output overwrites the spinner.
    const draw = (): boolean => process.stderr.write(`${CLEAR_LINE}${FRAMES[frame++ % FRAMES.length]} ${label}\r`);
    this.timer = setInterval(draw, FRAME_MS).unref();
  }

  stop(): void {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    process.stderr.write(CLEAR_LINE);
  }
}
