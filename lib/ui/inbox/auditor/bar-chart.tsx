/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';

/* Widths are in percent and heights in pixels, with no viewBox, so a chart fills any screen and its text keeps its size. */

const TOP = 18;
const BOTTOM = 178;
const HEIGHT = 200;

export interface Series {
  readonly name: string;
  /** The class that gives its colour. */
  readonly tone: string;
  /** One for each period. `undefined` where there is nothing to measure. */
  readonly values: readonly (number | undefined)[];
}

export interface BarChartProps {
  readonly id: string;
  readonly title: ComponentChildren;
  /** What the chart says, in a sentence. */
  readonly summary: string;
  readonly periods: readonly string[];
  /** They are stacked. */
  readonly series: readonly Series[];
  /** Further columns of the table. */
  readonly tableOnly?: readonly Omit<Series, 'tone'>[];
  readonly format: (value: number) => string;
  /** The axis ends at a round multiple of this. */
  readonly unit?: number;
  /** The end of the axis, for a share. A share of zero gets a sliver, to tell it from a period with no calls. */
  readonly max?: number;
  readonly limit?: number;
}

/** A round number that is not below `value`, and whose half is whole. */
function axisEnd(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  const steps = power > 1 ? [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10] : [2, 4, 6, 8, 10];
  return power * (steps.find((step) => step * power >= value) ?? 10);
}

function Plot({ summary, periods, series, format, unit = 1, max, limit }: BarChartProps): VNode {
  const totalAt = (index: number, through = series.length): number =>
    series.slice(0, through).reduce((sum, { values }) => sum + (values[index] ?? 0), 0);
  const end = max ?? unit * axisEnd(Math.max(limit ?? 0, ...periods.map((_, index) => totalAt(index))) / unit);
  const y = (value: number): number => Number((BOTTOM - ((BOTTOM - TOP) * value) / end).toFixed(1));
  const x = (place: number): string => `${((100 * place) / periods.length).toFixed(2)}%`;
  const middle = Math.floor(periods.length / 2);
  return (
    <svg class="plot" width="100%" height={HEIGHT} role="img" aria-label={summary}>
      {[0, end / 2, end].map((value) => (
        <g>
          <line class="rule" x1="0" x2="100%" y1={y(value)} y2={y(value)} />
          <text x="-8" y={y(value) + 4} text-anchor="end">
            {format(value)}
          </text>
        </g>
      ))}
      {series.map(({ name, tone, values }, level) => (
        <g class={tone}>
          {values.map((value, index) =>
            value || (value === 0 && max) ? (
              <rect
                x={x(index + 0.12)}
                width={x(0.76)}
                y={y(totalAt(index, level + 1))}
                height={Math.max(2, BOTTOM - y(value)).toFixed(1)}
              >
                <title>{`${periods[index]}, ${name}: ${format(value)}`}</title>
              </rect>
            ) : null,
          )}
        </g>
      ))}
      {limit !== undefined && <line class="limit" x1="0" x2="100%" y1={y(limit)} y2={y(limit)} />}
      <text x="0" y={HEIGHT - 4}>
        {periods[0]}
      </text>
      {periods.length > 4 && (
        <text x={x(middle + 0.5)} y={HEIGHT - 4} text-anchor="middle">
          {periods[middle]}
        </text>
      )}
      {periods.length > 1 && (
        <text x="100%" y={HEIGHT - 4} text-anchor="end">
          {periods.at(-1)}
        </text>
      )}
    </svg>
  );
}

/** A chart, with its numbers in a table. */
export function BarChart(props: BarChartProps): VNode {
  const { id, title, summary, periods, series, tableOnly = [], format } = props;
  const columns = [...series, ...tableOnly];
  return (
    <section class="card chart" aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      <p class="meta">{summary}</p>
      <Plot {...props} />
      {series.length > 1 && (
        <ul class="legend">
          {series.map(({ name, tone }) => (
            <li class={tone}>{name}</li>
          ))}
        </ul>
      )}
      <details>
        <summary>Show as a table</summary>
        <table class="numbers" aria-labelledby={id}>
          <thead>
            <tr>
              <th scope="col">From (UTC)</th>
              {columns.map(({ name }) => (
                <th scope="col">{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {periods.map((period, index) => (
              <tr>
                <th scope="row">{period}</th>
                {columns.map(({ values: { [index]: value } }) => (
                  <td>{value === undefined ? 'none' : format(value)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </section>
  );
}
