import type { LogRow } from '../core/wire/types.js';
import { printAside } from './output.js';

const QUIET_ROWS = 1_000;
const REPORT_EVERY_MS = 2_000;

/** Tells standard error how far a long reading of the log has come. A short one prints nothing. */
export class Progress {
  rows = 0;
  private reportedAt?: number;

  constructor(private readonly verb: string) {}

  count(row: LogRow, mayReport = true): void {
    if (++this.rows <= QUIET_ROWS || !mayReport) return;
    if (this.reportedAt !== undefined && performance.now() - this.reportedAt < REPORT_EVERY_MS) return;
    this.reportedAt = performance.now();
    printAside(`${this.verb} ${this.rows} rows, up to ${row.at}`);
  }

  finish(): void {
    if (this.reportedAt !== undefined) printAside(`${this.verb} all ${this.rows} rows.`);
  }
}
