/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { excessNotice, FACTS_TITLE, factRows, limitText, numberText } from '../../core/approval/call-wording.js';
import type { BudgetView, CallView, VoteView } from '../../core/wire/types.js';
import { Diff } from './diff.js';
import { BoldName, TextBlock, Time, VisibleText } from './text.js';
import { FactTable } from './values.js';
import { count, timeLeft } from './wording.js';

/* The parts of a call that are only read. They hold no form, so any view of a call can use them. */

/** Who must approve the call, and by when. */
export function TermsLine({ call, now }: { readonly call: CallView; readonly now: number }): VNode {
  return (
    <p class="terms">
      <span>
        Needs {count(call.quorum, 'approval')} from{' '}
        {call.approvers === 'owner' ? 'the person who asked' : <BoldName name={call.approvers} />}
        {call.escalated_to && (
          <>
            {' '}
            or, now that it is escalated, <BoldName name={call.escalated_to} />
          </>
        )}
        {call.quorum > 1 && `; ${call.votes.length} so far`}.
      </span>{' '}
      <span>
        <b>{timeLeft(call.expires_at, now)}</b>, until <Time iso={call.expires_at} />.
      </span>
    </p>
  );
}

function Facts({ call }: { readonly call: CallView }): VNode | null {
  const rows = factRows(call);
  if (rows.length === 0) return null;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset groups controls, and this holds none.
    <div class="facts" role="group" aria-label="Facts">
      <h3>{FACTS_TITLE}</h3>
      <FactTable facts={rows} />
    </div>
  );
}

function BudgetUse({ budget }: { readonly budget: BudgetView }): VNode {
  const { name, spent, asked } = budget;
  const notice = excessNotice(budget);
  return (
    <p class={notice ? 'callout bad' : 'callout quiet'}>
      {notice ? 'Over the budget' : 'Budget'} <BoldName name={name} />: spent <b>{numberText(spent)}</b>, asked{' '}
      <b>{numberText(asked)}</b>, limit <b>{limitText(budget)}</b>. {notice}
    </p>
  );
}

function Preview({ call, title }: { readonly call: CallView; readonly title: string }): VNode | null {
  if (!call.preview) return null;
  if (call.preview_format === 'diff')
    return (
      <>
        <h3>Changes to the file</h3>
        <Diff diff={call.preview} />
      </>
    );
  return (
    <>
      <h3>{title}</h3>
      <TextBlock text={call.preview} label={title} />
    </>
  );
}

/** The warning, budgets, facts, hint and preview. The facts come before anything that the model's words could have shaped. */
export function Evidence({
  call,
  previewTitle = 'Preview',
}: {
  readonly call: CallView;
  readonly previewTitle?: string;
}): VNode {
  return (
    <>
      {call.warning && (
        <p class="callout bad">
          <b>Warning.</b> <VisibleText text={call.warning} />
        </p>
      )}
      {call.budgets?.map((budget) => (
        <BudgetUse budget={budget} />
      ))}
      <Facts call={call} />
      {call.hint && (
        <p class="callout warn hint">
          <VisibleText text={call.hint} />
        </p>
      )}
      <Preview call={call} title={previewTitle} />
    </>
  );
}

/** `areVoid` is for approvals that an edit has voided. */
export function Votes({ votes, areVoid }: { readonly votes: readonly VoteView[]; readonly areVoid?: boolean }): VNode {
  return (
    <ul class="votes">
      {votes.map(({ by, approved, at, reason }) => (
        <li class={areVoid ? 'void' : approved ? 'yes' : 'no'}>
          {areVoid ? 'No longer counts: the approval' : approved ? 'Approved' : 'Denied'} by <BoldName name={by} />{' '}
          <span class="type">
            <Time iso={at} />
          </span>{' '}
          {reason && <TextBlock text={reason} label="Reason" />}
        </li>
      ))}
    </ul>
  );
}
