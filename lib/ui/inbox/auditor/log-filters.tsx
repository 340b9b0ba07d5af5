/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { isoTime } from '../../../core/base/ids.js';
import type { LogRow } from '../../../core/wire/types.js';
import type { StatusLabel } from '../../components/call-status.js';
import { Choice, TextFilter } from '../parts.js';
import { withQuery } from '../paths.js';

const DAY_MS = 86_400_000;

/** The log's filters as they stand in an address. `from` and `to` are days in UTC, and both are included. */
export type LogQuery = {
  readonly from?: string;
  readonly to?: string;
  readonly tool?: string;
  readonly status?: LogRow['status'];
  readonly decided_by?: string;
  readonly session_id?: string;
};

export const STATUSES: Record<LogRow['status'], StatusLabel> = {
  pending: { tone: 'open', title: 'Pending' },
  running: { tone: 'open', title: 'Running' },
  ok: { tone: 'good', title: 'Succeeded' },
  error: { tone: 'bad', title: 'Failed' },
  denied: { tone: 'bad', title: 'Denied' },
  expired: { tone: 'quiet', title: 'Expired' },
  skipped: { tone: 'quiet', title: 'Skipped' },
  unknown: { tone: 'warn', title: 'Outcome unknown' },
  unreported: { tone: 'quiet', title: 'Not reported' },
};

/** The first day of a range of `days` that ends today. */
export function firstOfLast(days: number, now: number): string {
  return isoTime(now - (days - 1) * DAY_MS).slice(0, 10);
}

interface LogFiltersProps {
  readonly path: string;
  readonly query: LogQuery;
  readonly now: number;
  /** Charts count every status, and filter by tool alone. */
  readonly isBrief?: boolean;
}

export function LogFilters({ path, query, now, isBrief }: LogFiltersProps): VNode {
  const statuses = Object.entries(STATUSES).map(([status, { title }]) => [status, title] as const);
  return (
    <search>
      <p class="chips">
        {[1, 7, 30, 90, 365].map((days) => {
          const from = firstOfLast(days, now);
          return (
            <a
              href={withQuery(path, { ...query, from, to: undefined })}
              aria-current={query.from === from && !query.to ? 'true' : undefined}
            >
              {{ 1: 'Today', 365: '1 year' }[days] ?? `${days} days`}
            </a>
          );
        })}
      </p>
      <form method="get" action={path} class="filters">
        <TextFilter name="from" label="From (UTC)" value={query.from} isDate />
        <TextFilter name="to" label="To (UTC)" value={query.to} isDate />
        <TextFilter name="tool" label="Tool" value={query.tool} />
        {!isBrief && (
          <>
            <Choice name="status" label="Status" any="Any" value={query.status} options={statuses} />
            <TextFilter name="decided_by" label="Decided by" value={query.decided_by} />
            <TextFilter name="session_id" label="Session" value={query.session_id} />
          </>
        )}
        <button type="submit">Apply</button>
      </form>
    </search>
  );
}
