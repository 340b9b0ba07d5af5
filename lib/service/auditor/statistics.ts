import Big from 'big.js';
import type { Viewer } from '../../core/approval/access.js';
import type { BudgetFigures, Figures, OutcomeCounts, Statistics } from '../../core/approval/inbox-views.js';
import { parseLogId } from '../../core/approval/log-rows.js';
import { InvalidInputError } from '../../core/base/errors.js';
import { isoTime } from '../../core/base/ids.js';
import type { LogRow } from '../../core/wire/types.js';
import type { LogFilter } from '../../workflow/ports.js';
import type { ApiServices } from '../../workflow/services.js';
import { readStories } from '../../workflow/store/call-stories.js';
import { storyIn } from '../log.js';
import { scanLog } from './log-range.js';

const UNIT_MS = { hour: 3_600_000, day: 86_400_000, week: 7 * 86_400_000 };
const MOST_PERIODS = { hour: 48, day: 92, week: 262 };
/** Weeks start on a Monday, as 5 January 1970 was. */
const FIRST_MONDAY = 4 * UNIT_MS.day;
const MOST_ROWS = 50_000;

function outcomeOf({ decision, gate, status }: LogRow): keyof OutcomeCounts {
  if (decision) return decision;
  if (status === 'denied' || status === 'expired') return status;
  return status === 'pending' || status === 'skipped' || gate === undefined ? 'open' : 'unasked';
}

class Tally {
  private readonly calls: OutcomeCounts = { unasked: 0, approved: 0, denied: 0, expired: 0, open: 0 };
  private readonly waits: number[] = [];
  private asked = 0;

  add(row: LogRow): void {
    this.calls[outcomeOf(row)] += 1;
    if (row.decision) this.asked += 1;
    if (row.decided_at) this.waits.push(Math.max(0, Date.parse(row.decided_at) - Date.parse(row.at)) / 1000);
  }

  figures(): Figures {
    const waits = this.waits.toSorted((a, b) => a - b);
    const percentile = (share: number): number | undefined => waits[Math.ceil(share * waits.length) - 1];
    const approvalRate = this.asked > 0 ? this.calls.approved / this.asked : undefined;
    return { calls: this.calls, approvalRate, medianWait: percentile(0.5), slowWait: percentile(0.9) };
  }
}

interface BudgetTally {
  readonly amounts: Big[];
  readonly keys: Set<string>;
  hidden: number;
  latest: LogRow;
}

/** A budget's limit is not in the log, so it is read from the journal of its latest call. */
async function budgetFigures(services: ApiServices, name: string, tally: BudgetTally): Promise<BudgetFigures> {
  const { amounts, keys, hidden, latest } = tally;
  const position = parseLogId(latest.id);
  const journal = position && (await readStories(services.journals, position, latest.journal_seq));
  const reservations = journal && storyIn(journal.state, latest.id)?.started?.reservations;
  return {
    name,
    amounts: amounts.map((amount) => amount.toNumber()),
    total: amounts.reduce((sum, amount) => sum.plus(amount)).toNumber(),
    keys: keys.size,
    hidden,
    limit: reservations?.find(({ budget }) => budget === name),
  };
}

/** The smallest periods, in UTC, of which a chart can show enough to cover the range. */
function periodsOf(since: number, until: number): Pick<Statistics, 'unit' | 'starts'> {
  for (const unit of ['hour', 'day', 'week'] as const) {
    const size = UNIT_MS[unit];
    const first = Math.floor((since - FIRST_MONDAY) / size) * size + FIRST_MONDAY;
    const length = Math.max(1, Math.ceil((until - first) / size));
    if (length <= MOST_PERIODS[unit])
      return { unit, starts: Array.from({ length }, (_, index) => first + index * size) };
  }
  throw new InvalidInputError('The range is longer than five years, which a chart cannot show; choose a shorter one');
}

/** Counts the log's rows by when their calls were proposed. */
export async function readStatistics(
  services: ApiServices,
  viewer: Viewer,
  filter: LogFilter & { readonly since: number; readonly until: number },
): Promise<Statistics> {
  const { unit, starts } = periodsOf(filter.since, filter.until);
  const overall = new Tally();
  const periods = starts.map(() => new Tally());
  const budgets = new Map<string, BudgetTally>();
  let rows = 0;
  const next = await scanLog(services, viewer, filter, undefined, (row) => {
    if (++rows > MOST_ROWS) return false;
    const index = Math.floor((Date.parse(row.at) - (starts[0] ?? 0)) / UNIT_MS[unit]);
    overall.add(row);
    periods[index]?.add(row);
    const hadNoEffect = row.status === 'error' || row.resolution?.took_effect === false;
    for (const { name, key, amount } of hadNoEffect ? [] : (row.budgets ?? [])) {
      const tally = budgets.get(name) ?? {
        amounts: starts.map(() => new Big(0)),
        keys: new Set(),
        hidden: 0,
        latest: row,
      };
      budgets.set(name, Object.assign(tally, { latest: row }));
      tally.keys.add(key);
      if (amount === undefined) tally.hidden += 1;
      else tally.amounts[index] = new Big(amount).plus(tally.amounts[index] ?? 0);
    }
    return true;
  });
  return {
    unit,
    starts,
    periods: periods.map((tally) => tally.figures()),
    overall: overall.figures(),
    budgets: await Promise.all([...budgets].map(([name, tally]) => budgetFigures(services, name, tally))),
    // A cursor starts with its time.
    readUntil: next && isoTime(Number.parseInt(next, 10)),
  };
}
