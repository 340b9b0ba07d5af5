/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import {
  SOON_HOURS,
  type Standing,
  type WaitingFilter,
  type WaitingFlag,
  type WaitingList,
} from '../../core/approval/inbox-views.js';
import { count } from '../components/wording.js';
import { CsrfField, renderInboxPage, type Visit } from './layout.js';
import { Choice, Empty, Pager, Problem } from './parts.js';
import { PATHS, withQuery } from './paths.js';
import { Receipts, type Sent } from './receipts.js';
import { Reason, WaitingCall } from './waiting-call.js';

const BULK_FORM = 'bulk';

const FLAG_LABELS: Record<WaitingFlag, string> = {
  soon: `Due within ${SOON_HOURS} hours`,
  budget: 'Over a budget',
  again: 'Asked again',
  second: 'Partly approved',
};

export interface WaitingPage {
  readonly list: WaitingList;
  readonly filter: WaitingFilter;
  /** Changes whenever the page would. */
  readonly version: string;
  /** What was just sent, and where its calls stand. */
  readonly sent?: Sent;
  readonly standings?: readonly Standing[];
  /** Why a form was refused as a whole, and what was in it. */
  readonly refused?: { readonly message: string; readonly reason: string; readonly selected: readonly string[] };
}

export function waitingPath(path: string, { search, tool, group, flag }: WaitingFilter, page: number): string {
  return withQuery(path, { q: search, tool, group, show: flag, page: page > 1 ? page : undefined });
}

function Filters({ visit, list, filter }: WaitingPage & { readonly visit: Visit }): VNode {
  const same = (name: string): [string, string] => [name, name];
  return (
    <search>
      <form method="get" action={PATHS.waiting} class="filters">
        <div class="wide">
          <label for="q">Search</label>
          <input
            id="q"
            name="q"
            type="search"
            value={filter.search}
            placeholder="Order, amount, customer, requester…"
          />
        </div>
        <Choice name="tool" label="Tool" any="All tools" value={filter.tool} options={list.tools.map(same)} />
        {visit.groups.length > 1 && (
          <Choice
            name="group"
            label="Group"
            any="All my groups"
            value={filter.group}
            options={visit.groups.map(same)}
          />
        )}
        <Choice name="show" label="Show" any="Everything" value={filter.flag} options={Object.entries(FLAG_LABELS)} />
        <button type="submit">Search</button>
      </form>
    </search>
  );
}

/**
 * Enter on a checkbox presses the form's first button, so that one does nothing: outside a dialog, the method `dialog`
 * sends no form. A disabled button would not do, since for a checkbox Chromium passes over it and presses Approve.
 */
function BulkForm({
  visit,
  action,
  typed,
}: {
  readonly visit: Visit;
  readonly action: string;
  readonly typed?: string;
}): VNode {
  return (
    <form id={BULK_FORM} method="post" action={action} aria-label="Decide the selected calls">
      <button type="submit" formmethod="dialog" hidden />
      <CsrfField visit={visit} />
      <p>
        <b id="selected">Selected calls</b> <button type="reset">Clear</button>
      </p>
      <Reason id="bulk-reason" label="Reason for all of them" typed={typed} />
      <div class="buttons">
        <button type="submit" name="decision" value="approve" class="primary">
          Approve selected
        </button>
        <button type="submit" name="decision" value="deny" class="danger">
          Deny selected
        </button>
      </div>
    </form>
  );
}

function summaryOf({ total, matching, dueSoon }: WaitingList): string {
  if (total === 0) return 'Nothing to decide';
  if (matching < total) return `${matching.toLocaleString('en-US')} of ${count(total, 'call')} match`;
  return `${count(total, 'call')}${dueSoon > 0 ? `, ${dueSoon.toLocaleString('en-US')} due within ${SOON_HOURS} hours` : ''}`;
}

function Results({
  visit,
  list,
  filter,
  refused,
  action,
}: WaitingPage & { readonly visit: Visit; readonly action: string }): VNode {
  const { calls, page, pageSize, matching, total, unread } = list;
  const pages = Math.ceil(matching / pageSize);
  return (
    <div id="results">
      {unread > 0 && (
        <p class="callout warn">
          <b>This list is not complete yet.</b> There was no time to read {count(unread, 'more request')}. Reload the
          page to go on reading.
        </p>
      )}
      <div id="calls">
        {calls.map((shown) => (
          <WaitingCall {...shown} visit={visit} action={action} bulkForm={BULK_FORM} selected={refused?.selected} />
        ))}
      </div>
      {total === 0 && unread === 0 && (
        <Empty title="You are all caught up">New requests appear here as they arrive.</Empty>
      )}
      {total > 0 && matching === 0 && (
        <Empty title="Nothing matches">
          <a href={PATHS.waiting}>Show all that waits for you</a>
        </Empty>
      )}
      <Pager
        back={['Previous', page > 1 && waitingPath(PATHS.waiting, filter, page - 1)]}
        on={['Next', page < pages && waitingPath(PATHS.waiting, filter, page + 1)]}
      >
        Page {page} of {pages}
      </Pager>
    </div>
  );
}

export function renderWaitingPage(visit: Visit, props: WaitingPage): string {
  const { list, filter, version, sent, standings = [], refused } = props;
  const action = waitingPath(PATHS.decide, filter, list.page);
  const title = `${list.total > 0 ? `(${list.total}) ` : ''}Waiting for you`;
  return renderInboxPage(
    visit,
    { title, tab: 'waiting' },
    <div id="waiting" data-source={waitingPath(PATHS.waiting, filter, list.page)} data-version={version}>
      <h1>Waiting for you</h1>
      <p id="summary" class="lead" data-live>
        {summaryOf(list)}
      </p>
      {refused && <Problem title="That was not recorded." message={refused.message} />}
      <Receipts standings={standings} visit={visit} sent={sent} />
      <Filters {...props} visit={visit} />
      <div class="tools">
        <label id="all" class="scripted">
          <input type="checkbox" /> Select all shown
        </label>
        <button id="tidy" type="button" class="scripted">
          Tidy the list
        </button>
        <span class="type">Soonest deadline first</span>
      </div>
      <Results {...props} visit={visit} action={action} />
      <BulkForm visit={visit} action={action} typed={refused?.reason} />
      <p class="note keys scripted">
        In the list, <kbd>j</kbd> and <kbd>k</kbd> move, <kbd>x</kbd> selects, and <kbd>b</kbd> goes to the selection's
        form. No key decides by itself.
      </p>
    </div>,
  );
}
