/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { limitText } from '../../../core/approval/call-wording.js';
import {
  type BudgetFigures,
  OUTCOMES,
  type OutcomeCounts,
  type Statistics,
} from '../../../core/approval/inbox-views.js';
import { Name, Time } from '../../components/text.js';
import { count } from '../../components/wording.js';
import { renderInboxPage, type Visit } from '../layout.js';
import { Empty } from '../parts.js';
import { PATHS } from '../paths.js';
import { BarChart } from './bar-chart.js';
import { LogFilters, type LogQuery } from './log-filters.js';

const OUTCOME_NAMES: Record<keyof OutcomeCounts, string> = {
  unasked: 'Not asked',
  approved: 'Approved',
  denied: 'Denied',
  expired: 'Expired',
  open: 'Undecided',
};
const UNIT_SECONDS = { hour: 3_600, day: 86_400, week: 604_800 };
const TIME_UNITS = [
  [86_400, 'd'],
  [3_600, 'h'],
  [60, 'min'],
  [1, 's'],
] as const;

const amount = (value: number): string => value.toLocaleString('en-US', { maximumFractionDigits: 20 });
const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

function timeUnitOf(seconds: number): (typeof TIME_UNITS)[number] {
  return TIME_UNITS.find(([size]) => seconds >= size) ?? TIME_UNITS[3];
}

function duration(seconds: number): string {
  const [size, name] = timeUnitOf(seconds);
  return `${Number((seconds / size).toFixed(1))} ${name}`;
}

function periodNames({ starts, unit }: Statistics): string[] {
  return starts.map((start) => {
    const [, day = '', month, year, time = ''] = new Date(start).toUTCString().split(' ');
    const rest = { hour: `, ${time.slice(0, 5)}`, day: '', week: ` ${year}` }[unit];
    return `${Number(day)} ${month}${rest}`;
  });
}

function Figure({ label, value }: { readonly label: string; readonly value: string }): VNode {
  return (
    <div class="card">
      <dt>{label}</dt>
      <dd>{value}</dd>
    </div>
  );
}

function budgetSummary({ total, limit, keys, hidden }: BudgetFigures): string {
  const each = keys > 1 ? `, for each of ${count(keys, 'separate total')}` : '';
  return [
    `${amount(total)} used in this range.`,
    limit && `The limit is ${limitText({ ...limit, name: '', spent: 0, asked: 0 })}${each}.`,
    hidden > 0 &&
      `This leaves out ${count(hidden, 'call')} with sensitive arguments, whose amounts the log does not hold.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function Charts({ statistics, total }: { readonly statistics: Statistics; readonly total: number }): VNode {
  const { overall, periods, budgets, unit } = statistics;
  const { approvalRate, medianWait, slowWait } = overall;
  const names = periodNames(statistics);
  const medians = periods.map((period) => period.medianWait);
  const or = (value: number | undefined, format: (value: number) => string): string =>
    value === undefined ? 'None' : format(value);
  return (
    <>
      <dl class="figures">
        <Figure label="Calls" value={amount(total)} />
        <Figure label="Approval rate" value={or(approvalRate, percent)} />
        <Figure label="Median time to decide" value={or(medianWait, duration)} />
        <Figure label="9 in 10 decided within" value={or(slowWait, duration)} />
      </dl>
      <div class="charts">
        <BarChart
          id="volume"
          title="Volume"
          summary={`${count(total, 'call')}, by the ${unit} in which they were proposed.`}
          periods={names}
          series={OUTCOMES.map((tone) => ({
            name: OUTCOME_NAMES[tone],
            tone: `is-${tone}`,
            values: periods.map(({ calls }) => calls[tone]),
          }))}
          format={amount}
        />
        <BarChart
          id="rate"
          title="Approval rate"
          summary="The share approved, of the calls that people decided or let expire."
          periods={names}
          series={[{ name: 'Approved', tone: 'is-approved', values: periods.map((period) => period.approvalRate) }]}
          format={percent}
          max={1}
        />
        <BarChart
          id="wait"
          title="Time to decide"
          summary="The median time from a call's proposal to the vote that settled it."
          periods={names}
          series={[{ name: 'Median', tone: 'is-plain', values: medians }]}
          tableOnly={[{ name: '9 in 10 within', values: periods.map((period) => period.slowWait) }]}
          format={duration}
          unit={timeUnitOf(Math.max(...medians.map((median) => median ?? 0)))[0]}
        />
        {budgets.map((budget, index) => (
          <BarChart
            id={`budget-${index}`}
            title={
              <>
                Budget use: <Name name={budget.name} />
              </>
            }
            summary={budgetSummary(budget)}
            periods={names}
            series={[{ name: 'Used', tone: 'is-plain', values: budget.amounts }]}
            format={amount}
            limit={
              budget.keys === 1 && budget.limit?.window_seconds === UNIT_SECONDS[unit] ? budget.limit.max : undefined
            }
          />
        ))}
      </div>
      {budgets.length === 0 && <p class="note">No call in this range used a budget.</p>}
    </>
  );
}

export function renderChartsPage(visit: Visit, query: LogQuery, statistics: Statistics): string {
  const { overall, readUntil } = statistics;
  const total = Object.values(overall.calls).reduce((sum, calls) => sum + calls);
  return renderInboxPage(
    visit,
    { title: 'Charts', tab: 'charts' },
    <>
      <h1>Charts</h1>
      <p class="lead">From the log, by {statistics.unit} in UTC</p>
      <LogFilters path={PATHS.charts} query={query} now={visit.now} isBrief />
      {readUntil && (
        <p class="callout warn" role="status">
          <b>This range was too large to read whole.</b> The figures cover only the calls up to <Time iso={readUntil} />
          . Choose a shorter range to see the rest.
        </p>
      )}
      {total > 0 ? (
        <Charts statistics={statistics} total={total} />
      ) : (
        <Empty title="No calls to count">Try another range or tool.</Empty>
      )}
    </>,
  );
}
