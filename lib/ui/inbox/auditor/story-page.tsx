/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { budgetSentence, FACTS_TITLE, factRows, headingOf } from '../../../core/approval/call-wording.js';
import type { LoggedCall } from '../../../core/approval/inbox-views.js';
import { type AuditEntry, effectText } from '../../../core/approval/trail-entries.js';
import { sameJson } from '../../../core/base/json.js';
import { clip } from '../../../core/base/limits.js';
import type { LogRow } from '../../../core/wire/types.js';
import { BoldName, Name, TextBlock, Time, VisibleText } from '../../components/text.js';
import { FactTable, ValueTable } from '../../components/values.js';
import { CHANNELS } from '../history-page.js';
import { renderInboxPage, type Visit } from '../layout.js';
import { markupThatFits } from '../parts.js';
import { PATHS, withQuery } from '../paths.js';
import { decidersText, StatusBadge } from './log-page.js';

/** With the size that each may have, this many steps fit one reply. */
const STEPS_IN_FULL = 70;
const TOO_LARGE = (
  <p class="note">
    This is too large to show here. <code>countersign audit</code> prints it whole.
  </p>
);

function Summary({ row }: { readonly row: LogRow }): VNode {
  const { resolution } = row;
  const text = (value: string | undefined): ComponentChildren => value && <Name name={clip(value, 2_000)} />;
  const fields: [label: string, value: ComponentChildren][] = [
    ['Tool', text(row.name)],
    ['Requester', text(row.requester)],
    ['Proposed', <Time iso={row.at} />],
    ['Groups asked', text(row.approvers.join(', '))],
    ['Edited by', text(row.edited_by)],
    [
      row.decision === 'approved' ? 'Approved by' : row.decision === 'denied' ? 'Denied by' : 'Decided by',
      text(decidersText(row)),
    ],
    ['Decided', row.decided_at && <Time iso={row.decided_at} />],
    ['Reason', text(row.reason)],
    ['Reserved', text(row.budgets?.map(({ name, amount = 'an amount' }) => `${amount} of ${name}`).join(', '))],
    ['Late result', row.late_status],
    ['Resolved', text(resolution && `${resolution.by} found that it ${effectText(resolution.took_effect)}`)],
    ['Resolved on', resolution && <Time iso={resolution.at} />],
    ['Note', text(resolution?.note)],
    ['Session', <a href={withQuery(PATHS.log, { session_id: row.session_id })}>{row.session_id}</a>],
  ];
  return (
    <table class="values">
      <tbody>
        {fields.map(
          ([label, value]) =>
            value && (
              <tr>
                <th scope="row">{label}</th>
                <td>{value}</td>
              </tr>
            ),
        )}
      </tbody>
    </table>
  );
}

function StepContent({ entry, repeatsArgs }: { readonly entry: AuditEntry; readonly repeatsArgs: boolean }): VNode {
  const { args, budgets, detail: [label = '', text] = [] } = entry;
  const facts = factRows(entry);
  return (
    <>
      {facts.length > 0 && (
        <>
          <h3>{FACTS_TITLE}</h3>
          <FactTable facts={facts} />
        </>
      )}
      {budgets?.map((budget) => (
        <p class="meta">
          <VisibleText text={budgetSentence(budget)} />
        </p>
      ))}
      {args && repeatsArgs && <p class="meta">With the same arguments.</p>}
      {args && !repeatsArgs && (
        <>
          <h3>Arguments</h3>
          <ValueTable values={args} />
        </>
      )}
      {text && (label === 'Expires' || label === 'Lapses') ? (
        <p class="meta">
          {label} <Time iso={text} />
        </p>
      ) : (
        text && (
          <>
            <h3>{label}</h3>
            <TextBlock text={text} label={label} />
          </>
        )
      )}
    </>
  );
}

function Timeline({ trail }: { readonly trail: readonly AuditEntry[] }): VNode {
  return (
    <ol class="timeline">
      {trail.map((entry, index) => {
        const { event, actor, principal, action, tool, outcome } = entry;
        const repeatsArgs = sameJson(entry.args, trail.slice(0, index).findLast(({ args }) => args)?.args);
        const content = <StepContent entry={entry} repeatsArgs={repeatsArgs} />;
        const fits =
          index < STEPS_IN_FULL && markupThatFits(content, [entry.detail, repeatsArgs || entry.args]) !== undefined;
        // A call's id means nothing on a page about that one call.
        const verb = action.replace(/ call_\w+( into)?/, '');
        const words = [verb, tool, event.type === 'approval_decided' && CHANNELS[event.channel]].filter(Boolean);
        return (
          <li>
            <p class="step">
              {actor && <BoldName name={actor} />}
              {actor && ' '}
              <VisibleText text={clip(`${words.join(' ')}${outcome ? `: ${outcome}` : ''}`, 2_000)} />
            </p>
            <p class="meta">
              <Time iso={event.at} /> · event {event.seq}
              {principal && (
                <>
                  {' '}
                  · as <Name name={principal} />
                </>
              )}
            </p>
            {fits ? content : TOO_LARGE}
          </li>
        );
      })}
    </ol>
  );
}

export function renderStoryPage(visit: Visit, { row, trail, matchesLog }: LoggedCall): string {
  const args = <ValueTable values={row.args} />;
  return renderInboxPage(
    visit,
    { title: 'A call in the log', tab: 'log', isNarrow: true },
    <>
      <div class="row">
        <h1>
          <Name name={headingOf(row)} />
        </h1>
        <StatusBadge row={row} />
      </div>
      {trail && !matchesLog && (
        <p class="callout bad" role="alert">
          <b>The trail does not match the log.</b> Event {row.journal_seq} is missing or has been changed. Check the
          session with <code>countersign audit --verify</code>.
        </p>
      )}
      {row.status === 'unknown' && !row.resolution && (
        <p class="callout warn">
          Nobody has found out yet whether this took effect. <a href={PATHS.unknown}>Resolve it</a>
        </p>
      )}
      <section class="card" aria-labelledby="kept">
        <h2 id="kept">In the log</h2>
        <Summary row={row} />
        <h3>Arguments{row.args_cut && ', cut to fit the log'}</h3>
        {markupThatFits(args, row.args) ? args : TOO_LARGE}
        <p class="note">
          Hash of event {row.journal_seq}: <code>{row.journal_hash}</code>
        </p>
      </section>
      <section class="card" aria-labelledby="trail">
        <h2 id="trail">Step by step</h2>
        {trail ? (
          <Timeline trail={trail} />
        ) : (
          <p>Its session has been deleted, so the log's row is all that is left.</p>
        )}
      </section>
    </>,
  );
}
