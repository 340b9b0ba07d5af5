/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { headingOf } from '../../core/approval/call-wording.js';
import type { UnknownOutcome } from '../../core/approval/inbox-views.js';
import { clip, LIMITS } from '../../core/base/limits.js';
import { BoldName, Name, TextBlock, Time, VisibleText } from '../components/text.js';
import { ValueTable } from '../components/values.js';
import { CsrfField, renderInboxPage, type Visit } from './layout.js';
import { Empty, markupThatFits, Pager, Problem } from './parts.js';
import { loggedCallPath, PATHS, requestPath, withQuery } from './paths.js';

export interface UnknownPage {
  readonly outcomes: readonly UnknownOutcome[];
  readonly cursor?: string;
  readonly next?: string;
  readonly isResolved?: boolean;
  /** A finding that was refused, with what was typed. */
  readonly refused?: { readonly id: string; readonly message: string; readonly note: string };
}

function Outcome({
  row,
  call,
  visit,
  cursor,
  refused,
}: UnknownOutcome & Omit<UnknownPage, 'outcomes'> & { readonly visit: Visit }): VNode {
  const { args } = call ?? row;
  const table = <ValueTable values={args} />;
  const page = visit.isAuditor ? loggedCallPath(row.id) : call && row.request_id && requestPath(row.request_id);
  const submit = { type: 'submit', name: 'took_effect', 'aria-describedby': row.id } as const;
  return (
    <article class="card item" aria-labelledby={row.id}>
      <div class="head">
        <div>
          <h2 id={row.id}>
            <Name name={headingOf(call ?? row)} />
          </h2>
          <p class="meta">
            <code>{row.name}</code> from <BoldName name={row.requester} />
            {row.decided_by.length > 0 && (
              <>
                , approved by <Name name={row.decided_by.join(' and ')} />
              </>
            )}
          </p>
        </div>
        <p class="due">
          <span class="badge warn">Outcome unknown</span> <Time iso={row.at} />
        </p>
      </div>
      <div class="body">
        {row.reason && (
          <p class="callout quiet hint">
            <VisibleText text={clip(row.reason, 1_000)} />
          </p>
        )}
        {row.late_status === 'ok' && <p class="callout good">The tool reported success after its call was closed.</p>}
        <h3>Arguments</h3>
        {markupThatFits(table, args) && (call || !row.args_cut) ? (
          table
        ) : (
          <p class="note">They are too large for this list.</p>
        )}
      </div>
      <form method="post" action={withQuery(PATHS.unknown, { cursor })} class="act">
        <CsrfField visit={visit} />
        <input type="hidden" name="id" value={row.id} />
        <label for={`${row.id}-note`}>How you found out</label>
        <textarea
          id={`${row.id}-note`}
          name="note"
          rows={2}
          required
          maxlength={LIMITS.reasonChars}
          defaultValue={refused?.id === row.id ? refused.note : ''}
        />
        <div class="buttons">
          <button {...submit} value="true">
            Took effect
          </button>
          <button {...submit} value="false">
            No effect
          </button>
        </div>
        {page && (
          <p class="links">
            <a href={page} aria-describedby={row.id}>
              {visit.isAuditor ? 'Read its story' : 'Open the request'}
            </a>
          </p>
        )}
      </form>
    </article>
  );
}

export function renderUnknownPage(visit: Visit, props: UnknownPage): string {
  const { outcomes, cursor, next, isResolved, refused } = props;
  return renderInboxPage(
    visit,
    { title: 'Unknown outcomes', tab: 'unknown' },
    <>
      <h1>Unknown outcomes</h1>
      <p class="lead">
        These calls started and did not report back. Check the system that each one acts on, and record what you find. A
        finding is final, and “no effect” gives the call's amounts back to its budgets.
      </p>
      {refused && <Problem title="That was not recorded." message={refused.message} />}
      {refused?.note && !outcomes.some(({ row }) => row.id === refused.id) && (
        <>
          <p>Your note:</p>
          <TextBlock text={refused.note} label="Your note" />
        </>
      )}
      {isResolved && (
        <p class="callout good" role="status">
          <b>Your finding is recorded.</b>
        </p>
      )}
      {outcomes.map((outcome) => (
        <Outcome {...props} {...outcome} visit={visit} />
      ))}
      {outcomes.length === 0 && !next && (
        <Empty title="Nothing to resolve">No outcome is in doubt{cursor && ' from here on'}.</Empty>
      )}
      <Pager
        back={['First page', cursor && PATHS.unknown]}
        on={['Next', next && withQuery(PATHS.unknown, { cursor: next })]}
      />
    </>,
  );
}
