/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { headingOf } from '../../core/approval/call-wording.js';
import type { PastDecision } from '../../core/approval/inbox-views.js';
import { effectText } from '../../core/approval/trail-entries.js';
import { clip } from '../../core/base/limits.js';
import type { Channel } from '../../core/wire/types.js';
import { type StatusLabel, statusLabelOf } from '../components/call-status.js';
import { Name, Time, VisibleText } from '../components/text.js';
import { renderInboxPage, type Visit } from './layout.js';
import { Empty, Pager } from './parts.js';
import { PATHS, requestPath, withQuery } from './paths.js';

export const CHANNELS: Record<Channel, string> = {
  inbox: 'in the inbox',
  link: 'by a mailed link',
  slack: 'in Slack',
  api: 'through the API',
};

function outcomeOf({ request, call, resolution }: PastDecision, now: number): StatusLabel {
  if (!resolution) return statusLabelOf(request, call, now);
  const title = `Approved, and ${effectText(resolution.took_effect)}`;
  return { tone: resolution.took_effect ? 'good' : 'quiet', title, detail: `As found by ${resolution.by}.` };
}

function Row({ decision, now }: { readonly decision: PastDecision; readonly now: number }): VNode {
  const { request, call, at, channel, approved, edited, weight, reason } = decision;
  const { tone, title, detail } = outcomeOf(decision, now);
  const verdict = weight === 'uncounted' ? 'Edited' : edited ? 'Edited and approved' : approved ? 'Approved' : 'Denied';
  return (
    <tr>
      <th scope="row">
        <a href={requestPath(call.asked_again_in ?? request.request_id)}>
          <Name name={headingOf(call)} />
        </a>
        <p class="meta">
          <code>{call.name}</code> from <Name name={request.requester} />
        </p>
      </th>
      <td>
        <b>{verdict}</b> {CHANNELS[channel]}
        <p class="meta">
          <Time iso={at} />
        </p>
        {weight === 'void' && <p class="meta">A later edit made this void.</p>}
        {reason && (
          <p class="meta">
            “<VisibleText text={clip(reason, 300)} />”
          </p>
        )}
      </td>
      <td>
        <span class={`badge ${tone}`}>{title}</span>
        {detail && call.status === 'approved' && <p class="meta">{detail}</p>}
        {call.result === 'unknown' && !decision.resolution && <a href={PATHS.unknown}>Resolve it</a>}
      </td>
    </tr>
  );
}

interface HistoryPage {
  readonly decisions: readonly PastDecision[];
  readonly cursor?: string;
  readonly next?: string;
}

export function renderHistoryPage(visit: Visit, { decisions, cursor, next }: HistoryPage): string {
  const mayChange = decisions.some((each) => each.call.status === 'pending' || outcomeOf(each, visit.now).underWay);
  return renderInboxPage(
    visit,
    { title: 'Decided by you', tab: 'history' },
    <div data-source={mayChange ? withQuery(PATHS.history, { cursor }) : undefined}>
      <h1>Decided by you</h1>
      <p class="lead">By any channel, latest first</p>
      <div id="results">
        {decisions.length > 0 ? (
          <table class="list history">
            <thead>
              <tr>
                <th scope="col">Call</th>
                <th scope="col">Your decision</th>
                <th scope="col">What came of it</th>
              </tr>
            </thead>
            <tbody>
              {decisions.map((decision) => (
                <Row decision={decision} now={visit.now} />
              ))}
            </tbody>
          </table>
        ) : (
          <Empty title={cursor || next ? 'Nothing on this page' : 'No decisions yet'}>
            A decision stays here until its session is deleted.
          </Empty>
        )}
        <Pager
          back={['Latest', cursor && PATHS.history]}
          on={['Older', next && withQuery(PATHS.history, { cursor: next })]}
        />
      </div>
    </div>,
  );
}
