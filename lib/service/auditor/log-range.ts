import type { Viewer } from '../../core/approval/access.js';
import { LOG_CSV } from '../../core/approval/log-csv.js';
import { LIMITS } from '../../core/base/limits.js';
import type { LogRow } from '../../core/wire/types.js';
import type { LogFilter } from '../../workflow/ports.js';
import type { ApiServices } from '../../workflow/services.js';
import { checkLogCursor, logFor } from '../log.js';

/** Well within the 29 seconds that the Api function has. */
const READING_MS = 12_000;
const ROWS_PER_READ = 500;

/**
 * Hands `take` the matching rows after the id `after`, oldest first, until it refuses one or time runs out. Returns
 * where to go on, or `undefined` if nothing is left.
 */
export async function scanLog(
  services: ApiServices,
  viewer: Viewer,
  filter: LogFilter,
  after: string | undefined,
  take: (row: LogRow) => boolean,
  rowsPerRead = ROWS_PER_READ,
): Promise<string | undefined> {
  const store = logFor(services, viewer);
  checkLogCursor(after);
  const until = performance.now() + READING_MS;
  for (let cursor = after; ; ) {
    const { rows, next } = await store.list(filter, cursor, rowsPerRead);
    for (const row of rows) {
      if (!take(row)) return cursor;
      cursor = row.id;
    }
    if (next === undefined || performance.now() > until) return next;
    cursor = next;
  }
}

/** A full page, where the store may answer a rare filter with short ones. */
export async function readLogPage(
  services: ApiServices,
  viewer: Viewer,
  filter: LogFilter,
  after: string | undefined,
  size: number,
): Promise<{ rows: LogRow[]; next?: string }> {
  const rows: LogRow[] = [];
  const next = await scanLog(
    services,
    viewer,
    filter,
    after,
    (row) => rows.length < size && rows.push(row) > 0,
    size + 1,
  );
  return { rows, next };
}

export interface LogExport {
  readonly csv: string;
  readonly rows: number;
  /** Set if the rows did not all fit one reply: the id up to which `csv` is complete. */
  readonly through?: string;
}

/** The rows after the id `after`, and up to the id `through`, as far as they fit one reply. */
export async function exportLog(
  services: ApiServices,
  viewer: Viewer,
  filter: LogFilter,
  { after, through }: { readonly after?: string; readonly through?: string },
): Promise<LogExport> {
  checkLogCursor(through);
  const lines: string[] = [];
  let bytes = Buffer.byteLength(LOG_CSV.header);
  let isPastEnd = false;
  const next = await scanLog(services, viewer, filter, after, (row) => {
    isPastEnd = through !== undefined && row.id > through;
    const line = LOG_CSV.line(row);
    bytes += Buffer.byteLength(line);
    // A part is chosen a little smaller than a reply, since its rows can grow before it is fetched.
    const room = LIMITS.directTransferBytes * (through === undefined ? 0.95 : 1);
    return !isPastEnd && bytes <= room && lines.push(line) > 0;
  });
  const isWhole = next === undefined || isPastEnd || (through !== undefined && next >= through);
  return { csv: LOG_CSV.header + lines.join(''), rows: lines.length, through: isWhole ? undefined : next };
}
