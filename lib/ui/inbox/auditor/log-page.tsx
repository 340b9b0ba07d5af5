/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { headingOf } from '../../../core/approval/call-wording.js';
import { effectText } from '../../../core/approval/trail-entries.js';
import { isoTime } from '../../../core/base/ids.js';
import { clip } from '../../../core/base/limits.js';
import type { LogRow } from '../../../core/wire/types.js';
import { Name, Time, VisibleText } from '../../components/text.js';
import { count } from '../../components/wording.js';
import { renderInboxPage, type Visit } from '../layout.js';
import { Empty, Pager } from '../parts.js';
import { loggedCallPath, PATHS, withQuery } from '../paths.js';
import { LogFilters, type LogQuery, STATUSES } from './log-filters.js';

export function StatusBadge({ row }: { readonly row: LogRow }): VNode {
  const { tone, title } = STATUSES[row.status];
  const { resolution } = row;
  if (!resolution) return <span class={`badge ${tone}`}>{title}</span>;
  return <span class="badge quiet">Resolved: {effectText(resolution.took_effect)}</span>;
}

export function decidersText({ decided_by, gate, status }: LogRow): string {
  if (decided_by.length > 0) return decided_by.join(', ');
  if (gate === 'ask') return status === 'pending' ? 'Nobody yet' : 'Nobody';
  return gate === 'deny' || gate === 'approve' ? 'A rule' : 'Nobody was asked';
}

function Row({ row }: { readonly row: LogRow }): VNode {
  return (
    <tr>
      <th scope="row">
        <a href={loggedCallPath(row.id)}>
          <Name name={headingOf(row)} />
        </a>
        <p class="meta code">
          <VisibleText text={clip(`${row.title ? `${row.name} ` : ''}${JSON.stringify(row.args)}`, 110)} />
        </p>
      </th>
      <td data-label="Proposed">
        <Time iso={row.at} />
      </td>
      <td data-label="Requester">
        <Name name={row.requester} />
      </td>
      <td data-label="Decided by" class={row.decided_by.length > 0 ? undefined : 'soft'}>
        <Name name={decidersText(row)} />
      </td>
      <td>
        <StatusBadge row={row} />
      </td>
    </tr>
  );
}

interface LogPage {
  readonly query: LogQuery;
  readonly rows: readonly LogRow[];
  readonly cursor?: string;
  readonly next?: string;
}

export function renderLogPage(visit: Visit, { query, rows, cursor, next }: LogPage): string {
  return renderInboxPage(
    visit,
    { title: 'Log', tab: 'log' },
    <>
      <div class="row">
        <h1>Log</h1>
        <a class="button" href={withQuery(PATHS.csv, query)}>
          Export CSV
        </a>
      </div>
      <p class="lead">Every call with a gate or a budget, oldest first</p>
      <LogFilters path={PATHS.log} query={query} now={visit.now} />
      {rows.length > 0 ? (
        <table class="list log">
          <thead>
            <tr>
              {['Call', 'Proposed', 'Requester', 'Decided by', 'Status'].map((name) => (
                <th scope="col">{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <Row row={row} />
            ))}
          </tbody>
        </table>
      ) : (
        <Empty title={next ? 'No match so far' : 'No calls match'}>
          {next ? 'The range is large. Press Later to go on searching it.' : 'Try a longer range, or fewer filters.'}
        </Empty>
      )}
      <Pager
        back={['First page', cursor && withQuery(PATHS.log, { ...query, first: 1 })]}
        on={['Later', next && withQuery(PATHS.log, { ...query, cursor: next })]}
      />
    </>,
  );
}

interface ExportPart {
  readonly query: LogQuery;
  readonly part: number;
  readonly rows: number;
  readonly after?: string;
  readonly through: string;
}

/** In place of an export that does not fit one reply. */
export function renderExportPartsPage(visit: Visit, { query, part, rows, after, through }: ExportPart): string {
  return renderInboxPage(
    visit,
    { title: 'This export comes in parts', tab: 'log', isNarrow: true },
    <>
      <h1>This export comes in parts</h1>
      <div class="card">
        <p>
          It is too large for one download. Part {part} has {count(rows, 'row')}, up to{' '}
          <Time iso={isoTime(Number.parseInt(through, 10))} />, and more follow.
        </p>
        <p class="chips">
          <a class="button" href={withQuery(PATHS.csv, { ...query, part, after, through })}>
            Download part {part}
          </a>
          <a class="button" href={withQuery(PATHS.csv, { ...query, part: part + 1, after: through })}>
            Go on to part {part + 1}
          </a>
        </p>
        <p class="note">
          The name of the last part ends in “last”. <code>countersign log --format csv</code> writes any range as one
          file.
        </p>
      </div>
    </>,
  );
}
